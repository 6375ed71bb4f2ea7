#include <ftw.h>
#include <stdio.h>

#include "expect.h"
#include "store/local.h"
#include "table/table.h"

static lp_field column = {
    .name = "k", .stored_name = "k", .id = 1, .stored_id = 1, .type.kind = LP_TYPE_INT64};
static const lp_field schema = {.type.kind = LP_TYPE_STRUCT, .children = &column, .child_count = 1};
static const lp_partition_spec unpartitioned;

static lp_context context;
static lp_store *store;
static lp_table *table;
static char folder[] = "/tmp/lakepack-alter-XXXXXX";

static void create(const char *format, const char *name)
{
    const lp_table_definition definition = {.schema = &schema, .spec = &unpartitioned};
    lp_table_close(table);
    table = NULL;
    expect_ok(lp_table_create(&context, store, format,
                              lp_arena_format(&arena, "%s/%s-%s", folder, format, name),
                              &definition, &table, &error));
}

static lp_status try_to_alter(const lp_alteration *alteration, lp_commit_result *result)
{
    lp_change change = {.kind = LP_CHANGE_ALTER, .alteration = alteration};
    return table->ops->commit(table, &change, result, &error);
}

/* Gives whether that changed anything, and opens the table afresh. */
static bool alter(lp_alteration alteration)
{
    lp_commit_result result;
    lp_table *before = table;
    expect_ok(try_to_alter(&alteration, &result));
    expect_ok(before->ops->reopen(before, LP_VERSION_HEAD, &table, &error));
    lp_table_close(before);
    return result.changed;
}

static lp_alteration setting(const char *key, const char *value)
{
    lp_alteration alteration = {0};
    expect(lp_properties_set(&alteration.set, &arena, key, value));
    return alteration;
}

static void expect_refusal(lp_alteration alteration, const char *words)
{
    lp_commit_result result;
    expect_failure(try_to_alter(&alteration, &result), LP_REFUSED, words);
}

TEST(properties_are_set_and_unset)
{
    const char *const formats[] = {"iceberg", "delta"};
    for (size_t i = 0; i < LP_COUNT(formats); i++) {
        const char *key = "owner";
        create(formats[i], "properties");
        expect(alter(setting("other", "stays")) && alter(setting(key, "a \"team\"")));
        assert_string_equal(lp_properties_get(&table->properties, key), "a \"team\"");
        expect(!alter(setting(key, "a \"team\"")));
        expect(alter((lp_alteration){.unset = {&key, 1, 1}}));
        expect(!alter((lp_alteration){.unset = {&key, 1, 1}}));
        assert_null(lp_properties_get(&table->properties, key));
        assert_string_equal(lp_properties_get(&table->properties, "other"), "stays");
    }
}

TEST(a_property_that_takes_more_than_setting_is_refused)
{
    create("delta", "guarded");
    expect_refusal(setting("delta.columnMapping.mode", "name"), "delta.columnMapping.mode");
    expect_refusal(setting("DELTA.enableDeletionVectors", "true"), "protocol");
    expect_refusal(setting("delta.targetFileSize", "large"), "delta.targetFileSize");
    expect_refusal((lp_alteration){.sort_order = &(lp_order){0}}, "no sort order");
    expect(alter(setting("delta.enableDeletionVectors", "false")));
    create("iceberg", "guarded");
    expect_refusal(setting("format-version", "3"), "format-version");
    expect_refusal(setting("write.target-file-size-bytes", "large"), "write.target-file-size");
}

TEST(a_sort_order_is_set_and_removed)
{
    const lp_sort_key key = {1, {LP_TRANSFORM_BUCKET, 4}, .descending = true};
    const lp_order order = {LP_ORDER_LEXICAL, &key, 1};
    create("iceberg", "order");
    expect(alter((lp_alteration){.sort_order = &order}));
    expect(lp_order_equals(&table->layout.sort_order, &order));
    expect(!alter((lp_alteration){.sort_order = &order}));
    expect(alter((lp_alteration){.sort_order = &(lp_order){0}}));
    assert_int_equal(table->layout.sort_order.key_count, 0);
}

static int set_up(void **state)
{
    (void)state;
    return !mkdtemp(folder) || lp_local_store_open(NULL, NULL, &store, &error) != LP_OK;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    lp_table_close(table);
    store->ops->destroy(store);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return check_for_leaks(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_are_set_and_unset),
        cmocka_unit_test(a_property_that_takes_more_than_setting_is_refused),
        cmocka_unit_test(a_sort_order_is_set_and_removed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
