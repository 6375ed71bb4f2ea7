/*
 * history.h: an Iceberg table's past, and going back to it.
 */
#pragma once

#include "table/iceberg/state.h"

/* As in lp_table_ops. */
lp_status lp_ice_history(lp_table *base, const lp_history_options *options, lp_arena *arena,
                         lp_history *out, lp_error *err);
lp_status lp_ice_check_restore(lp_table *base, lp_table *target, lp_arena *arena,
                               lp_restore_outlook *out, lp_error *err);

/* Commits an LP_CHANGE_RESTORE. */
lp_status lp_ice_restore(lp_ice_table *table, const lp_change *change, lp_commit_result *out,
                         lp_error *err);

/* Sets the obstacle of each version that lacks a file, or whose manifests cannot be read. */
lp_status lp_ice_find_obstacles(lp_ice_table *table, lp_history *history, lp_arena *arena,
                                lp_error *err);
