#include "cli/demo.h"

#include <errno.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "ops/call.h"
#include "ops/registry.h"
#include "ops/sample.h"
#include "server/demo_lake.h"
#include "store/location.h"

enum { DIRECTORY, FORMAT, FILES, SERVE, LISTEN };

enum { DAYS = 3, COMMITS = 12, ROWS_PER_FILE = 200 };

static const lp_parameter parameters[] = {
    [DIRECTORY] = {"directory", LP_PARAMETER_TEXT, "DIR", "An empty or absent folder for the table",
                   .default_rule = "a new temporary one", .positional = true},
    [FORMAT] = {"format", LP_PARAMETER_CHOICE, .help = "The table's format",
                .default_value = "iceberg",
                .choices = (const char *const[]){"iceberg", "delta", NULL}},
    [FILES] = {"files", LP_PARAMETER_INTEGER, "N", "How many small files to write",
               .default_value = "3000", .minimum = 1, .maximum = 1000000},
    [SERVE] = {"serve", LP_PARAMETER_FLAG,
               .help = "Make a lake of several tables instead, and print a link to its dashboard"},
    [LISTEN] = {"listen", LP_PARAMETER_TEXT, "ADDRESS:PORT", "Where --serve listens, on loopback",
                .default_value = "127.0.0.1:0"},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"before", LP_COLUMN_OBJECT, "What describe gave at first"},
    {"optimize", LP_COLUMN_OBJECT, "What optimize gave"},
    {"after", LP_COLUMN_OBJECT, "What describe gave then"},
    {0},
};

static lp_status refuse_content(void *folder, const lp_object *object, lp_error *err)
{
    return lp_fail(err, LP_REFUSED, "%s is not empty (it holds %s): name a new folder, or none",
                   *(const char **)folder, lp_location_name(object->location));
}

static lp_status check_empty(lp_store *store, const char *folder, lp_error *err)
{
    lp_object object;
    const lp_status status = store->ops->stat(store, folder, &object, err);
    if (status == LP_OK && !object.is_folder) {
        return lp_fail(err, LP_REFUSED, "%s is a file: name a new folder, or none", folder);
    }
    if (status != LP_OK && status != LP_NOT_FOUND) {
        return status;
    }
    return store->ops->list(store, folder, false, refuse_content, (void *)&folder, err);
}

static lp_status make_temporary_folder(lp_arena *arena, const char **out, lp_error *err)
{
    const char *given = getenv("TMPDIR");
    const char *parent = given && given[0] ? given : "/tmp";
    char *folder = lp_location_join(arena, parent, "lakepack-demo-XXXXXX");
    LP_TRY_ALLOC(folder, err);
    *out = mkdtemp(folder);
    return *out ? LP_OK
                : lp_fail(err, LP_IO, "cannot make a folder in %s: %s", parent, strerror(errno));
}

static lp_status choose_location(lp_call *call, const char **out, lp_error *err)
{
    lp_store *store = call->session->store;
    const char *folder = call->arguments[DIRECTORY].text;
    if (!folder) {
        LP_TRY(make_temporary_folder(&call->scratch, &folder, err));
    }
    LP_TRY(store->ops->resolve(store, folder, &call->scratch, out, err));
    return check_empty(store, *out, err);
}

/* Runs an operation on the table, with one flag unless NULL, and keeps its result under `key`. */
static lp_status run_step(lp_call *call, const char *key, const lp_operation *operation,
                          const char *flag, lp_error *err)
{
    const lp_session session = {.context = call->session->context, .store = call->session->store};
    lp_request request;
    lp_request_init(&request, operation);
    LP_TRY(lp_request_set(&request, "table", lp_json_text_or(call->result, "location", ""), err));
    if (flag) {
        LP_TRY(lp_request_set(&request, flag, "true", err));
    }
    lp_json *result;
    LP_TRY(lp_operation_run(&session, &request, call->arena, &result, err));
    lp_json_set(call->arena, call->result, key, result);
    return LP_OK;
}

static lp_status make_table(lp_call *call, const char *location, lp_error *err)
{
    const lp_sample_load stream = {.files = (size_t)call->arguments[FILES].number,
                                   .commits = COMMITS,
                                   .rows_per_file = ROWS_PER_FILE,
                                   .first_day = lp_date_to_days((lp_date){2026, 10, 1}),
                                   .days = DAYS};
    lp_table *table;
    LP_TRY(lp_sample_create(call->session->context, call->session->store,
                            call->arguments[FORMAT].text, location, &table, err));
    const lp_status status = lp_sample_append(table, &stream, err);
    lp_table_close(table);
    return status;
}

static lp_status show_off(lp_call *call, const char *location, lp_error *err)
{
    const char *format = call->arguments[FORMAT].text;
    lp_json_set_text(call->arena, call->result, "location", location);
    lp_json_set_text(call->arena, call->result, "format", format);
    LP_TRY(lp_json_check(call->result, err));
    lp_call_begin_phase(call, "writing small files", 0);
    LP_TRY(make_table(call, location, err));
    LP_TRY(run_step(call, "before", &lp_describe_operation, NULL, err));
    LP_TRY(run_step(call, "optimize", &lp_optimize_operation, "verify", err));
    return run_step(call, "after", &lp_describe_operation, NULL, err);
}

static lp_status serve_lake(lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    if (arguments[FORMAT].given || arguments[FILES].given) {
        return lp_fail(err, LP_USAGE, "--format and --files are for one table, not for --serve");
    }
    if (arguments[DIRECTORY].given && !lp_location_local_path(arguments[DIRECTORY].text)) {
        return lp_fail(err, LP_USAGE, "--serve needs a local folder, for its state");
    }
    lp_http_settings http = {.timeout_ms = LP_USUAL_CLIENT_TIMEOUT_MS};
    LP_TRY_NOTE(lp_socket_address_parse(arguments[LISTEN].text, &http.address, err), err,
                "in --listen");
    if (!lp_socket_address_is_loopback(&http.address)) {
        return lp_fail(err, LP_REFUSED, "the demo has no TLS, so it listens on loopback alone");
    }
    const char *location;
    LP_TRY(choose_location(call, &location, err));
    lp_json_set_text(call->arena, call->result, "location", location);
    LP_TRY_NOTE(lp_demo_lake_serve(call->session, lp_location_local_path(location), &http, err),
                err, "in the demo at %s", location);
    return LP_OK;
}

static lp_status demo(lp_call *call, lp_error *err)
{
    if (call->arguments[SERVE].number) {
        return serve_lake(call, err);
    }
    if (call->arguments[LISTEN].given) {
        return lp_fail(err, LP_USAGE, "--listen is for --serve");
    }
    const char *location;
    LP_TRY(choose_location(call, &location, err));
    LP_TRY_NOTE(show_off(call, location, err), err, "in the demo at %s", location);
    return LP_OK;
}

const lp_operation lp_demo_operation = {
    .name = "demo",
    .summary = "Make a table of small files, and show it before and after optimize",
    .description = "Creates a table, appends thousands of small files to it as a streaming job "
                   "would, and compacts it. The table is left for you to try commands and other "
                   "engines on. A folder that holds anything is refused.",
    .examples =
        (const lp_example[]){
            {"", "See it work, in a temporary folder"},
            {"--serve", "Look at the dashboard, on a sample lake"},
            {"./events --format delta", "Keep a Delta table to try things on"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .run = demo,
};
