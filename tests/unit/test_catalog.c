#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "catalog/updates.h"
#include "expect.h"

static lp_json *parse(const char *text)
{
    lp_json *json;
    expect_ok(lp_json_parse(lp_cursor_of_text(text), &arena, &json, &error));
    return json;
}

static lp_status apply(const char *requirements, const char *updates)
{
    lp_next_metadata next;
    const lp_catalog_table base = {
        .metadata_location = "/t/metadata/v1.metadata.json",
        .metadata = parse("{\"format-version\":3,\"table-uuid\":\"AB\",\"current-snapshot-id\":5,"
                          "\"last-sequence-number\":4,\"next-row-id\":100}"),
    };
    const lp_catalog_change change = {parse(requirements), parse(updates)};
    const lp_status status = lp_updates_apply(&base, &change, &arena, &next, &error);
    assert_null(lp_json_get(base.metadata, "metadata-log"));
    return status;
}

#define UUID_IS(uuid) "[{\"type\":\"assert-table-uuid\",\"uuid\":\"" uuid "\"}]"
#define REF_IS(ref, id) \
    "[{\"type\":\"assert-ref-snapshot-id\",\"ref\":\"" ref "\",\"snapshot-id\":" id "}]"
#define ADD(sequence, row_id) \
    "[{\"action\":\"add-snapshot\",\"snapshot\":{\"sequence-number\":" sequence \
    ",\"first-row-id\":" row_id "}}]"

static void a_change_made_for_another_state_is_a_conflict(void **state)
{
    (void)state;
    assert_int_equal(apply(UUID_IS("ab"), "[]"), LP_OK);
    assert_int_equal(apply(UUID_IS("cd"), "[]"), LP_CONFLICT);
    assert_int_equal(apply(REF_IS("main", "5"), "[]"), LP_OK);
    assert_int_equal(apply(REF_IS("main", "null"), "[]"), LP_CONFLICT);
    assert_int_equal(apply(REF_IS("audit", "null"), "[]"), LP_OK);
    assert_int_equal(apply(REF_IS("audit", "5"), "[]"), LP_CONFLICT);
    assert_int_equal(apply("[]", ADD("5", "100")), LP_OK);
    assert_int_equal(apply("[]", ADD("4", "100")), LP_CONFLICT);
    assert_int_equal(apply("[]", ADD("5", "99")), LP_CONFLICT);
    assert_int_equal(apply("[{\"type\":\"assert-weather\"}]", "[]"), LP_REFUSED);
}

static void tables_are_listed_by_their_shortest_distinct_names(void **state)
{
    (void)state;
    char path[] = "/tmp/lakepack-catalog-XXXXXX";
    const int descriptor = mkstemp(path);
    assert_true(descriptor >= 0 && close(descriptor) == 0);
    sqlite3 *database;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(database,
                     "CREATE TABLE iceberg_tables (catalog_name, table_namespace,"
                     " table_name, metadata_location, iceberg_type);"
                     "INSERT INTO iceberg_tables VALUES ('prod', 'db', 't', '', NULL),"
                     " ('test', 'db', 't', '', 'TABLE'), ('prod', 'a.b', 'u', '', NULL),"
                     " ('prod', 'db', 'view', '', 'VIEW')",
                     NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(database);

    lp_store *store;
    lp_catalog *catalog;
    lp_texts names = {0};
    expect_ok(lp_store_open(NULL, NULL, &store, &error));
    lp_catalog_config config = {0};
    assert_true(lp_properties_set(&config.settings, &arena, "uri",
                                  lp_arena_format(&arena, "sqlite:///%s", path)));
    expect_ok(lp_catalog_open(NULL, store, &config, &catalog, &error));
    expect_ok(catalog->ops->list(catalog, "", &arena, &names, &error));
    unlink(path);
    static const char *const EXPECTED[] = {"a.b.u", "prod.db.t", "test.db.t"};
    assert_int_equal(names.count, LP_COUNT(EXPECTED));
    for (size_t i = 0; i < names.count && i < LP_COUNT(EXPECTED); i++) {
        assert_string_equal(names.items[i], EXPECTED[i]);
    }
    lp_catalog_close(catalog);
    store->ops->destroy(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_made_for_another_state_is_a_conflict),
        cmocka_unit_test(tables_are_listed_by_their_shortest_distinct_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
