/*
 * range_cut.h: cutting the rows of a sort into ranges of keys, which can then be sorted apart.
 */
#pragma once

#include "rewrite/rewrite.h"

typedef LP_LIST(const lp_key_limits *) lp_key_ranges;

/*
 * Gives at most `wanted` ranges of about equal size, from a sample of the task's keys. Whatever the
 * sample misses, every possible row lies in exactly one. A curve's ranges are boxes, made by
 * halving on each key in turn, which is how the curve itself would start.
 */
lp_status lp_key_ranges_cut(const lp_rewriter *rewriter, const lp_task *task, size_t wanted,
                            lp_arena *arena, lp_key_ranges *out, lp_error *err);
