/*
 * first_snapshot.h: files given to a table that no reader can see yet.
 */
#pragma once

#include "catalog/catalog.h"
#include "table/table.h"

/* The metadata lives in `arena`. */
typedef struct {
    lp_catalog catalog; /* of this one table, in memory */
    lp_json *metadata;
    lp_arena *arena;
} lp_ice_draft;

lp_ice_draft lp_ice_draft_of(lp_context *context, lp_store *store, lp_json *metadata,
                             lp_arena *arena);

/* Writes manifests for the files, and gives the draft's metadata their snapshot. */
lp_status lp_ice_draft_add(lp_ice_draft *draft, const lp_file_list *files, lp_error *err);

/* Deletes those manifests, for a draft that will never be published. */
void lp_ice_draft_discard(lp_ice_draft *draft);
