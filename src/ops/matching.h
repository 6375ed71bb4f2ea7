/*
 * matching.h: narrowing a list of files by their column statistics, which lists do not keep.
 */
#pragma once

#include "table/table.h"

/* Keeps the files that may hold a row for which the predicate is true. NULL keeps them all. */
lp_status lp_keep_matching_files(lp_table *table, const char *predicate, lp_file_list *files,
                                 lp_error *err);
