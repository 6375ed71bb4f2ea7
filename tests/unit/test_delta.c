/* What the commands do not reach with every type: new tables, appends and nested records. */
#include "expect.h"

#include <ftw.h>
#include <stdio.h>

#include "parquet/records.h"
#include "store/location.h"
#include "table/delta/delta.h"
#include "table/delta/schema.h"

#define FIELD(name, type) \
    "{\"name\":\"" name "\",\"type\":" type ",\"nullable\":true,\"metadata\":{}}"
#define STRUCT(fields) "{\"type\":\"struct\",\"fields\":[" fields "]}"
#define ARRAY(type) "{\"type\":\"array\",\"elementType\":" type ",\"containsNull\":true}"
#define MAP(type) \
    "{\"type\":\"map\",\"keyType\":\"string\",\"valueType\":" type ",\"valueContainsNull\":true}"

#define SCALARS FIELD("at", "\"timestamp_ntz\"") "," FIELD("price", "\"decimal(30,2)\"")
#define NESTED FIELD("lists", ARRAY(ARRAY("\"integer\""))) "," FIELD("map", MAP(STRUCT(SCALARS)))

static const char SCHEMA[] = STRUCT(SCALARS "," FIELD("s", STRUCT(NESTED)));

static lp_context context;
static lp_store *store;
static char *folder;
static lp_delta_schema schema;

