/*
 * routes_service.c: the routes to what the service knows: the lake, jobs and policies.
 */
#include <microhttpd.h>
#include <stdio.h>

#include "base/units.h"
#include "ops/target.h"
#include "server/api.h"
#include "server/camel.h"
#include "server/reply.h"

static const lp_operation TABLE = {
    .name = "table",
    .columns =
        (const lp_result_column[]){
            {"table", LP_COLUMN_TEXT, "Its full name"},
            {"catalog", LP_COLUMN_TEXT, "Its catalog"},
            {"schema", LP_COLUMN_TEXT, "Its namespace"},
            {"name", LP_COLUMN_TEXT, "Its own name"},
            {"format", LP_COLUMN_TEXT, "iceberg, delta or folder"},
            {"files", LP_COLUMN_INTEGER, "Live data files"},
            {"bytes", LP_COLUMN_INTEGER, "Their size"},
            {"rows", LP_COLUMN_INTEGER, "Their rows"},
            {"average_file_size", LP_COLUMN_INTEGER, "The mean of their sizes"},
            {"health", LP_COLUMN_INTEGER, "From 0 to 100"},
            {"reclaimable_bytes", LP_COLUMN_INTEGER, "What a vacuum would free"},
            {"files_saved", LP_COLUMN_INTEGER, "Files that maintenance has done away with"},
            {"bytes_saved", LP_COLUMN_INTEGER, "Bytes likewise"},
            {"bytes_reclaimed", LP_COLUMN_INTEGER, "What vacuums have deleted"},
            {"measured_at", LP_COLUMN_TEXT, "When these figures were taken"},
            {"enabled", LP_COLUMN_BOOLEAN, "Whether its policy is switched on"},
            {"error", LP_COLUMN_TEXT, "Why it could not be measured or maintained"},
            {0},
        },
};

static const lp_operation TABLES = {
    .name = "tables",
    .summary = "List every table of the catalogs, as last measured",
    .parameters = lp_no_parameters,
    .columns =
        (const lp_result_column[]){
            {"tables", LP_COLUMN_LIST, "The tables"},
            {"warnings", LP_COLUMN_LIST, "The catalogs that could not be listed"},
            {0},
        },
    .remote = true,
};

static const lp_operation MEASUREMENT = {
    .name = "measurement",
    .columns =
        (const lp_result_column[]){
            {"time", LP_COLUMN_TEXT, "When it was taken"},
            {"files", LP_COLUMN_INTEGER, "Live data files"},
            {"bytes", LP_COLUMN_INTEGER, "Their size"},
            {"average_file_size", LP_COLUMN_INTEGER, "The mean of their sizes"},
            {"health", LP_COLUMN_INTEGER, "From 0 to 100"},
            {"operation", LP_COLUMN_TEXT, "The maintenance that had just run"},
            {"changed", LP_COLUMN_BOOLEAN, "Whether that changed the table"},
            {0},
        },
};

static const lp_operation MEASUREMENTS = {
    .name = "measurements",
    .summary = "Show a table's files and health over time",
    .parameters = lp_no_parameters,
    .columns =
        (const lp_result_column[]){
            {"measurements", LP_COLUMN_LIST, "Oldest first"},
            {0},
        },
    .remote = true,
};

static const lp_result_column JOB_COLUMNS[] = {
    {"id", LP_COLUMN_INTEGER, "Its number"},
    {"table", LP_COLUMN_TEXT, "The table's full name"},
    {"operation", LP_COLUMN_TEXT, "Such as optimize"},
    {"arguments", LP_COLUMN_OBJECT, "What it was given, as on a command line"},
    {"origin", LP_COLUMN_TEXT, "schedule or request"},
    {"state", LP_COLUMN_TEXT, "queued, running, succeeded, failed or cancelled"},
    {"created_at", LP_COLUMN_TEXT, "When it was queued"},
    {"started_at", LP_COLUMN_TEXT, "When it started"},
    {"finished_at", LP_COLUMN_TEXT, "When it ended"},
    {"progress", LP_COLUMN_OBJECT, "While it runs: phase, bytesDone and bytesTotal"},
    {"result", LP_COLUMN_OBJECT, "The operation's result"},
    {"error", LP_COLUMN_OBJECT, "The code and message of its failure"},
    {0},
};

