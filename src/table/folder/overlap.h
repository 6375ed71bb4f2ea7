/*
 * overlap.h: drains and swaps whose folders overlap keep out of each other's way.
 *
 * Each first makes itself known, by a receipt or by a pending entry, and then looks for the others:
 * in its folder, below it and around it. So of any two, at least one sees the other.
 */
#pragma once

#include "store/store.h"

/* Who looks, and so which mark at the root is its own. */
typedef enum { LP_LOOKER_SWAP, LP_LOOKER_DRAIN, LP_LOOKER_READER } lp_looker;

/* LP_CONFLICT if another's swap is pending or receipt open. `root` is resolved. */
lp_status lp_overlap_check(lp_store *store, const char *root, lp_looker looker, lp_error *err);

/* For one that takes the folder's files for its rows, and keeps them. The same, as LP_REFUSED. */
lp_status lp_overlap_check_at_rest(lp_store *store, const char *root, lp_error *err);
