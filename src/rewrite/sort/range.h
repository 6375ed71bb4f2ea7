/*
 * range.h: narrowing a task to its range of keys. Only the key columns are read for it, and the
 * rows outside then count as deleted, so that nothing after this step knows of ranges.
 */
#pragma once

#include "rewrite/rewrite.h"

/*
 * Gives a task without a range, over copies of those inputs that have rows in it. Sets the result's
 * `live`, `taken` and `rows_deleted`.
 */
lp_status lp_range_narrow(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                          lp_task *out, lp_task_result *result, lp_error *err);
