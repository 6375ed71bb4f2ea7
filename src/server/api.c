#include "server/api.h"

#include <microhttpd.h>
#include <stdio.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "server/assets.h"
#include "server/log.h"
#include "server/reply.h"

/* The library leaves out a HEAD's body. */
static bool takes_method(const char *declared, const char *method)
{
    return strcmp(declared, strcmp(method, "HEAD") == 0 ? "GET" : method) == 0;
}

static void refuse_method(lp_exchange *exchange, const char *allowed)
{
    lp_reply_problem(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed",
                     lp_arena_format(&exchange->arena, "this path takes %s", allowed), NULL);
    lp_reply_header(exchange, "Allow", allowed);
}

static void serve_asset(lp_exchange *exchange)
{
    const lp_asset *asset = lp_asset_find(exchange->path);
    if (!asset) {
        lp_reply_problem(exchange, MHD_HTTP_NOT_FOUND, "not_found",
                         "there is no such route; /openapi.json lists them", NULL);
    } else if (!takes_method("GET", exchange->method)) {
        refuse_method(exchange, "GET");
    } else {
        lp_reply_start(exchange, MHD_HTTP_OK, lp_asset_content_type(asset));
        lp_buffer_append(&exchange->reply.body, asset->bytes.data, asset->bytes.len);
    }
}

/* Replies, and returns NULL, unless a route takes the request. */
static const lp_route *find_route(const lp_api *api, lp_exchange *exchange)
{
    char allowed[64] = "";
    for (size_t i = 0; i < api->routes.count; i++) {
        const lp_route *route = &api->routes.items[i];
        if (!lp_route_matches(route, exchange->path, NULL)) {
            continue;
        }
        if (takes_method(route->method, exchange->method)) {
            return route;
        }
        const size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", used ? ", " : "", route->method);
    }
    if (allowed[0]) {
        refuse_method(exchange, allowed);
    } else {
        serve_asset(exchange);
    }
    return NULL;
}

static lp_status identify(lp_api *api, const char *authorization, lp_token *out, lp_error *err)
{
    static const char SCHEME[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) {
        return lp_fail(err, LP_NOT_FOUND,
                       "send 'Authorization: Bearer TOKEN'; 'lakepack token create' makes one");
    }
    const lp_cursor secret = lp_cursor_trim(lp_cursor_of_text(authorization + strlen(SCHEME)));
    pthread_mutex_lock(&api->tokens_lock);
    const lp_status status = lp_tokens_identify(api->tokens, secret, out, err);
    pthread_mutex_unlock(&api->tokens_lock);
    return status;
}

static void check_token(lp_route_call *call)
{
    lp_exchange *exchange = call->exchange;
    lp_error err;
    const lp_status status = identify(call->api, exchange->authorization, &call->token, &err);
    if (status == LP_NOT_FOUND) {
        lp_reply_problem(exchange, MHD_HTTP_UNAUTHORIZED, "unauthorized", err.message, NULL);
        lp_reply_header(exchange, "WWW-Authenticate", "Bearer realm=\"lakepack\"");
    } else if (status != LP_OK) {
        lp_reply_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, lp_status_code(status),
                         "the tokens cannot be read", NULL);
        call->failure = lp_arena_text(call->arena, err.message);
    } else if (call->token.is_read_only && call->route->access == LP_ACCESS_WRITE) {
        lp_reply_problem(exchange, MHD_HTTP_FORBIDDEN, "forbidden", "this token is read-only",
                         NULL);
    }
}

static void admit(lp_http_handler *handler, lp_exchange *exchange)
{
    lp_route_call *call = exchange->state = LP_NEW(&exchange->arena, lp_route_call, 1);
    if (!call) {
        lp_reply_problem(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "out_of_memory", "out of memory",
                         NULL);
        return;
    }
    call->api = (lp_api *)handler;
    call->exchange = exchange;
    call->arena = &exchange->arena;
    call->started = lp_clock_elapsed();
    call->route = find_route(call->api, exchange);
    if (call->route && call->route->access != LP_ACCESS_OPEN) {
        check_token(call);
    }
}

