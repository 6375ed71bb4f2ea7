/*
 * The service as a server sees it, on a warehouse without tables.
 */
#include <ftw.h>
#include <stdio.h>

#include "codec/yaml.h"
#include "expect.h"
#include "ops/registry.h"
#include "service/internal.h"
#include "service/job_json.h"

static char folder[] = "/tmp/lakepack-service-XXXXXX";
static lp_context context;
static lp_config config;
static lp_session session;
static lp_service *service;

static int remove_entry(const char *path, const struct stat *found, int kind, struct FTW *walk)
{
    (void)found;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void reopen(const char *policies)
{
    lp_json *parsed;
    lp_service_close(service);
    expect_ok(lp_yaml_parse(lp_cursor_of_text(policies), &arena, &parsed, &error));
    config.policies = parsed;
    expect_ok(lp_service_open(&session, NULL, &service, &error));
}

static int set_up(void **state)
{
    (void)state;
    memset(folder + strlen(folder) - 6, 'X', 6);
    expect(mkdtemp(folder) && setenv("LAKEPACK_STATE", folder, 1) == 0);
    lp_catalog_config prod = {.name = "prod"};
    expect(lp_properties_set(&prod.settings, &arena, "type", "warehouse"));
    expect(lp_properties_set(&prod.settings, &arena, "warehouse", folder));
    config = (lp_config){.path = "lake.yaml"};
    expect(LP_PUSH(&arena, &config.catalogs, prod));
    expect_ok(lp_pool_create(2, &context.compute, &error));
    session = (lp_session){.context = &context, .config = &config, .is_confined = true};
    reopen("");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    lp_service_close(service);
    service = NULL;
    lp_pool_destroy(context.compute);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static lp_status set_policy(const char *scope, const char *text)
{
    lp_json *policy;
    expect_ok(lp_json_parse(lp_cursor_of_text(text), &arena, &policy, &error));
    return lp_service_set_policy(service, scope, policy, &error);
}

static const char *effective(const char *scope, const char *key)
{
    lp_json *found;
    expect_ok(lp_service_policy(service, scope, &arena, &found, &error));
    return lp_json_to_text(lp_json_get(lp_json_get(found, "effective"), key), &arena);
}

static lp_status submit(const lp_operation *operation, const char *table, int64_t *id)
{
    lp_request request;
    lp_request_init(&request, operation);
    expect_ok(lp_request_set(&request, "table", table, &error));
    return lp_service_submit(service, &request, id, &error);
}

static const char *state_of(int64_t id)
{
    lp_json *job;
    expect_ok(lp_service_job(service, id, &arena, &job, &error));
    return lp_json_text_or(job, "state", "");
}

TEST(the_api_lies_over_the_file_and_a_table_over_its_catalog)
{
    reopen("prod: {top: 5, optimize: {cron: '@daily'}}\nprod.db.t: {min_rows: 7}");
    expect_ok(
        set_policy("PROD", "{\"top\": 5, \"min_rows\": 1, \"optimize\": {\"every\": \"1h\"}}"));
    assert_string_equal(effective("prod.db.`t`", "min_rows"), "7");
    assert_string_equal(effective("prod.db.u", "min_rows"), "1");
    assert_string_equal(effective("prod.db.t", "optimize"),
                        "{\"enabled\":true,\"verify\":true,\"every\":\"1h\"}");
    reopen("prod: {top: 9}");
    assert_string_equal(effective("prod", "top"), "9");
    assert_string_equal(effective("prod", "min_rows"), "1");
    expect_ok(set_policy("prod", "{}"));
    assert_string_equal(effective("prod", "min_rows"), "1000");
}

TEST(a_wrong_policy_is_named)
{
    expect_failure(set_policy("prod", "[]"), LP_USAGE, "an object");
    expect_failure(set_policy("prod", "{\"enabled\": \"true\"}"), LP_USAGE, "enabled: expected");
    expect_failure(set_policy("prod", "{\"top\": 1.5}"), LP_USAGE, "top:");
    expect_failure(set_policy("prod", "{\"vacuum\": {\"retain\": 7}}"), LP_USAGE, "vacuum.retain");
    expect_failure(set_policy("prod", "{\"measure\": {}}"), LP_USAGE, "no key 'measure'");
    expect_failure(set_policy("other", "{}"), LP_NOT_FOUND, "no catalog named 'other'");
}

TEST(a_network_names_no_path_and_lifts_no_guard)
{
    static const char *const refused[][2] = {
        {"{\"drain\": {\"from\": \"/data/staging\"}}", "is a path"},
        {"{\"drain\": {\"from\": \"s3://bucket/staging\"}}", "is a path"},
        {"{\"drain\": {\"from\": \"prod.`..`.staging\"}}", "is a path"},
        {"{\"vacuum\": {\"force\": true}}", "vacuum.force"},
        {"{\"vacuum\": {\"retain\": \"167h\"}}", "vacuum.retain"},
        {"{\"vacuum\": {\"orphan_age\": \"1h\"}}", "vacuum.orphan_age"},
    };
    for (size_t i = 0; i < LP_COUNT(refused); i++) {
        expect_failure(set_policy("prod.db.t", refused[i][0]), LP_REFUSED, refused[i][1]);
    }
    expect_ok(set_policy("prod.db.t", "{\"drain\": {\"from\": \"prod.db.staging\"}}"));
}

TEST(a_network_may_repeat_what_the_file_says_but_not_borrow_its_force)
{
    reopen("prod.db.t: {drain: {from: /staging}, vacuum: {orphan_age: 1h, force: true}}");
    expect_ok(set_policy("prod.db.t", "{\"enabled\": true, \"drain\": {\"from\": \"/staging\"},"
                                      " \"vacuum\": {\"orphan_age\": \"1h\", \"force\": true}}"));
    expect(strstr(effective("prod.db.t", "vacuum"), "force"));
    expect_ok(set_policy("prod", "{\"vacuum\": {\"retain\": \"8d\"}}"));
    expect(!strstr(effective("prod.db.t", "vacuum"), "force"));
}

TEST(a_short_retention_lasts_only_while_the_server_allows_it)
{
    session.allows_short_retention = true;
    reopen("");
    expect_ok(set_policy("prod", "{\"vacuum\": {\"retain\": \"1h\", \"force\": true}}"));
    expect(strstr(effective("prod.db.t", "vacuum"), "force"));
    session.allows_short_retention = false;
    reopen("");
    expect(!strstr(effective("prod.db.t", "vacuum"), "force"));
}

TEST(one_unnamed_catalog_does_not_inherit_the_policy_of_another)
{
    config.catalogs.items[0].is_name_ours = true;
    config.narrowed_to = "sqlite:///a.db";
    reopen("");
    expect_ok(set_policy("prod", "{\"enabled\": true}"));
    config.narrowed_to = "sqlite:///b.db";
    reopen("");
    assert_string_equal(effective("prod", "enabled"), "false");
    config.narrowed_to = "sqlite:///a.db";
    reopen("");
    assert_string_equal(effective("prod", "enabled"), "true");
}

TEST(requests_outlast_a_stop_and_report_as_the_operation_does)
{
    int64_t id;
    lp_json *result;
    expect_failure(submit(&lp_optimize_operation, "/some/path", &id), LP_REFUSED, "is a path");
    expect_ok(submit(&lp_optimize_operation, "db.absent", &id));
    lp_service_stop(service);
    expect_failure(lp_service_wait(service, id, &arena, &result, &error), LP_CANCELLED, "stays");
    reopen("");
    expect_ok(lp_service_start(service, &error));
    expect_failure(lp_service_wait(service, id, &arena, &result, &error), LP_NOT_FOUND,
                   "db.absent");
    expect_ok(lp_service_jobs(service, "prod.db.absent", 10, &arena, &result, &error));
    assert_int_equal(lp_json_count(result), 1);

    lp_buffer text = {0};
    expect_ok(lp_service_write_metrics(service, &text, &error));
    expect(strstr(lp_buffer_string(&text),
                  "lakepack_jobs_total{operation=\"optimize\",state=\"failed\"} 1\n"));
    lp_buffer_release(&text);
}

TEST(a_full_queue_refuses_until_a_job_is_cancelled)
{
    int64_t id;
    int64_t refused;
    for (int i = 0; i < LP_MOST_QUEUED_REQUESTS; i++) {
        expect_ok(submit(&lp_optimize_operation, "prod.db.t", &id));
    }
    expect_failure(submit(&lp_optimize_operation, "prod.db.t", &refused), LP_CONFLICT, "is full");
    expect_ok(lp_service_cancel(service, id, &error));
    assert_string_equal(state_of(id), "cancelled");
    expect_failure(lp_service_cancel(service, id, &error), LP_CONFLICT, "already ended");
    expect_failure(lp_service_cancel(service, id + 1, &error), LP_NOT_FOUND, "no job");
    expect_ok(submit(&lp_optimize_operation, "prod.db.t", &id));
}

static void pretend_to_run(int64_t id, int64_t owner)
{
    lp_job_record job;
    expect_ok(lp_jobs_get(service->database, id, &arena, &job, &error));
    job.state = LP_QUEUE_RUNNING;
    job.owner = owner;
    expect_ok(lp_jobs_save(service->database, &job, &error));
}

TEST(a_table_waits_for_a_living_owner_and_a_lost_restore_is_not_repeated)
{
    int64_t restore;
    int64_t pattern;
    int64_t other;
    lp_liveness rival;
    lp_json *result;
    expect_ok(submit(&lp_restore_operation, "prod.db.t", &restore));
    expect_ok(submit(&lp_optimize_operation, "prod.db.*", &pattern));
    expect_ok(submit(&lp_optimize_operation, "prod.other.t", &other));
    expect_ok(lp_liveness_announce(&rival, &error));
    pretend_to_run(restore, rival.id);
    expect_ok(lp_service_start(service, &error));
    expect_failure(lp_service_wait(service, other, &arena, &result, &error), LP_NOT_FOUND, "other");
    assert_string_equal(state_of(pattern), "queued");

    lp_liveness_withdraw(&rival);
    expect_failure(lp_service_wait(service, restore, &arena, &result, &error), LP_OUTCOME_UNKNOWN,
                   "ended while it ran");
    expect_failure(lp_service_wait(service, pattern, &arena, &result, &error), LP_NOT_FOUND,
                   "db.*");
}

TEST(a_name_stays_text_in_metrics_and_history_stays_small)
{
    const char *name = "prod.db.a\"} 1\nb\\\xff";
    lp_measurement measurement = lp_watched_new(name).latest;
    const lp_watched_id table = {"prod", name};
    expect_ok(lp_watched_add(service->database, table, &error));
    for (int minute = 0; minute < 120; minute += 5) {
        measurement.time_ms = minute * INT64_C(60000);
        measurement.files = minute;
        expect_ok(lp_watched_record(service->database, table, &measurement, &error));
    }
    lp_json *history;
    expect_ok(lp_service_measurements(service, name, &arena, &history, &error));
    assert_int_equal(lp_json_count(lp_json_get(history, "measurements")), 4);

    lp_buffer text = {0};
    expect_ok(lp_service_write_metrics(service, &text, &error));
    expect(strstr(lp_buffer_string(&text),
                  "lakepack_table_files{table=\"prod.db.a\\\"} 1\\nb\\\\\\\\xff\"} 115\n"));
    lp_buffer_release(&text);
}

#define WITH_SERVICE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SERVICE(the_api_lies_over_the_file_and_a_table_over_its_catalog),
        WITH_SERVICE(a_wrong_policy_is_named),
        WITH_SERVICE(a_network_names_no_path_and_lifts_no_guard),
        WITH_SERVICE(a_network_may_repeat_what_the_file_says_but_not_borrow_its_force),
        WITH_SERVICE(a_short_retention_lasts_only_while_the_server_allows_it),
        WITH_SERVICE(one_unnamed_catalog_does_not_inherit_the_policy_of_another),
        WITH_SERVICE(requests_outlast_a_stop_and_report_as_the_operation_does),
        WITH_SERVICE(a_full_queue_refuses_until_a_job_is_cancelled),
        WITH_SERVICE(a_table_waits_for_a_living_owner_and_a_lost_restore_is_not_repeated),
        WITH_SERVICE(a_name_stays_text_in_metrics_and_history_stays_small),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
