/*
 * manifest_list.h: the manifests of a snapshot.
 */
#pragma once

#include "table/iceberg/manifest.h"

/* What a manifest's files have for one partition field. */
typedef struct {
    bool contains_null;
    int contains_nan; /* a boolean, or LP_ICE_NONE */
    bool has_lower;
    bool has_upper;
    lp_cursor lower;
    lp_cursor upper;
} lp_ice_field_summary;

/* Appends one item of lp_ice_manifest.summaries; an Avro zero ends them. */
void lp_ice_field_summary_encode(const lp_ice_field_summary *summary, lp_buffer *out);

/* Adds the manifests in the list's order; for an early snapshot, those that it names itself. */
lp_status lp_ice_manifest_list_read(lp_store *store, const lp_ice_snapshot *snapshot,
                                    lp_arena *arena, lp_ice_manifests *out, lp_error *err);

/* Writes the list of a new snapshot. The manifests' counts and numbers must all be assigned. */
lp_status lp_ice_manifest_list_write(lp_store *store, int format_version,
                                     const lp_ice_snapshot *snapshot, int64_t first_row_id,
                                     const lp_ice_manifests *manifests, lp_error *err);