static void report_failure(lp_route_call *call, lp_status status, const lp_error *err)
{
    const lp_fields fields = lp_route_fields(call->route, call->api->session);
    const bool is_stopped = status == LP_CANCELLED && atomic_load(&call->api->is_stopping);
    const unsigned http_status = is_stopped             ? MHD_HTTP_SERVICE_UNAVAILABLE
                                 : call->failure_status ? call->failure_status
                                                        : lp_reply_status_of(status);
    const char *code = http_status == MHD_HTTP_TOO_MANY_REQUESTS ? "queue_full"
                       : http_status == MHD_HTTP_FORBIDDEN       ? "forbidden"
                                                                 : lp_status_code(status);
    char text[LP_ERROR_TEXT_SIZE];
    lp_buffer detail = {0};
    lp_fields_respell(&fields, lp_error_text(err, text), &detail);
    call->failure = lp_arena_text(call->arena, lp_buffer_string(&detail));
    lp_buffer_release(&detail);
    lp_reply_problem(call->exchange, http_status, code, call->failure, call->partial_result);
}

static lp_status dispatch(lp_route_call *call, lp_error *err)
{
    if (atomic_load(&call->api->is_stopping)) {
        return lp_fail(err, LP_CANCELLED, "the server is stopping");
    }
    /* Probes and caches add to the query of what is open. */
    if (call->route->access != LP_ACCESS_OPEN) {
        LP_TRY(lp_route_call_read(call, call->api->session, err));
    }
    return call->route->answer(call, err);
}

static void record(const lp_route_call *call)
{
    const lp_exchange *exchange = call->exchange;
    const unsigned status = exchange->reply.status;
    const double seconds = lp_clock_elapsed() - call->started;
    lp_http_metrics_count(&call->api->metrics, call->route ? call->route->id : "other", status,
                          seconds);
    lp_arena *arena = call->arena;
    lp_json *event = lp_log_event(arena, status >= 500 ? "error" : "info", "request");
    lp_json_set_text(arena, event, "method", exchange->method);
    lp_json_set_text(arena, event, "path", exchange->path);
    lp_json_set_integer(arena, event, "status", status);
    lp_json_set_integer(arena, event, "ms", (int64_t)(seconds * 1000));
    lp_json_set_text(arena, event, "client", exchange->client);
    lp_json_set_text(arena, event, "user", call->token.name[0] ? call->token.name : NULL);
    if (call->failure) {
        lp_json_set_text(arena, event, "error", call->failure);
    }
    lp_log_write(event);
}

static void answer(lp_http_handler *handler, lp_exchange *exchange)
{
    lp_route_call *call = exchange->state;
    (void)handler;
    if (!call) {
        return;
    }
    if (!exchange->reply.status && exchange->is_too_large) {
        lp_reply_problem(exchange, MHD_HTTP_CONTENT_TOO_LARGE, "too_large",
                         "the body is larger than 1 MB", NULL);
    } else if (!exchange->reply.status) {
        lp_error err;
        const lp_status status = dispatch(call, &err);
        if (status != LP_OK) {
            report_failure(call, status, &err);
        }
    }
    record(call);
}

lp_status lp_api_open(lp_api *api, const lp_session *session, lp_service *service, lp_error *err)
{
    *api = (lp_api){.handler = {admit, answer},
                    .session = session,
                    .service = service,
                    .metrics.lock = PTHREAD_MUTEX_INITIALIZER,
                    .tokens_lock = PTHREAD_MUTEX_INITIALIZER};
    lp_readers_init(&api->readers, session);
    LP_TRY(lp_routes_add_tables(&api->arena, &api->routes, err));
    LP_TRY(lp_routes_add_service(&api->arena, &api->routes, err));
    LP_TRY(lp_routes_add_sql(&api->arena, &api->routes, err));
    LP_TRY(lp_routes_add_server(&api->arena, &api->routes, err));
    return lp_database_open(true, &api->tokens, err);
}

void lp_api_close(lp_api *api)
{
    lp_database_close(api->tokens);
    lp_arena_release(&api->metrics.arena);
    lp_arena_release(&api->arena);
}
