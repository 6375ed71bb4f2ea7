/*
 * repack.h: writing the manifests of an edit, full and in order of partition.
 *
 * Removed files are recorded in manifests of their own. Readers skip those by their counts, and the
 * next commit leaves them out, so the live manifests never need cleaning of them.
 */
#pragma once

#include "table/iceberg/edit.h"

/* The manifests written for one new snapshot. Set the first three members, and zero the rest. */
typedef struct {
    lp_context *context;
    lp_store *store;
    int64_t snapshot_id;

    lp_arena arena;
    lp_ice_manifests manifests; /* their sequence numbers and row ids are left to the commit */
} lp_ice_repack;

/* After a failure, `manifests` still names all that may have been written. */
lp_status lp_ice_repack_write(lp_ice_repack *repack, const lp_ice_metadata *head,
                              const lp_ice_edit *edit, lp_error *err);

/* Deletes the manifests, which no commit may have referenced, and forgets them. */
void lp_ice_repack_discard(lp_ice_repack *repack);
