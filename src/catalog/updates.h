/*
 * updates.h: what a REST server does with a change, for the catalogs that only keep a pointer.
 * It edits the JSON tree, so keys that we do not know survive.
 */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    lp_json *metadata;
    lp_texts obsolete; /* old metadata files that the table wants deleted after the commit */
} lp_next_metadata;

/*
 * Checks the change's requirements, and builds the metadata that follows `base`, which is left as
 * it is. LP_CONFLICT if a requirement fails, or an update was made for an earlier state.
 */
lp_status lp_updates_apply(const lp_catalog_table *base, const lp_catalog_change *change,
                           lp_arena *arena, lp_next_metadata *out, lp_error *err);

/*
 * A member that holds a snapshot id: -1 if it is absent, and INT64_MIN if it is no id. Some writers
 * draw ids as unsigned numbers; those above INT64_MAX come out negative, as they do in Avro.
 */
int64_t lp_updates_snapshot_id(const lp_json *object, const char *key);

/* The snapshot that a branch or tag names, or -1. Old tables know `main` by another key. */
int64_t lp_updates_ref_snapshot(const lp_json *metadata, const char *ref);
