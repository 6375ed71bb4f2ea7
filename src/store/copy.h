/*
 * copy.h: copying objects, by the cheapest way that their store has.
 */
#pragma once

#include "store/store.h"

/*
 * `to` must be absent. On local disk the two names may share one file, and the new one is durable
 * after lp_store_sync_folder.
 */
lp_status lp_store_copy(lp_store *store, const lp_object *from, const char *to, lp_error *err);

/* A durable copy that shares nothing with the original, and may be on another store. */
lp_status lp_store_duplicate(lp_store *store, const lp_object *from, const char *to, lp_error *err);

/* Removes what an interrupted copy to that location may have left beside it. */
lp_status lp_store_clear_copy(lp_store *store, const char *to, lp_error *err);

/* Whether a listed object has the bytes of another. LP_NOT_FOUND if either is absent. */
lp_status lp_store_is_copy(lp_store *store, const lp_object *listed, const char *original,
                           bool *out, lp_error *err);
