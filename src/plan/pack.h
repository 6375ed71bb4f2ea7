/*
 * pack.h: cutting a partition's candidates into tasks.
 *
 * A task spreads its rows evenly over as many files as it needs, so one task for each partition
 * would do. Smaller ones fill more cores, lose less to a conflict and can be committed sooner. A
 * cut is therefore made wherever it costs nothing: after a whole number of output files.
 */
#pragma once

#include "plan/budget.h"
#include "plan/select.h"

typedef struct {
    lp_task task;
    const lp_selection *selection; /* that it was cut from; NULL if it spans partitions */
    int64_t expected_files;
    int64_t expected_bytes;
} lp_planned_task;

typedef LP_LIST(lp_planned_task) lp_planned_tasks;

/* Whether the packed files are enough for their cuts to depend on how much they shrink. */
bool lp_plan_needs_ratio(const lp_plan_rules *rules, const lp_selection *selection);

/*
 * Appends the selection's tasks, given the output bytes that each packed input byte makes. If there
 * is none, the selection's `skip_reason` says why.
 */
lp_status lp_plan_pack(const lp_plan_rules *rules, lp_selection *selection, double ratio,
                       lp_arena *arena, lp_planned_tasks *tasks, lp_error *err);

/* Sets the task's input bytes, and expects as many to come out. */
void lp_planned_task_measure(lp_planned_task *planned, const lp_file_sizes *sizes);

/* Shortens or drops the selection's tasks, from `first` on, to what the budget allows. */
void lp_plan_limit(const lp_plan_rules *rules, lp_selection *selection, lp_budget *budget,
                   lp_planned_tasks *tasks, size_t first);