const lp_operation lp_job_declaration = {
    .name = "job",
    .summary = "Show a job, with its progress or its result",
    .parameters = lp_no_parameters,
    .columns = JOB_COLUMNS,
    .remote = true,
};

static const lp_operation CANCELLED_JOB = {
    .name = "job",
    .summary = "Cancel a job; one that runs stops at its next safe point",
    .parameters = lp_no_parameters,
    .columns = JOB_COLUMNS,
    .remote = true,
};

static const lp_operation JOBS = {
    .name = "jobs",
    .summary = "List the jobs, newest first",
    .parameters =
        (const lp_parameter[]){
            {"table", LP_PARAMETER_TEXT, .help = "Only this table's, named in full",
             .remote = true},
            {"limit", LP_PARAMETER_INTEGER, .help = "The most to list", .default_value = "100",
             .minimum = 1, .maximum = 1000, .remote = true},
            {0},
        },
    .columns =
        (const lp_result_column[]){
            {"jobs", LP_COLUMN_LIST, "The jobs, without their results' long lists"},
            {0},
        },
    .remote = true,
};

static const lp_result_column POLICY_COLUMNS[] = {
    {"scope", LP_COLUMN_TEXT, "The catalog's name, or the table's"},
    {"policy", LP_COLUMN_OBJECT, "What is set there"},
    {"effective", LP_COLUMN_OBJECT,
     "What holds, once the catalog's and the defaults fill the gaps"},
    {0},
};

static const lp_operation POLICY = {
    .name = "policies",
    .summary = "Show a policy",
    .parameters = lp_no_parameters,
    .columns = POLICY_COLUMNS,
    .remote = true,
};

static const lp_operation NEW_POLICY = {
    .name = "policies",
    .summary = "Replace a policy",
    .parameters = lp_no_parameters,
    .columns = POLICY_COLUMNS,
    .remote = true,
};

static lp_status list_tables(lp_route_call *call, lp_error *err)
{
    lp_json *tables;
    LP_TRY(lp_service_tables(call->api->service, call->arena, &tables, err));
    return lp_reply_result(call->exchange, MHD_HTTP_OK, tables, err);
}

static lp_status open_table(const lp_session *session, const char *name, lp_error *err)
{
    lp_target target;
    lp_table *table;
    lp_status status = lp_target_open(session, name, &target, err);
    if (status == LP_OK) {
        status = lp_target_open_table(session, &target, &table, err);
    }
    if (status == LP_OK) {
        lp_table_close(table);
    }
    lp_target_close(session, &target);
    return status;
}

/* Tells a mistyped name from a table that is only new. */
static lp_status check_exists(lp_route_call *call, lp_error *err)
{
    lp_reader reader;
    lp_status status = lp_readers_begin(&call->api->readers, &reader, err);
    if (status == LP_OK) {
        status = open_table(&reader.session, call->scope, err);
    }
    lp_readers_end(&call->api->readers, &reader);
    return status == LP_NOT_FOUND ? status : LP_OK;
}

static lp_status list_measurements(lp_route_call *call, lp_error *err)
{
    lp_json *result;
    LP_TRY(lp_service_measurements(call->api->service, call->scope, call->arena, &result, err));
    LP_TRY(lp_json_count(lp_json_get(result, "measurements")) ? LP_OK : check_exists(call, err));
    return lp_reply_result(call->exchange, MHD_HTTP_OK, result, err);
}

static lp_status list_jobs(lp_route_call *call, lp_error *err)
{
    lp_json *jobs;
    LP_TRY(lp_service_jobs(call->api->service, lp_request_get(&call->request, "table")->text,
                           (size_t)lp_request_get(&call->request, "limit")->number, call->arena,
                           &jobs, err));
    lp_json *result = lp_json_object(call->arena);
    lp_json_set(call->arena, result, "jobs", jobs);
    return lp_reply_result(call->exchange, MHD_HTTP_OK, result, err);
}

