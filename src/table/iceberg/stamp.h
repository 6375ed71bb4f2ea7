/*
 * stamp.h: stamps as table properties.
 *
 * A catalog cannot be asked to assert a property. But a stamp is only ever set together with a new
 * snapshot of main, so asserting that main has not moved asserts the stamp too.
 */
#pragma once

#include "table/iceberg/state.h"

/* As in lp_table_ops. */
lp_status lp_ice_read_stamp(lp_table *base, const char *name, int64_t *out, lp_error *err);

/* LP_CONFLICT if the head rules out a change planned on `opened`, by its stamps or its schema. */
lp_status lp_ice_check_stamps(const lp_change *change, const lp_ice_metadata *opened,
                              const lp_ice_metadata *head, lp_error *err);

/* Adds the update that sets it, unless it has no name. */
void lp_ice_push_stamp(lp_stamp stamp, lp_json *updates, lp_arena *arena);
