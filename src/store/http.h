/*
 * http.h: a blocking HTTP client that many threads share. It reuses connections, verifies TLS,
 * times out, retries, and admits fewer requests while the server throttles. It follows no redirect.
 * Its errors name a URL's origin alone: paths, queries and headers may hold secrets.
 */
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "model/properties.h"

typedef struct lp_http lp_http;
typedef struct lp_http_call lp_http_call;

/* Zero is the defaults. Texts are copied. */
typedef struct {
    int64_t connect_timeout_ms;
    int64_t silence_timeout_ms; /* how long a request may go without moving a byte */
    int64_t attempts;
    const char *ca_file;          /* in place of the system's certificates */
    const char *client_cert_file; /* PEM */
    const char *client_key_file;
    const char *client_cert_advice; /* what to check when TLS is reset; may be NULL */
    const char *proxy;              /* in place of the environment's; empty for none */
    const char *endpoint_setting;   /* what the user is told to check when nothing answers */
} lp_http_options;

/* Reads PREFIX.connect-timeout and .request-timeout (seconds), .max-attempts, .ca-file and
 * .proxy-uri, and leaves alone what is absent. The texts stay those of `settings`. */
lp_status lp_http_read_options(const lp_properties *settings, const char *prefix,
                               lp_http_options *options, lp_error *err);

typedef enum {
    LP_HTTP_FINAL,
    LP_HTTP_RETRY,
    LP_HTTP_THROTTLED, /* retry later, and send less meanwhile */
} lp_http_verdict;

/* One request and its reply. Zero is empty; running out of memory is reported when it is sent. */
struct lp_http_call {
    const char *method;
    lp_buffer url;         /* already percent-encoded */
    lp_properties headers; /* set by lp_http_set_header */
    lp_cursor body;
    lp_buffer *sink; /* if set, the body of a 2xx reply is appended here and not to `reply` */

    /* Runs before each attempt. What it adds to `url` and `headers` is undone for the next. */
    lp_status (*sign)(void *argument, lp_http_call *call, lp_error *err);

    /* Sees each reply, and may overrule `usual`: 429 and 503 are throttled, and 408, 500, 502
     * and 504 are retried. */
    lp_http_verdict (*judge)(void *argument, lp_http_call *call, lp_http_verdict usual);
    void *argument; /* of both hooks */

    bool at_most_once; /* not sent again once it may have taken effect */
    bool is_commit;    /* goes on when the operation is cancelled */

    int attempt; /* from zero */
    int status;  /* zero without a reply */
    lp_properties reply_headers;
    lp_buffer reply;

    /* An attempt was sent and got a 5xx or no whole reply: it took effect, or yet may, or not. */
    bool maybe_applied;

    lp_arena arena; /* for whatever should last as long as the call */
    bool out_of_memory;
};

/*
 * Once `context` (which may be NULL) is cancelled, requests that stall are dropped and few are
 * retried. Those that move go on, so that a commit can end and an operation can clean up.
 */
lp_status lp_http_open(lp_context *context, const lp_http_options *options, lp_http **out,
                       lp_error *err);
void lp_http_close(lp_http *http);

/* LP_OK means that the last attempt got a whole reply, of whatever `status`. */
lp_status lp_http_send(lp_http *http, lp_http_call *call, lp_error *err);

/* Adds or replaces. Names are kept in lower case. A value with a line break fails the send. */
void lp_http_set_header(lp_http_call *call, const char *name, const char *value);
void lp_http_format_header(lp_http_call *call, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* `name` is in lower case. NULL if absent. */
static inline const char *lp_http_reply_header(const lp_http_call *call, const char *name)
{
    return lp_properties_get(&call->reply_headers, name);
}

static inline bool lp_http_succeeded(const lp_http_call *call)
{
    return call->status / 100 == 2;
}

/* Whether the body's end was marked. One that ends with the connection may have been cut short. */
static inline bool lp_http_reply_is_framed(const lp_http_call *call)
{
    return lp_http_reply_header(call, "content-length") ||
           lp_http_reply_header(call, "transfer-encoding");
}

/* Empties the call for another request, but for its arena, `is_commit` and `maybe_applied`. */
void lp_http_reset(lp_http_call *call);

/* Frees everything and restores zero. */
void lp_http_release(lp_http_call *call);
