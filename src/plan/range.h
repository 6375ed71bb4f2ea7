/*
 * range.h: the values of one column that some files may hold, going by their statistics.
 */
#pragma once

#include "model/file.h"

/* Zero is empty. */
typedef struct {
    bool has_values;
    bool has_nulls;
    const lp_value *lower; /* borrowed; NULL if it has no bound on that side */
    const lp_value *upper;
} lp_range;

/* From `file->columns[key]`. What they do not rule out is taken to be there. */
lp_range lp_range_of(const lp_data_file *file, size_t key);

void lp_range_widen(lp_range *range, lp_range other);

/* Whether it holds one value, nulls aside. */
bool lp_range_is_point(lp_range range);

/* Whether both may hold one and the same value, or null. */
bool lp_ranges_touch(lp_range a, lp_range b);

/* The same, but neighbours that share only an end, as sorted files do, do not count. */
bool lp_ranges_overlap(lp_range a, lp_range b);

/* By lower bound, with those that have none first. */
int lp_range_compare(lp_range a, lp_range b);
