/*
 * http.c: when a call is sent, and sent again.
 */
#include "store/http.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/random.h"
#include "store/http_idle.h"

enum {
    CONNECT_TIMEOUT_MS = 5000,
    SILENCE_TIMEOUT_MS = 60000,
    ATTEMPTS = 10,
    /* For a server that has never been reached, which is most likely a wrong setting. */
    FEW_ATTEMPTS = 2,
    FIRST_PAUSE_MS = 50,
    FIRST_THROTTLED_PAUSE_MS = 200,
    LONGEST_PAUSE_MS = 10000,
    LONGEST_RETRY_AFTER_S = 60,
    MOST_IN_FLIGHT = 1024,
};

struct lp_http {
    lp_context *context;
    lp_http_options options;
    lp_arena arena;
    atomic_bool was_reached;
    pthread_mutex_t lock;
    pthread_cond_t has_room;

    /* Guarded by the lock. As in TCP, the window halves when throttled and then grows slowly. */
    size_t in_flight;
    double window;
    double narrowed_at;
};

static const char *find_option(const lp_properties *settings, const char *prefix, const char *name)
{
    char key[128];
    snprintf(key, sizeof key, "%s.%s", prefix, name);
    const char *value = lp_properties_get(settings, key);
    return value && value[0] ? value : NULL;
}

static lp_status read_positive(const lp_properties *settings, const char *prefix, const char *name,
                               int scale, int64_t *value, lp_error *err)
{
    const char *text = find_option(settings, prefix, name);
    lp_int128 number;
    if (!text) {
        return LP_OK;
    }
    if (lp_number_parse(lp_cursor_of_text(text), scale, &number) == LP_NUMBER_MALFORMED ||
        number <= 0 || number > INT32_MAX) {
        return lp_fail(err, LP_USAGE, "%s.%s is '%s', which is not a positive number", prefix, name,
                       text);
    }
    *value = (int64_t)number;
    return LP_OK;
}

lp_status lp_http_read_options(const lp_properties *settings, const char *prefix,
                               lp_http_options *options, lp_error *err)
{
    const char *ca_file = find_option(settings, prefix, "ca-file");
    const char *proxy = find_option(settings, prefix, "proxy-uri");
    options->ca_file = ca_file ? ca_file : options->ca_file;
    options->proxy = proxy ? proxy : options->proxy;
    LP_TRY(
        read_positive(settings, prefix, "connect-timeout", 3, &options->connect_timeout_ms, err));
    LP_TRY(
        read_positive(settings, prefix, "request-timeout", 3, &options->silence_timeout_ms, err));
    return read_positive(settings, prefix, "max-attempts", 0, &options->attempts, err);
}

lp_status lp_http_open(lp_context *context, const lp_http_options *options, lp_http **out,
                       lp_error *err)
{
    lp_http *http = lp_alloc_zeroed(1, sizeof *http);
    LP_TRY_ALLOC(http, err);
    lp_http_idle_join();
    http->context = context;
    http->window = MOST_IN_FLIGHT;
    pthread_mutex_init(&http->lock, NULL);
    pthread_cond_init(&http->has_room, NULL);

    lp_http_options *own = &http->options;
    *own = options ? *options : *own;
    own->connect_timeout_ms =
        own->connect_timeout_ms ? own->connect_timeout_ms : CONNECT_TIMEOUT_MS;
    own->silence_timeout_ms =
        own->silence_timeout_ms ? own->silence_timeout_ms : SILENCE_TIMEOUT_MS;
    own->attempts = own->attempts ? own->attempts : ATTEMPTS;
    const char **const texts[] = {&own->ca_file, &own->client_cert_file, &own->client_key_file,
                                  &own->proxy, &own->endpoint_setting};
    for (size_t i = 0; i < LP_COUNT(texts); i++) {
        if (*texts[i] && !(*texts[i] = lp_arena_text(&http->arena, *texts[i]))) {
            lp_http_close(http);
            return lp_no_memory(err);
        }
    }
    *out = http;
    return LP_OK;
}

void lp_http_close(lp_http *http)
{
    if (!http) {
        return;
    }
    lp_http_idle_leave();
    pthread_cond_destroy(&http->has_room);
    pthread_mutex_destroy(&http->lock);
    lp_arena_release(&http->arena);
    lp_free(http);
}

static void enter(lp_http *http)
{
    pthread_mutex_lock(&http->lock);
    while ((double)http->in_flight >= http->window) {
        pthread_cond_wait(&http->has_room, &http->lock);
    }
    http->in_flight++;
    pthread_mutex_unlock(&http->lock);
}

static void leave(lp_http *http, double sent_at, bool throttled)
{
    pthread_mutex_lock(&http->lock);
    if (!throttled) {
        http->window = LP_MIN(http->window + 1 / http->window, MOST_IN_FLIGHT);
    } else if (sent_at > http->narrowed_at) { /* once for all that were in flight together */
        http->window = LP_MAX(LP_MIN(http->window, (double)http->in_flight) / 2, 1);
        http->narrowed_at = lp_clock_elapsed();
    }
    http->in_flight--;
    pthread_cond_broadcast(&http->has_room);
    pthread_mutex_unlock(&http->lock);
}

static lp_http_verdict judge(lp_http_call *call)
{
    const int status = call->status;
    const bool is_passing = status == 408 || status == 500 || status == 502 || status == 504;
    const lp_http_verdict usual = status == 429 || status == 503 ? LP_HTTP_THROTTLED
                                  : is_passing                   ? LP_HTTP_RETRY
                                                                 : LP_HTTP_FINAL;
    return call->judge ? call->judge(call->argument, call, usual) : usual;
}

