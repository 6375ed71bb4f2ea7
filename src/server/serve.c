#include "server/serve.h"

#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "server/api.h"
#include "server/log.h"

enum { TICK_MS = 100, DRAIN_TICK_MS = 10, DRAIN_SECONDS = 5 };

/* Freed memory is kept for reuse. It goes back once the use has been this low for a second. */
enum { IDLE_BYTES = 16 * 1024 * 1024, IDLE_TICKS = 1000 / TICK_MS };

const char *lp_serve_url(const lp_http_settings *settings, char text[LP_URL_SIZE])
{
    char address[LP_SOCKET_ADDRESS_TEXT_SIZE];
    snprintf(text, LP_URL_SIZE, "%s://%s", settings->certificate ? "https" : "http",
             lp_socket_address_format(&settings->address, address));
    return text;
}

lp_status lp_serve_check_exposure(const lp_http_settings *settings, bool is_behind_proxy,
                                  lp_error *err)
{
    if (lp_socket_address_is_loopback(&settings->address) || settings->certificate ||
        is_behind_proxy) {
        return LP_OK;
    }
    char address[LP_SOCKET_ADDRESS_TEXT_SIZE];
    return lp_fail(err, LP_REFUSED,
                   "%s is not on loopback, so tokens would cross a network in the clear: give "
                   "--tls-cert and --tls-key, or --behind-proxy if a proxy in front provides TLS",
                   lp_socket_address_format(&settings->address, address));
}

static void log_job(lp_job_observer *observer, const lp_json *job)
{
    static const char *const KEYS[] = {"id", "table", "operation", "origin", "state"};
    (void)observer;
    const char *failure = lp_json_text_or(lp_json_get(job, "error"), "message", NULL);
    const bool has_failed = strcmp(lp_json_text_or(job, "state", ""), "failed") == 0;
    lp_arena arena = {0};
    lp_json *event = lp_log_event(&arena, has_failed ? "error" : "info", "job");
    for (size_t i = 0; i < LP_COUNT(KEYS); i++) {
        lp_json_set(&arena, event, KEYS[i], lp_json_get(job, KEYS[i]));
    }
    if (failure) {
        lp_json_set_text(&arena, event, "error", failure);
    }
    lp_log_write(event);
    lp_arena_release(&arena);
}

/* `key` may be NULL. */
static void log_step(const char *level, const char *name, const char *key, const char *value)
{
    lp_arena arena = {0};
    lp_json *event = lp_log_event(&arena, level, name);
    if (key) {
        lp_json_set_text(&arena, event, key, value);
    }
    lp_log_write(event);
    lp_arena_release(&arena);
}

static lp_status warn_if_nobody_can_enter(lp_api *api, lp_error *err)
{
    lp_token_list tokens = {0};
    LP_TRY(lp_tokens_list(api->tokens, &api->arena, &tokens, err));
    if (tokens.count == 0) {
        log_step("warning", "no_tokens", "message",
                 "nobody can sign in yet: run 'lakepack token create NAME'");
    }
    return LP_OK;
}

static void keep_house(const lp_api *api, lp_http_server *server)
{
    for (int idle = 0; !atomic_load(&api->session->context->cancelled);) {
        (void)poll(NULL, 0, TICK_MS);
        lp_http_server_tick(server);
        idle = lp_memory_used() < IDLE_BYTES ? idle + 1 : 0;
        if (idle == IDLE_TICKS) {
            lp_memory_trim();
            idle = 0;
        }
    }
}

/* New requests get 503. Those that wait for a job are woken, and all get a moment to be answered.
 */
static void drain(lp_api *api, lp_http_server *server)
{
    atomic_store(&api->is_stopping, true);
    log_step("info", "stopping", NULL, NULL);
    lp_service_stop(api->service);
    const double until = lp_clock_elapsed() + DRAIN_SECONDS;
    while (lp_http_server_open_requests(server) > 0 && lp_clock_elapsed() < until) {
        (void)poll(NULL, 0, DRAIN_TICK_MS);
    }
    lp_readers_cancel(&api->readers);
}

/* The schedule starts last, so that a server that cannot listen changes nothing. */
static lp_status listen_and_serve(lp_api *api, lp_serve_options *options, lp_error *err)
{
    lp_http_server *server;
    LP_TRY(warn_if_nobody_can_enter(api, err));
    LP_TRY(lp_http_server_start(&options->http, &api->handler, &server, err));
    const lp_status status = lp_service_start(api->service, err);
    if (status == LP_OK) {
        char url[LP_URL_SIZE];
        log_step("info", "listening", "url", lp_serve_url(&options->http, url));
        if (options->announce) {
            options->announce(options->argument, url);
        }
        keep_house(api, server);
    }
    drain(api, server);
    lp_http_server_stop(server);
    log_step("info", "stopped", NULL, NULL);
    return status;
}

lp_status lp_serve(const lp_session *session, lp_serve_options *options, lp_error *err)
{
    lp_job_observer observer = {log_job};
    lp_service *service;
    LP_TRY(lp_service_open(session, &observer, &service, err));
    lp_api api;
    lp_status status = lp_api_open(&api, session, service, err);
    if (status == LP_OK) {
        status = listen_and_serve(&api, options, err);
    }
    lp_api_close(&api);
    lp_service_close(service);
    return status;
}
