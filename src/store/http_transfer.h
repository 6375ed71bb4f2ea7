/*
 * http_transfer.h: one attempt at a call, on a connection that libcurl keeps open.
 */
#pragma once

#include "store/http.h"

typedef struct lp_http_connection {
    void *curl;
    uint64_t host; /* a hash of its name and port */
    struct lp_http_connection *next_idle;
} lp_http_connection;

typedef struct {
    bool was_sent;    /* at least in part */
    bool is_hopeless; /* it would fail in the same way again */
} lp_http_failure;

/* NULL when out of memory. */
lp_http_connection *lp_http_connection_open(void);
void lp_http_connection_close(lp_http_connection *connection);

/* Fills the call's reply. LP_IO without a whole one, and then the sink is as it was. */
lp_status lp_http_transfer(lp_http_connection *connection, const lp_http_options *options,
                           lp_context *context, lp_http_call *call, lp_http_failure *failure,
                           lp_error *err);
