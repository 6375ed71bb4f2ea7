/*
 * serve.h: the server's life: it starts the service and the listener, and stops them in order.
 */
#pragma once

#include "ops/operation.h"
#include "server/http.h"

typedef struct {
    lp_http_settings http;

    /* Called once the server listens, unless NULL. */
    void (*announce)(void *argument, const char *url);
    void *argument;
} lp_serve_options;

enum { LP_URL_SIZE = sizeof "https://" + LP_SOCKET_ADDRESS_TEXT_SIZE };

/* Writes "http://127.0.0.1:7878", and returns `text`. */
const char *lp_serve_url(const lp_http_settings *settings, char text[LP_URL_SIZE]);

/* LP_REFUSED if tokens would cross a network in the clear. */
lp_status lp_serve_check_exposure(const lp_http_settings *settings, bool is_behind_proxy,
                                  lp_error *err);

/* Serves a confined session until its context is cancelled, which is no failure. */
lp_status lp_serve(const lp_session *session, lp_serve_options *options, lp_error *err);
