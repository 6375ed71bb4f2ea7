/*
 * tidy.h: which manifests are worth rewriting. Plain decisions; nothing here does I/O.
 */
#pragma once

#include "table/iceberg/edit.h"

lp_status lp_ice_manifest_target_size(const lp_ice_metadata *metadata, int64_t *out, lp_error *err);

/*
 * Makes the edit also rewrite the manifests that would be too many, too large or too mixed in their
 * partitions, in each group where they total at most `budget` bytes. What such a rewrite leaves is
 * not chosen again.
 */
lp_status lp_ice_edit_tidy(lp_ice_edit *edit, int64_t target_size, int64_t budget, lp_error *err);
