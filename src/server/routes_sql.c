/*
 * routes_sql.c: POST /v1/sql. A script runs on its connection's thread, and each statement that
 * writes takes its turn in the queue.
 */
#include <microhttpd.h>

#include "server/api.h"
#include "server/reply.h"
#include "sql/sql.h"

static const lp_operation SQL = {
    .name = "sql",
    .summary = "Run SQL statements",
    .description = "Runs a script up to its first failure, and always waits for it. A read-only "
                   "token may run one that changes nothing.",
    .parameters =
        (const lp_parameter[]){
            {"sql", LP_PARAMETER_TEXT, .help = "The statements, separated by semicolons",
             .required = true, .remote = true},
            {"force", LP_PARAMETER_FLAG, .help = "Allow a retention below its default",
             .lifts_guard = true},
            {0},
        },
    .columns =
        (const lp_result_column[]){
            {"statements", LP_COLUMN_LIST, "For each: statement, columns, rows and warnings"},
            {0},
        },
    .remote = true,
};

typedef struct {
    lp_runner runner;
    lp_route_call *call;
} queue_runner;

static lp_status run_in_queue(lp_runner *runner, const lp_request *request, lp_arena *arena,
                              lp_json **result, lp_error *err)
{
    lp_route_call *call = ((queue_runner *)runner)->call;
    int64_t id;
    *result = NULL;
    lp_readers_give_turn(&call->api->readers);
    const lp_status status = lp_route_call_submit(call, request, arena, &id, result, err);
    lp_readers_take_turn(&call->api->readers);
    return status;
}

static lp_status run_script(lp_route_call *call, lp_error *err)
{
    queue_runner queue = {{run_in_queue}, call};
    const lp_sql_options options = {.force = lp_request_get(&call->request, "force")->number,
                                    .is_read_only = call->token.is_read_only,
                                    .writer = &queue.runner};
    const lp_cursor script = lp_cursor_of_text(lp_request_get(&call->request, "sql")->text);
    lp_reader reader;
    lp_status status = lp_readers_begin(&call->api->readers, &reader, err);
    if (status == LP_OK) {
        status =
            lp_sql_run(&reader.session, &options, script, call->arena, &call->partial_result, err);
    }
    lp_readers_end(&call->api->readers, &reader);
    if (status == LP_REFUSED && options.is_read_only) {
        call->failure_status = MHD_HTTP_FORBIDDEN;
    }
    LP_TRY(status);
    return lp_reply_result(call->exchange, MHD_HTTP_OK, call->partial_result, err);
}

lp_status lp_routes_add_sql(lp_arena *arena, lp_routes *routes, lp_error *err)
{
    static const lp_route route = {"POST",         "/v1/sql", "run_sql",
                                   LP_ACCESS_READ, &SQL,      .answer = run_script};
    return lp_routes_add(arena, routes, &route, 1, err);
}
