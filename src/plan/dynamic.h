/*
 * dynamic.h: dynamic partitioning. Within a partition, a value with the minimum file size gets
 * files of its own, and keeps them until it has less than half of that. The other values share
 * sorted files.
 *
 * Planning takes two steps, between which the caller counts the values in the chosen files.
 */
#pragma once

#include "model/write_spec.h"
#include "plan/arrange.h"
#include "rewrite/sort/census.h"

/* Release it after a failure too. */
typedef struct {
    lp_file_list inputs; /* none if there is nothing to do; the selection then says why */
    lp_map standing;     /* what is known of each value with files of its own, by its folder */
} lp_dynamic_plan;

lp_status lp_plan_dynamic_inputs(const lp_arranger *arranger, lp_selection *selection,
                                 lp_dynamic_plan *out, lp_error *err);

/* Appends the task. `counts` are those of the plan's inputs, and must outlive it. */
lp_status lp_plan_dynamic_task(const lp_arranger *arranger, const lp_selection *selection,
                               const lp_dynamic_plan *plan, const lp_write_spec *spec,
                               const lp_value_counts *counts, lp_error *err);

void lp_dynamic_plan_release(lp_dynamic_plan *plan);
