/*
 * sizes.h: the sizes that a table's files should have.
 */
#pragma once

#include "model/file.h"

typedef struct {
    int64_t target;
    int64_t min; /* a smaller file is worth merging */
    int64_t max; /* a larger one is split */
} lp_file_sizes;

#define LP_SIZES_UNSET ((lp_file_sizes){LP_UNKNOWN, LP_UNKNOWN, LP_UNKNOWN})

/* In both, the sizes that the user did not give are LP_UNKNOWN. */

/* LP_USAGE if given sizes contradict each other. */
lp_status lp_sizes_check(lp_file_sizes given, lp_error *err);

/* Fills in the others, which yield to those given. `table_target` is zero if the table has none. */
lp_file_sizes lp_sizes_complete(lp_file_sizes given, int64_t table_target);

/* How many files `bytes` of output make: the number nearest the target, with none too large. */
int64_t lp_sizes_file_count(const lp_file_sizes *sizes, double bytes);
