/*
 * bulk.h: many deletions in one multipart/mixed request, as Azure and GCS take them.
 */
#pragma once

#include "store/object.h"

/* Appends a request as far as its first line. The caller adds headers, and ends the request. */
void lp_bulk_begin_delete(lp_buffer *body, const char *content_id, const char *path);
void lp_bulk_end_request(lp_buffer *body);

/*
 * Sends the requests in `body`, and sets `removed` for those that are done or had no object. The
 * number in a request's Content-ID is its index. A batch that is refused is no failure.
 */
lp_status lp_bulk_send(lp_http *http, lp_http_call *call, lp_buffer *body, size_t count,
                       bool *removed, lp_error *err);

typedef lp_status (*lp_remove_one)(lp_object_store *store, lp_http_call *call,
                                   const lp_address *address, lp_error *err);

/*
 * Deletes singly whatever is not yet `removed`. That retries what a batch throttled, explains what
 * it refused, and serves the accounts and permissions that allow no batches.
 */
lp_status lp_bulk_remove_rest(lp_object_store *store, lp_http_call *call, lp_remove_one remove_one,
                              const lp_address *addresses, size_t count, bool *removed,
                              lp_error *err);
