/*
 * What a script from the network may ask for. The writer records its requests, and runs none.
 */
#include "expect.h"

#include "sql/sql.h"

typedef struct {
    lp_runner runner;
    lp_buffer requests;
} recorder;

static lp_status record(lp_runner *runner, const lp_request *request, lp_arena *into,
                        lp_json **result, lp_error *err)
{
    lp_buffer *out = &((recorder *)runner)->requests;
    lp_buffer_text(out, request->operation->name);
    for (size_t i = 0; request->operation->parameters[i].name; i++) {
        if (request->arguments[i].given) {
            lp_buffer_format(out, " %s=%s", request->operation->parameters[i].name,
                             request->arguments[i].text);
        }
    }
    *result = lp_json_object(into);
    return lp_buffer_check(out, err);
}

static void expect_run(const char *script, bool allows_short_retention, lp_status status,
                       const char *requests)
{
    lp_context context = {0};
    lp_catalog_config catalog = {.name = "lake"};
    const lp_config config = {.catalogs = {&catalog, 1, 1}};
    const lp_session session = {.context = &context,
                                .config = &config,
                                .is_confined = true,
                                .allows_short_retention = allows_short_retention};
    recorder writer = {.runner = {record}};
    lp_json *result;
    assert_int_equal(lp_sql_run(&session, &(lp_sql_options){.writer = &writer.runner},
                                lp_cursor_of_text(script), &arena, &result, &error),
                     status);
    assert_string_equal(lp_buffer_string(&writer.requests), requests);
    lp_buffer_release(&writer.requests);
}

static void expect_refused_whole(const char *statement, bool allows_short_retention)
{
    lp_buffer script = {0};
    lp_buffer_format(&script, "OPTIMIZE lake.s.t; %s", statement);
    expect_run(lp_buffer_string(&script), allows_short_retention, LP_REFUSED, "");
    lp_buffer_release(&script);
}

TEST(no_statement_names_a_path)
{
    static const char *const statements[] = {
        "OPTIMIZE './t'",
        "DESCRIBE DETAIL delta.`/lake/t`",
        "SELECT * FROM './t'.files",
        "SELECT * FROM TABLE(table_files('../t'))",
        "CALL lake.system.rewrite_manifests('file:///lake/t')",
        "CALL lake.system.remove_orphan_files('s.t', location => '/lake')",
        "VACUUM TABLE lake.s.t REMOVE ORPHAN FILES LOCATION '/lake'",
        "CONVERT TO DELTA parquet.`t`",
        "ALTER TABLE lake.s.t SET TBLPROPERTIES ('write.data.path' = '/lake')",
    };
    for (size_t i = 0; i < LP_COUNT(statements); i++) {
        expect_refused_whole(statements[i], true);
    }
}

TEST(no_statement_lifts_a_guard)
{
    static const char *const statements[] = {
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false",
        "SET SESSION iceberg.expire_snapshots_min_retention = '0s'",
        "ALTER TABLE lake.s.t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '1')",
        "ALTER TABLE lake.s.t UNSET TBLPROPERTIES ('delta.deletedFileRetentionDuration')",
    };
    for (size_t i = 0; i < LP_COUNT(statements); i++) {
        expect_refused_whole(statements[i], false);
    }
}

TEST(a_dialects_shorter_guard_replaces_ours_only_if_the_server_allows)
{
    const char *expire = "CALL lake.system.expire_snapshots('s.t', '2030-01-01')";
    const char *orphans = "CALL lake.system.remove_orphan_files('s.t')";
    expect_run(expire, false, LP_OK,
               "vacuum table=lake.s.t older_than=2030-01-01T00:00:00Z only=expired yes=true");
    expect_run(orphans, false, LP_OK, "vacuum table=lake.s.t only=orphans yes=true");
    expect_run(orphans, true, LP_OK,
               "vacuum table=lake.s.t orphan_age=259200000ms only=orphans force=true "
               "keep_strays=true yes=true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_statement_names_a_path),
        cmocka_unit_test(no_statement_lifts_a_guard),
        cmocka_unit_test(a_dialects_shorter_guard_replaces_ours_only_if_the_server_allows),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
