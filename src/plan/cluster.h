/*
 * cluster.h: keeping a partition in order while rewriting little of it.
 *
 * Ordered files lie in levels, as in an LSM tree, and the files of one level do not overlap. So a
 * point is in at most one file of each. New files are sorted into a level together with the files
 * that they overlap, in that level and in those above it. Nothing else is touched, and without new
 * files nothing is.
 */
#pragma once

#include "plan/arrange.h"

enum { LP_SORT_LEVELS = 1, LP_CLUSTERING_LEVELS = 3 };

/*
 * Appends at most one task, or else sets the selection's `skip_reason`. If the budget is too small
 * for the whole work, it plans a step towards it, and may use more levels meanwhile.
 */
lp_status lp_plan_cluster(const lp_arranger *arranger, int levels, lp_selection *selection,
                          lp_error *err);
