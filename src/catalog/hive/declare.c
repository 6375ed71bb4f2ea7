#include "catalog/hive/declare.h"

#include "catalog/hive/client.h"
#include "catalog/metastore_plain.h"

/* Hive's own batch. Each partition repeats the table's columns, so all at once may be too much. */
enum { PARTITIONS_AT_ONCE = 300 };

static lp_status add_partition(const lp_metastore_entry *table, lp_wire_value given,
                               lp_arena *scratch, lp_arena *arena, lp_declaration *out,
                               lp_error *err)
{
    enum { VALUES = 1, STORAGE = 6 };
    const lp_wire_value storage = lp_wire_field(given, STORAGE);
    const lp_wire_value serde = lp_wire_field(storage, LP_HIVE_STORAGE_SERDE);
    lp_metastore_partition partition = {
        .location = lp_wire_text(storage, LP_HIVE_STORAGE_LOCATION, scratch),
        .bucket_count = lp_hive_bucket_count(storage),
        .input_format = lp_wire_text(storage, LP_HIVE_STORAGE_INPUT_FORMAT, scratch),
        .serde = lp_wire_text(serde, LP_HIVE_SERDE_LIBRARY, scratch)};
    LP_TRY_ALLOC(partition.location && partition.input_format && partition.serde &&
                     lp_wire_read_map(lp_wire_field(serde, LP_HIVE_SERDE_PARAMETERS), scratch,
                                      &partition.serde_parameters),
                 err);
    lp_cursor items = lp_wire_items(lp_wire_field(given, VALUES), LP_WIRE_STRING);
    for (lp_wire_value item; lp_wire_take(&items, LP_WIRE_STRING, &item) == LP_WIRE_WHOLE;) {
        const char *value = lp_arena_copy(scratch, lp_wire_string(item));
        LP_TRY_ALLOC(value && LP_PUSH(scratch, &partition.values, value), err);
    }
    return lp_metastore_add_partition(table, &partition, arena, out, err);
}

static void name_table(lp_hive_client *client, const lp_metastore_entry *entry)
{
    lp_wire_text_field(&client->arguments, 1, entry->database);
    lp_wire_text_field(&client->arguments, 2, entry->table);
}

/* Takes some of the names from the front, and adds their partitions. */
static lp_status add_batch(lp_hive_client *client, const lp_metastore_entry *entry,
                           lp_cursor *names, lp_arena *arena, lp_declaration *out, lp_error *err)
{
    const lp_cursor first = *names;
    lp_wire_value item;
    size_t count = 0;
    while (count < PARTITIONS_AT_ONCE &&
           lp_wire_take(names, LP_WIRE_STRING, &item) == LP_WIRE_WHOLE) {
        count++;
    }
    name_table(client, entry);
    lp_wire_list_field(&client->arguments, 3, LP_WIRE_STRING, count);
    lp_buffer_append(&client->arguments, first.data, first.len - names->len);
    lp_wire_value result;
    LP_TRY(lp_hive_ask(client, "get_partitions_by_names", &result, err));
    lp_cursor items = lp_wire_items(result, LP_WIRE_STRUCT);
    while (lp_wire_take(&items, LP_WIRE_STRUCT, &item) == LP_WIRE_WHOLE) {
        LP_TRY(add_partition(entry, item, client->arena, arena, out, err));
    }
    return LP_OK;
}

static lp_status add_partitions(lp_hive_client *client, const lp_metastore_entry *entry,
                                lp_declaration *out, lp_error *err)
{
    enum { ALL = -1 };
    lp_arena *arena = client->arena;
    lp_wire_value result;
    name_table(client, entry);
    lp_wire_integer_field(&client->arguments, 3, LP_WIRE_I16, ALL);
    LP_TRY(lp_hive_ask(client, "get_partition_names", &result, err));

    lp_arena replies = {0};
    lp_status status = LP_OK;
    client->arena = &replies;
    for (lp_cursor names = lp_wire_items(result, LP_WIRE_STRING); names.len && status == LP_OK;) {
        status = add_batch(client, entry, &names, arena, out, err);
        lp_arena_release(&replies);
    }
    client->arena = arena;
    return status;
}

static lp_status declare(lp_hive_client *client, const char *name, bool with_partitions,
                         lp_declaration *out, lp_error *err)
{
    lp_metastore_entry entry;
    lp_wire_value table;
    LP_TRY(lp_hive_get_table(client, name, &entry, &table, err));
    LP_TRY(lp_metastore_declare(&entry, client->arena, out, err));
    return with_partitions ? add_partitions(client, &entry, out, err) : LP_OK;
}

lp_status lp_hive_declare(lp_catalog *catalog, const char *name, bool with_partitions,
                          lp_arena *arena, lp_declaration *out, lp_error *err)
{
    lp_hive_client client = {.catalog = (lp_hive_catalog *)catalog, .arena = arena};
    const lp_status status = declare(&client, name, with_partitions, out, err);
    lp_hive_client_close(&client);
    return status;
}
