#include "catalog/hive/register.h"

#include "base/clock.h"
#include "catalog/hive/client.h"
#include "catalog/metastore_draft.h"

/* The fields of StorageDescriptor, SerDeInfo and Table, from hive_metastore.thrift. */
enum { COLUMNS = 1, LOCATION = 2, INPUT_FORMAT = 3, OUTPUT_FORMAT = 4, SERDE = 7 };
enum { SERDE_LIBRARY = 2, SERDE_PARAMETERS = 3 };
enum { TABLE_NAME = 1, DATABASE = 2, OWNER = 3, CREATE_TIME = 4, PARTITION_KEYS = 8 };

/* The formats are abstract classes, so that Hive fails and does not read every file in the folder.
 */
static void put_storage(const lp_metastore_entry *draft, lp_buffer *out)
{
    lp_wire_struct_field(out, LP_HIVE_TABLE_STORAGE);
    lp_wire_list_field(out, COLUMNS, LP_WIRE_STRUCT, draft->columns.count);
    for (size_t i = 0; i < draft->columns.count; i++) {
        lp_wire_text_field(out, 1, draft->columns.items[i].key);
        lp_wire_text_field(out, 2, draft->columns.items[i].value);
        lp_wire_end_struct(out);
    }
    lp_wire_text_field(out, LOCATION, draft->location);
    lp_wire_text_field(out, INPUT_FORMAT, "org.apache.hadoop.mapred.FileInputFormat");
    lp_wire_text_field(out, OUTPUT_FORMAT, "org.apache.hadoop.mapred.FileOutputFormat");
    lp_wire_struct_field(out, SERDE);
    lp_wire_text_field(out, SERDE_LIBRARY, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe");
    lp_wire_map_field(out, SERDE_PARAMETERS, &draft->serde_parameters);
    lp_wire_end_struct(out);
    lp_wire_end_struct(out);
}

lp_status lp_hive_register(lp_catalog *catalog, const char *name, const lp_catalog_entry *entry,
                           lp_arena *arena, lp_error *err)
{
    lp_metastore_entry draft;
    LP_TRY(lp_metastore_draft_entry(name, entry, arena, &draft, err));
    lp_hive_client client = {.catalog = (lp_hive_catalog *)catalog, .arena = arena};
    lp_buffer *out = &client.arguments;
    lp_wire_struct_field(out, 1);
    lp_wire_text_field(out, TABLE_NAME, draft.table);
    lp_wire_text_field(out, DATABASE, draft.database);
    lp_wire_text_field(out, OWNER, client.catalog->user);
    lp_wire_integer_field(out, CREATE_TIME, LP_WIRE_I32, lp_clock_now_ms() / 1000);
    put_storage(&draft, out);
    lp_wire_list_field(out, PARTITION_KEYS, LP_WIRE_STRUCT, 0);
    lp_wire_map_field(out, LP_HIVE_TABLE_PARAMETERS, &draft.parameters);
    lp_wire_text_field(out, LP_HIVE_TABLE_TYPE, draft.type);
    lp_wire_end_struct(out);
    const lp_status status = lp_hive_call(&client, "create_table", NULL, err);
    const bool is_unknown = status != LP_OK && client.was_sent && !client.was_answered;
    lp_hive_client_close(&client);
    return is_unknown ? LP_OUTCOME_UNKNOWN : status;
}
