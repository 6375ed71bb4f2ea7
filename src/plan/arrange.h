/*
 * arrange.h: what the planners of sorting, clustering and dynamic partitioning share.
 *
 * They work on a selection that was made with `all` set, from files whose `columns` are those of
 * the order's keys.
 */
#pragma once

#include "plan/pack.h"

typedef struct {
    const lp_plan_rules *rules;
    const lp_order *order;
    uint32_t fingerprint;
    lp_arena *arena;
    lp_planned_tasks *tasks;
    lp_budget *budget;
} lp_arranger;

typedef LP_LIST(lp_candidate) lp_candidates;

/*
 * The selection's candidates, in one list in which oversized files count as needing a purge. Those
 * that a rewrite would leave as they are, and so offer again for ever, move to its `kept`.
 */
lp_status lp_arranger_candidates(const lp_arranger *arranger, lp_selection *selection,
                                 bool respects_claims, lp_candidates *out, lp_error *err);

/*
 * Appends a task that puts `inputs` in order, and marks its outputs with `level` unless that is
 * LP_UNMARKED. `*out` is valid until the next task is added. The selection may be NULL.
 */
lp_status lp_arranger_add_task(const lp_arranger *arranger, const lp_selection *selection,
                               lp_file_list inputs, int level, lp_task **out, lp_error *err);

/* Whether the table records that the file is in that order, or in one that only has more keys. */
bool lp_file_is_recorded_in(const lp_data_file *file, const lp_order *order);

/* Sets the task's order, and lists the inputs that need only be merged. */
lp_status lp_task_set_order(lp_task *task, const lp_order *order, uint32_t fingerprint,
                            lp_arena *arena, lp_error *err);

static inline double lp_file_bytes(const lp_data_file *file)
{
    return (double)LP_MAX(file->size, 0);
}