static int set_up(void **state)
{
    (void)state;
    expect((folder = lp_arena_text(&arena, "/tmp/lakepack-delta-XXXXXX")) && mkdtemp(folder));
    expect_ok(lp_store_open(NULL, NULL, &store, &error));
    expect_ok(lp_delta_schema_parse(SCHEMA, false, &arena, &schema, &error));
    return 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static int clean_up(void **state)
{
    (void)state;
    store->ops->destroy(store);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static lp_status create(lp_transform_kind transform, lp_table **out)
{
    const lp_field *at = &schema.root.children[0];
    const lp_partition_field field = {
        .name = "at", .source_id = at->id, .transform = {transform, 0}};
    const lp_partition_spec spec = {.fields = &field, .field_count = 1};
    const lp_table_definition definition = {.schema = &schema.root, .spec = &spec};
    return lp_delta_create(&context, store, folder, &definition, out, &error);
}

TEST(a_new_table_has_the_schema_and_the_features_that_it_needs)
{
    lp_table *table;
    lp_json *json;
    lp_buffer text = {0};
    expect_ok(create(LP_TRANSFORM_IDENTITY, &table));
    expect_ok(lp_delta_schema_json(table->schema, &arena, &json, &error));
    expect_ok(lp_json_write(json, LP_JSON_COMPACT, &text, &error));
    expect_text(&text, SCHEMA);
    assert_int_equal(table->features.count, 1);
    assert_string_equal(table->features.items[0], "timestampNtz");
    table->ops->close(table);
    expect_failure(create(LP_TRANSFORM_IDENTITY, &table), LP_REFUSED, "already a Delta table");
}

TEST(what_delta_cannot_hold_is_refused)
{
    lp_table *table;
    expect_failure(create(LP_TRANSFORM_DAY, &table), LP_REFUSED, "not by at");
    schema.root.children[1].type.kind = LP_TYPE_UUID;
    expect_failure(create(LP_TRANSFORM_IDENTITY, &table), LP_REFUSED, "no type for column price");
}

static lp_status expect_appended(void *argument, const lp_data_file *file, lp_error *err)
{
    (void)err;
    assert_string_equal(lp_location_name(file->location), "50% a+b.parquet");
    assert_string_equal(file->partition->spellings[0], "1969-12-31 23:59:59.999999");
    assert_int_equal(file->rows, 3);
    ++*(int *)argument;
    return LP_OK;
}

TEST(an_appended_file_is_found_again_in_its_partition)
{
    lp_table *table;
    lp_table *after;
    expect_ok(create(LP_TRANSFORM_IDENTITY, &table));
    const lp_value value = lp_value_integer(-1);
    const lp_partition partition = {.spec = table->spec, .values = &value};
    const lp_data_file file = {.location =
                                   lp_location_join(&arena, table->location, "50% a+b.parquet"),
                               .size = 100,
                               .rows = 3,
                               .partition = &partition};
    lp_change change = {.kind = LP_CHANGE_APPEND};
    lp_commit_result result;
    expect(LP_PUSH(&arena, &change.appended, &file));
    expect_ok(table->ops->commit(table, &change, &result, &error));
    expect_ok(table->ops->reopen(table, result.version, &after, &error));
    int seen = 0;
    expect_ok(after->ops->scan(after, &(lp_scan_options){0}, expect_appended, &seen, &error));
    assert_int_equal(seen, 1);
    after->ops->close(after);
    table->ops->close(table);
}

static lp_status write_row(void *writer, lp_json *row, lp_error *err)
{
    return lp_pq_records_write(writer, (const lp_json *const[]){row}, 1, err);
}

static lp_status print_row(void *text, lp_json *row, lp_error *err)
{
    return lp_json_write(row, LP_JSON_COMPACT, text, err);
}

static lp_status write_records(const char *location, const char *rows)
{
    lp_pq_schema layout;
    lp_upload *upload;
    lp_pq_writer *writer;
    lp_arena scratch = {0};
    expect_ok(lp_pq_schema_from_fields(&schema.root, &arena, &layout, &error));
    expect_ok(store->ops->upload(store, location, &upload, &error));
    expect_ok(lp_pq_writer_create(&layout, &(lp_pq_write_options){.page_rows = 2}, upload, NULL,
                                  &writer, &error));
    const lp_status status =
        lp_json_parse_each(lp_cursor_of_text(rows), &scratch, write_row, writer, &error);
    if (status == LP_OK) {
        expect_ok(lp_pq_writer_finish(writer, NULL, &error));
        expect_ok(upload->finish(upload, &error));
    }
    lp_pq_writer_destroy(writer);
    upload->close(upload);
    lp_arena_release(&scratch);
    return status;
}

TEST(records_keep_null_apart_from_empty)
{
    static const char rows[] =
        "{}{\"s\":{}}{\"s\":{\"lists\":[],\"map\":{}}}{}"
        "{\"s\":{\"lists\":[null,[],[null],[1,2]],\"map\":{\"a\":null,\"b\":{}}}}"
        "{\"at\":\"1969-12-31T23:59:59.5\",\"s\":{\"map\":{\"c\":{\"price\":-0.01}}}}{}";
    const char *location = lp_location_join(&arena, folder, "records.parquet");
    lp_pq_file file = {0};
    lp_buffer text = {0};
    expect_ok(write_records(location, rows));
    expect_ok(lp_pq_file_open(&file, store, location, -1, &error));
    expect_ok(lp_pq_records_read(&file, NULL, print_row, &text, &error));
    expect_text(&text, rows);
    lp_pq_file_close(&file);
}

TEST(a_record_that_does_not_fit_names_its_column)
{
    const char *location = lp_location_join(&arena, folder, "records.parquet");
    expect_failure(write_records(location, "{\"price\":\"dear\"}"), LP_CORRUPT, "price");
    expect_failure(write_records(location, "{\"s\":{\"lists\":7}}"), LP_CORRUPT, "s.lists");
    expect_failure(write_records(location, "{\"s\":[]}"), LP_CORRUPT, "not an object");
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(a_new_table_has_the_schema_and_the_features_that_it_needs),
        IN_A_FOLDER(what_delta_cannot_hold_is_refused),
        IN_A_FOLDER(an_appended_file_is_found_again_in_its_partition),
        IN_A_FOLDER(records_keep_null_apart_from_empty),
        IN_A_FOLDER(a_record_that_does_not_fit_names_its_column),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
