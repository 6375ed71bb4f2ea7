/*
 * snapshot.h: one attempt to make a list of manifests the new head of main.
 */
#pragma once

#include "table/iceberg/manifest.h"
#include "table/stamp.h"

/* The requirements that the table is the same one, and that main has not moved. */
lp_json *lp_ice_require_head(const lp_ice_metadata *head, lp_arena *arena);

/* A positive id that the table does not have. */
int64_t lp_ice_new_snapshot_id(const lp_ice_metadata *metadata);

/*
 * Assigns `manifests` what they still lack (sequence numbers, row ids), writes their list and
 * commits the snapshot, with the stamp, on top of `head`. It fails as a catalog's commit does.
 */
lp_status lp_ice_snapshot_commit(lp_catalog *catalog, const lp_ice_metadata *head, int64_t id,
                                 lp_json *summary, lp_stamp stamp, lp_ice_manifests *manifests,
                                 lp_arena *arena, lp_error *err);

/* Makes a snapshot that `head` has already the head of main. It fails likewise. */
lp_status lp_ice_move_main(lp_catalog *catalog, const lp_ice_metadata *head, int64_t id,
                           lp_arena *arena, lp_error *err);
