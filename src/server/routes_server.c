/*
 * routes_server.c: the routes that tell of the server itself.
 */
#include <microhttpd.h>

#include "base/version.h"
#include "server/api.h"
#include "server/openapi.h"
#include "server/reply.h"

#define PROMETHEUS_TEXT "text/plain; version=0.0.4; charset=utf-8"

static const lp_operation SESSION = {
    .name = "session",
    .summary = "Show whose token this is, and what the server looks after",
    .parameters = lp_no_parameters,
    .columns =
        (const lp_result_column[]){
            {"name", LP_COLUMN_TEXT, "The token's name"},
            {"read_only", LP_COLUMN_BOOLEAN, "Whether it can change nothing"},
            {"version", LP_COLUMN_TEXT, "lakepack's version"},
            {"catalogs", LP_COLUMN_LIST, "The catalogs' names"},
            {"allows_short_retention", LP_COLUMN_BOOLEAN, "Whether a vacuum may say force"},
            {0},
        },
    .remote = true,
};

static const lp_operation HEALTH = {
    .name = "health",
    .summary = "Show that the server is up",
    .parameters = lp_no_parameters,
    .columns = (const lp_result_column[]){{"status", LP_COLUMN_TEXT, "ok"}, {0}},
    .remote = true,
};

static const lp_operation OPENAPI = {
    .name = "openapi",
    .summary = "Get this description",
    .parameters = lp_no_parameters,
    .columns = (const lp_result_column[]){{"openapi", LP_COLUMN_TEXT, "Its format's version"}, {0}},
    .remote = true,
};

static const lp_operation METRICS = {
    .name = "metrics",
    .summary = "Get the metrics of tables, jobs and requests, for Prometheus",
    .parameters = lp_no_parameters,
    .remote = true,
};

static lp_status show_session(lp_route_call *call, lp_error *err)
{
    const lp_session *session = call->api->session;
    lp_arena *arena = call->arena;
    lp_json *result = lp_json_object(arena);
    lp_json_set_text(arena, result, "name", call->token.name);
    lp_json_set_boolean(arena, result, "read_only", call->token.is_read_only);
    lp_json_set_text(arena, result, "version", lp_version());
    lp_json *catalogs = lp_json_set(arena, result, "catalogs", lp_json_array(arena));
    for (size_t i = 0; i < session->config->catalogs.count; i++) {
        lp_json_push(arena, catalogs, lp_json_text(arena, session->config->catalogs.items[i].name));
    }
    lp_json_set_boolean(arena, result, "allows_short_retention", session->allows_short_retention);
    return lp_reply_result(call->exchange, MHD_HTTP_OK, result, err);
}

static lp_status show_health(lp_route_call *call, lp_error *err)
{
    lp_json *result = lp_json_object(call->arena);
    lp_json_set_text(call->arena, result, "status", "ok");
    return lp_reply_result(call->exchange, MHD_HTTP_OK, result, err);
}

static lp_status show_openapi(lp_route_call *call, lp_error *err)
{
    const lp_json *document = lp_openapi(&call->api->routes, call->api->session, call->arena);
    LP_TRY(lp_json_write(document, LP_JSON_INDENTED, &call->exchange->reply.body, err));
    lp_reply_start(call->exchange, MHD_HTTP_OK, "application/json");
    return LP_OK;
}

static lp_status show_metrics(lp_route_call *call, lp_error *err)
{
    lp_buffer *body = &call->exchange->reply.body;
    lp_http_metrics_write(&call->api->metrics, body);
    LP_TRY(lp_service_write_metrics(call->api->service, body, err));
    LP_TRY(lp_buffer_check(body, err));
    lp_reply_start(call->exchange, MHD_HTTP_OK, PROMETHEUS_TEXT);
    return LP_OK;
}

static const lp_route ROUTES[] = {
    {"GET", "/v1/session", "get_session", LP_ACCESS_READ, &SESSION, .answer = show_session},
    {"GET", "/healthz", "get_health", LP_ACCESS_OPEN, &HEALTH, .answer = show_health},
    {"GET", "/openapi.json", "get_openapi", LP_ACCESS_OPEN, &OPENAPI, .answer = show_openapi},
    {"GET", "/metrics", "get_metrics", LP_ACCESS_READ, &METRICS, .content_type = "text/plain",
     .answer = show_metrics},
};

lp_status lp_routes_add_server(lp_arena *arena, lp_routes *routes, lp_error *err)
{
    return lp_routes_add(arena, routes, ROUTES, LP_COUNT(ROUTES), err);
}
