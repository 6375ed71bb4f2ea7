/*
 * bulk.h: many deletions in one multipart/mixed request, as Azure and GCS take them.
 */
#pragma once

#include "store/object.h"

/* No request in a batch has a body, and its paths are encoded, so a fixed boundary is safe. */
#define LP_BULK_BOUNDARY "batch_lakepack"
#define LP_BULK_TYPE "multipart/mixed; boundary=" LP_BULK_BOUNDARY

/* Appends a request as far as its first line. The caller adds headers, and ends the request. */
void lp_bulk_begin_delete(lp_buffer *body, const char *content_id, const char *path);
void lp_bulk_end_request(lp_buffer *body);
void lp_bulk_end(lp_buffer *body);

/* Sets `removed` for the requests that a reply, of any status, tells are done or had no object.
 * The number in a request's Content-ID is its index. */
void lp_bulk_read_reply(lp_http_call *call, size_t count, bool *removed);

typedef lp_status (*lp_remove_one)(lp_object_store *store, lp_http_call *call,
                                   const lp_address *address, lp_error *err);

/*
 * Deletes singly whatever is not yet `removed`. That retries what a batch throttled, explains what
 * it refused, and serves the accounts and permissions that allow no batches.
 */
lp_status lp_bulk_remove_rest(lp_object_store *store, lp_http_call *call, lp_remove_one remove_one,
                              const lp_address *addresses, size_t count, bool *removed,
                              lp_error *err);
