/*
 * history.h: a Delta table's past, and going back to it.
 */
#pragma once

#include "table/delta/table.h"

/* As in lp_table_ops. */
lp_status lp_delta_history(lp_table *base, const lp_history_options *options, lp_arena *arena,
                           lp_history *out, lp_error *err);
lp_status lp_delta_check_restore(lp_table *base, lp_table *target, lp_arena *arena,
                                 lp_restore_outlook *out, lp_error *err);

/* Commits an LP_CHANGE_RESTORE. */
lp_status lp_delta_restore(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                           lp_error *err);

/* The values of the actions that define a table. */
typedef struct {
    lp_json *protocol;
    lp_json *metadata;
} lp_delta_definition;

/*
 * What the table's definition becomes when a version with the definition `past` is restored.
 * LP_REFUSED says why none can be.
 */
lp_status lp_delta_definition_restore(const lp_delta_table *table, lp_delta_definition past,
                                      lp_arena *arena, lp_delta_definition *out, lp_error *err);
