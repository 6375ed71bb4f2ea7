/*
 * manifest_reader.h: the entries of a manifest, one at a time.
 */
#pragma once

#include "table/iceberg/manifest.h"

/* `entry` and all that it points at are valid for the call. */
typedef lp_status (*lp_ice_entry_visitor)(void *argument, const lp_ice_entry *entry, lp_error *err);

/*
 * Visits every entry, deleted ones too, with what it inherits from `manifest` filled in.
 * Fields are found by id, so any writer's layout will do. Errors name the manifest.
 */
lp_status lp_ice_manifest_decode(lp_cursor bytes, const lp_ice_manifest *manifest,
                                 const lp_partition_spec *spec, lp_ice_entry_visitor visit,
                                 void *argument, lp_error *err);

/* The same, from the store. `*length`, unless NULL, is told the manifest's real size. */
lp_status lp_ice_manifest_read(lp_store *store, const lp_ice_manifest *manifest,
                               const lp_partition_spec *spec, lp_ice_entry_visitor visit,
                               void *argument, int64_t *length, lp_error *err);