static lp_status read_job_id(const lp_route_call *call, int64_t *id, lp_error *err)
{
    const char *text = call->variables.items[0];
    return lp_parse_integer(text, id, err) == LP_OK
               ? LP_OK
               : lp_fail(err, LP_NOT_FOUND, "there is no job '%s'", text);
}

static lp_status show_job(lp_route_call *call, lp_error *err)
{
    int64_t id;
    lp_json *job;
    LP_TRY(read_job_id(call, &id, err));
    LP_TRY(lp_service_job(call->api->service, id, call->arena, &job, err));
    return lp_reply_result(call->exchange, MHD_HTTP_OK, job, err);
}

static lp_status cancel_job(lp_route_call *call, lp_error *err)
{
    int64_t id;
    LP_TRY(read_job_id(call, &id, err));
    LP_TRY(lp_service_cancel(call->api->service, id, err));
    return show_job(call, err);
}

static lp_status show_policy(lp_route_call *call, lp_error *err)
{
    lp_json *policy;
    LP_TRY(lp_service_policy(call->api->service, call->scope, call->arena, &policy, err));
    return lp_reply_result(call->exchange, MHD_HTTP_OK, policy, err);
}

/* The service begins its complaint with the key's path, as "optimize.max_bytes: ". */
static lp_status respell_key(lp_status status, lp_error *err)
{
    const lp_error given = *err;
    const size_t length = strspn(given.message, "abcdefghijklmnopqrstuvwxyz._");
    char path[LP_FIELD_NAME_SIZE];
    char camel[LP_FIELD_NAME_SIZE];
    if (length < sizeof path) {
        snprintf(path, sizeof path, "%.*s", (int)length, given.message);
        lp_error_set(err, "%s%s", lp_camel_case(path, camel), given.message + length);
        memcpy(err->context, given.context, sizeof given.context);
    }
    return status;
}

static lp_status set_policy(lp_route_call *call, lp_error *err)
{
    if (!call->body || call->body->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_USAGE, "the body must be a policy, such as {\"enabled\": true}");
    }
    const lp_json *schema = lp_service_policy_schema(call->arena);
    LP_TRY_ALLOC(schema, err);
    LP_TRY(lp_camel_read(call->body, schema, err));
    const lp_status status =
        lp_service_set_policy(call->api->service, call->scope, call->body, err);
    return status == LP_OK ? show_policy(call, err) : respell_key(status, err);
}

#define CATALOG_POLICY "/v1/policies/{catalog}"
#define TABLE_POLICY CATALOG_POLICY "/{schema}/{table}"

static const lp_route ROUTES[] = {
    {"GET", "/v1/tables", "list_tables", LP_ACCESS_READ, &TABLES, .item = &TABLE,
     .answer = list_tables},
    {"GET", LP_TABLE_PATH "/metrics", "get_table_metrics", LP_ACCESS_READ, &MEASUREMENTS,
     .item = &MEASUREMENT, .answer = list_measurements},
    {"GET", "/v1/jobs", "list_jobs", LP_ACCESS_READ, &JOBS, .item = &lp_job_declaration,
     .answer = list_jobs},
    {"GET", "/v1/jobs/{id}", "get_job", LP_ACCESS_READ, &lp_job_declaration, .answer = show_job},
    {"DELETE", "/v1/jobs/{id}", "cancel_job", LP_ACCESS_WRITE, &CANCELLED_JOB,
     .answer = cancel_job},
    {"GET", CATALOG_POLICY, "get_catalog_policy", LP_ACCESS_READ, &POLICY, .answer = show_policy},
    {"PUT", CATALOG_POLICY, "set_catalog_policy", LP_ACCESS_WRITE, &NEW_POLICY,
     .answer = set_policy},
    {"GET", TABLE_POLICY, "get_table_policy", LP_ACCESS_READ, &POLICY, .answer = show_policy},
    {"PUT", TABLE_POLICY, "set_table_policy", LP_ACCESS_WRITE, &NEW_POLICY, .answer = set_policy},
};

lp_status lp_routes_add_service(lp_arena *arena, lp_routes *routes, lp_error *err)
{
    return lp_routes_add(arena, routes, ROUTES, LP_COUNT(ROUTES), err);
}
