/*
 * overlap.h: drains and swaps whose folders overlap keep out of each other's way.
 *
 * Each first makes itself known, by a receipt or by a pending entry, and then looks for the others:
 * in its folder, below it and around it. So of any two, at least one sees the other.
 */
#pragma once

#include "store/store.h"

/* For a swap in the folder at a resolved `root`. LP_CONFLICT if a receipt is open. */
lp_status lp_overlap_check_swap(lp_store *store, const char *root, lp_error *err);

/* For a drain of it. LP_CONFLICT if a swap is pending, or a receipt of another folder is open. */
lp_status lp_overlap_check_drain(lp_store *store, const char *root, lp_error *err);
