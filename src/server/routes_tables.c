/*
 * routes_tables.c: a route for each operation that is marked `remote`. One that reads is a GET, and
 * runs at once. One that writes is a POST, and goes through the queue, unless it is a dry run.
 */
#include <microhttpd.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "ops/registry.h"
#include "server/api.h"
#include "server/camel.h"
#include "server/reply.h"

/* A job may hold the whole budget for a moment. */
enum { MEMORY_ATTEMPTS = 5, FIRST_WAIT_MS = 100, LONGEST_WAIT_MS = 2000 };

/* Rows go straight into the reply, where they take a fraction of what a tree of them would. */
typedef struct {
    lp_row_sink sink;
    lp_buffer *body;
    lp_arena scratch;
    size_t count;
} row_writer;

static lp_status write_row(lp_row_sink *sink, const lp_json *row, lp_error *err)
{
    row_writer *writer = (row_writer *)sink;
    lp_arena_reset(&writer->scratch);
    lp_json *copy = lp_json_clone(&writer->scratch, row);
    LP_TRY_ALLOC(copy, err);
    lp_camel_rename_result(&writer->scratch, copy);
    lp_buffer_append(writer->body, ",", writer->count++ > 0);
    return lp_json_write(copy, LP_JSON_COMPACT, writer->body, err);
}

static lp_status run_and_reply(lp_route_call *call, lp_session *session, lp_error *err)
{
    const char *rows_column = call->request.operation->rows_column;
    lp_buffer *body = &call->exchange->reply.body;
    row_writer rows = {.sink = {write_row}, .body = body};
    char key[LP_FIELD_NAME_SIZE];
    lp_buffer_release(body);
    if (rows_column) {
        session->rows = &rows.sink;
        lp_buffer_format(body, "{\"%s\":[", lp_camel_case(rows_column, key));
    }
    lp_json *result;
    const lp_status status = lp_operation_run(session, &call->request, call->arena, &result, err);
    session->rows = NULL;
    lp_arena_release(&rows.scratch);
    call->partial_result = result;
    LP_TRY(status);

    lp_buffer_append(body, "]", rows_column != NULL);
    const size_t rest = body->len;
    LP_TRY(lp_reply_result(call->exchange, MHD_HTTP_OK, result, err));
    if (rows_column) {
        body->data[rest] = ','; /* the result's members join the rows' object */
    }
    return LP_OK;
}

static lp_status run_here(lp_route_call *call, lp_error *err)
{
    for (int attempt = 0;; attempt++) {
        lp_reader reader;
        lp_status status = lp_readers_begin(&call->api->readers, &reader, err);
        if (status == LP_OK) {
            status = run_and_reply(call, &reader.session, err);
        }
        lp_readers_end(&call->api->readers, &reader);
        if (status != LP_NO_MEMORY || attempt + 1 == MEMORY_ATTEMPTS) {
            return status;
        }
        lp_buffer_release(&call->exchange->reply.body);
        lp_clock_back_off(attempt, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    }
}

/* RFC 7240: a list of preferences, each of which may have a value and parameters. */
static bool prefers_async(const char *list)
{
    while (list) {
        const lp_cursor name = lp_cursor_trim(lp_cursor_of(list, strcspn(list, ",;=")));
        if (lp_cursor_is_word(name, "respond-async")) {
            return true;
        }
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return false;
}

static lp_status run_queued(lp_route_call *call, lp_error *err)
{
    int64_t id;
    if (prefers_async(call->exchange->prefer)) {
        lp_json *job;
        LP_TRY(lp_route_call_submit(call, &call->request, call->arena, &id, NULL, err));
        LP_TRY(lp_service_job(call->api->service, id, call->arena, &job, err));
        lp_reply_header(call->exchange, "Preference-Applied", "respond-async");
        return lp_reply_result(call->exchange, MHD_HTTP_ACCEPTED, job, err);
    }
    if (lp_request_get(&call->request, "dry_run")->number) {
        return run_here(call, err);
    }
    LP_TRY(
        lp_route_call_submit(call, &call->request, call->arena, &id, &call->partial_result, err));
    return lp_reply_result(call->exchange, MHD_HTTP_OK, call->partial_result, err);
}

/* What a GET returns is named by a noun. */
static const char *path_of(const char *name, lp_arena *arena)
{
    if (strcmp(name, "describe") == 0) {
        return LP_TABLE_PATH;
    }
    return lp_arena_format(arena, LP_TABLE_PATH "/%s",
                           strcmp(name, "advise") == 0 ? "advice" : name);
}

static lp_status add_route(const lp_operation *operation, const char *name, lp_arena *arena,
                           lp_routes *routes, lp_error *err)
{
    const bool reads = operation->effect == LP_EFFECT_READS;
    const lp_route route = {.method = reads ? "GET" : "POST",
                            .path = path_of(name, arena),
                            .id = lp_arena_format(arena, "%s_table", name),
                            .access = reads ? LP_ACCESS_READ : LP_ACCESS_WRITE,
                            .declaration = operation,
                            .runs_operation = true,
                            .answer = reads ? run_here : run_queued};
    LP_TRY_ALLOC(route.path && route.id, err);
    return lp_routes_add(arena, routes, &route, 1, err);
}

lp_status lp_routes_add_tables(lp_arena *arena, lp_routes *routes, lp_error *err)
{
    for (size_t i = 0; lp_operations[i]; i++) {
        const lp_operation *operation = lp_operations[i];
        if (!operation->remote || !lp_operation_parameter(operation, "table")) {
            continue;
        }
        LP_TRY(add_route(operation, operation->name, arena, routes, err));
        for (const char *const *alias = operation->aliases; alias && *alias; alias++) {
            LP_TRY(add_route(operation, *alias, arena, routes, err));
        }
    }
    return LP_OK;
}
