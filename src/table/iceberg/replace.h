/*
 * replace.h: fitting a compaction onto the head of main.
 */
#pragma once

#include "table/iceberg/edit.h"
#include "table/iceberg/state.h"

/*
 * Edits the head's `contents` so that the outputs stand for the inputs, and drops the deletes that
 * then apply to nothing. Marks each replacement that can no longer be committed, and leaves it out.
 * LP_CONFLICT if that leaves none.
 */
lp_status lp_ice_edit_replace(lp_ice_edit *edit, lp_ice_table *table, const lp_ice_metadata *head,
                              const lp_ice_contents *contents, lp_change *change, lp_error *err);
