/*
 * http.h: HTTP/1.1, over libmicrohttpd. Each connection has a thread, so a handler may wait.
 */
#pragma once

#include "base/buffer.h"
#include "model/properties.h"
#include "server/socket_address.h"

enum { LP_LARGEST_BODY = 1024 * 1024, LP_USUAL_CLIENT_TIMEOUT_MS = 30 * 1000 };

/* One request and its reply. */
typedef struct {
    lp_arena arena;
    const char *method;
    const char *path;    /* still percent-encoded, as the query is */
    lp_properties query; /* in order, and with any repeats */
    const char *authorization;
    const char *prefer;
    char client[LP_SOCKET_ADDRESS_TEXT_SIZE];
    lp_buffer body;
    bool is_too_large; /* the body is, and was dropped */

    struct {
        unsigned status; /* zero until there is a reply */
        lp_properties headers;
        lp_buffer body;
    } reply;

    void *state; /* the handler's */
} lp_exchange;

typedef struct lp_http_handler lp_http_handler;
struct lp_http_handler {
    /* Sees the headers. If it replies, the body is never stored. */
    void (*admit)(lp_http_handler *handler, lp_exchange *exchange);

    /* Sees the whole request, and must leave a reply. */
    void (*answer)(lp_http_handler *handler, lp_exchange *exchange);
};

typedef struct {
    lp_socket_address address;
    const char *certificate; /* PEM text, with `key`; NULL for plain HTTP */
    const char *key;
    int64_t timeout_ms; /* for a client to send a request, and to take any part of a reply */
} lp_http_settings;

typedef struct lp_http_server lp_http_server;

/* Starts serving, and puts the port that it got in the settings. Both arguments are borrowed. */
lp_status lp_http_server_start(lp_http_settings *settings, lp_http_handler *handler,
                               lp_http_server **out, lp_error *err);

/* Hangs up on slow clients. Call it a few times a second. */
void lp_http_server_tick(lp_http_server *server);

/* Requests that have begun and whose replies are not yet sent. */
size_t lp_http_server_open_requests(lp_http_server *server);

/* Closes every connection, waits for the handlers, and frees the server. */
void lp_http_server_stop(lp_http_server *server);
