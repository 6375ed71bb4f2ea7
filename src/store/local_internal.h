/*
 * local_internal.h: what the files of the local store share.
 */
#pragma once

#include "store/store.h"

lp_status lp_local_path(const char *location, const char **path, lp_error *err);

/* LP_IO, with "cannot ACTION LOCATION: " and what the errno `code` means. */
void lp_local_describe_error(const char *action, const char *location, int code, lp_error *err);
#define lp_local_fail(action, location, code, err) \
    (lp_local_describe_error((action), (location), (code), (err)), LP_IO)

/* The operations of local_write.c. */
lp_status lp_local_create(lp_store *store, const char *location, lp_cursor body, lp_error *err);
lp_status lp_local_replace(lp_store *store, const char *location, lp_cursor body, lp_error *err);
lp_status lp_local_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err);