static lp_status sign(lp_http_call *call, lp_error *err)
{
    LP_TRY_ALLOC(!call->out_of_memory && !call->url.failed, err);
    if (call->sign) {
        LP_TRY(call->sign(call->argument, call, err));
    }
    LP_TRY_ALLOC(!call->out_of_memory && !call->url.failed, err);
    return LP_OK;
}

static lp_status exchange(lp_http *http, lp_http_call *call, lp_http_verdict *verdict,
                          lp_error *err)
{
    enter(http);
    lp_http_connection *connection = lp_http_idle_take(lp_buffer_string(&call->url));
    const double sent_at = lp_clock_elapsed();
    lp_http_failure failure = {0};
    const lp_status status = connection ? lp_http_transfer(connection, &http->options,
                                                           http->context, call, &failure, err)
                                        : lp_no_memory(err);
    lp_http_idle_return(connection);
    if (status == LP_OK || failure.was_sent) {
        atomic_store(&http->was_reached, true);
    }
    if (status == LP_OK) {
        *verdict = judge(call);
    } else if (status == LP_IO && !failure.is_hopeless) {
        *verdict = LP_HTTP_RETRY;
    }
    leave(http, sent_at, *verdict == LP_HTTP_THROTTLED);
    return status;
}

static lp_status attempt(lp_http *http, lp_http_call *call, lp_http_verdict *verdict, lp_error *err)
{
    const lp_properties unsigned_headers = call->headers;
    const size_t unsigned_url_length = call->url.len;
    call->status = 0;
    call->reply.len = 0;
    call->reply_headers.count = 0;
    call->headers = (lp_properties){0};
    for (size_t i = 0; i < unsigned_headers.count; i++) {
        call->out_of_memory |= !LP_PUSH(&call->arena, &call->headers, unsigned_headers.items[i]);
    }
    lp_status status = sign(call, err);
    if (status == LP_OK) {
        status = exchange(http, call, verdict, err);
    }
    call->headers = unsigned_headers;
    call->url.len = unsigned_url_length;
    return status;
}

static bool is_cancelled(const lp_http *http, const lp_http_call *call)
{
    return !call->is_commit && http->context && atomic_load(&http->context->cancelled);
}

static bool may_retry(const lp_http *http, const lp_http_call *call)
{
    const bool is_patient = atomic_load(&http->was_reached) && !is_cancelled(http, call);
    return !(call->at_most_once && call->maybe_applied) &&
           call->attempt + 1 < http->options.attempts &&
           (is_patient || call->attempt + 1 < FEW_ATTEMPTS);
}

static void pause_before_retry(const lp_http *http, const lp_http_call *call, bool throttled)
{
    enum { SLICE_MS = 100 };
    int64_t ms = throttled ? FIRST_THROTTLED_PAUSE_MS : FIRST_PAUSE_MS;
    ms = LP_MIN(ms << LP_MIN(call->attempt, 16), LONGEST_PAUSE_MS);
    const char *retry_after = lp_http_reply_header(call, "retry-after");
    const long asked_s = retry_after ? strtol(retry_after, NULL, 10) : 0;
    /* Between half and all of it, so that requests that failed together do not return together. */
    ms = ms / 2 + (int64_t)(lp_random_u64() % (uint64_t)(ms / 2));
    ms += LP_MIN(LP_MAX(asked_s, 0), LONGEST_RETRY_AFTER_S) * 1000;
    for (; ms > 0 && !is_cancelled(http, call); ms -= SLICE_MS) {
        nanosleep(&(struct timespec){.tv_nsec = LP_MIN(ms, SLICE_MS) * 1000000}, NULL);
    }
}

lp_status lp_http_send(lp_http *http, lp_http_call *call, lp_error *err)
{
    const size_t sink_length = call->sink ? call->sink->len : 0;
    for (call->attempt = 0;; call->attempt++) {
        lp_http_verdict verdict = LP_HTTP_FINAL;
        const lp_status status = attempt(http, call, &verdict, err);
        if (verdict == LP_HTTP_FINAL) {
            return status;
        }
        if (!may_retry(http, call)) {
            return is_cancelled(http, call) ? lp_check_cancelled(http->context, err) : status;
        }
        if (call->sink) {
            call->sink->len = sink_length;
        }
        pause_before_retry(http, call, verdict == LP_HTTP_THROTTLED);
    }
}

void lp_http_set_header(lp_http_call *call, const char *name, const char *value)
{
    char *key = lp_arena_text(&call->arena, name);
    for (char *c = key; c && *c; c++) {
        *c = (char)lp_to_lower(*c);
    }
    call->out_of_memory |=
        !key || !value || !lp_properties_set(&call->headers, &call->arena, key, value);
}

void lp_http_format_header(lp_http_call *call, const char *name, const char *format, ...)
{
    char *value;
    va_list arguments;
    va_start(arguments, format);
    const bool is_formatted = vasprintf(&value, format, arguments) >= 0;
    va_end(arguments);
    lp_http_set_header(call, name, is_formatted ? value : NULL);
    if (is_formatted) {
        free(value);
    }
}

void lp_http_reset(lp_http_call *call)
{
    lp_buffer_release(&call->url);
    lp_buffer_release(&call->reply);
    *call = (lp_http_call){
        .arena = call->arena, .is_commit = call->is_commit, .maybe_applied = call->maybe_applied};
}

void lp_http_release(lp_http_call *call)
{
    lp_http_reset(call);
    lp_arena_release(&call->arena);
    *call = (lp_http_call){0};
}
