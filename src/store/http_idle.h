/*
 * http_idle.h: the open connections that no request is using. All clients share them, so that a
 * thousand tables with credentials of their own need no more than one does. libcurl reuses a
 * connection only under the TLS and proxy settings that it was opened with.
 */
#pragma once

#include "store/http_transfer.h"

/* Each client joins and leaves. The last to leave closes the connections. */
void lp_http_idle_join(void);
void lp_http_idle_leave(void);

/* The connection to this URL's host that was used last, or a new one. NULL when out of memory. */
lp_http_connection *lp_http_idle_take(const char *url);

/* Takes NULL. */
void lp_http_idle_return(lp_http_connection *connection);
