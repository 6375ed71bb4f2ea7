/*
 * sample.h: a table of made-up shop events, partitioned by day.
 */
#pragma once

#include "table/table.h"

/* Files to append. They are spread evenly over the commits, and over the days. */
typedef struct {
    size_t files;
    size_t commits;
    size_t rows_per_file;
    int64_t first_day; /* since 1970 */
    size_t days;
    int64_t first_event; /* the first row's id */
} lp_sample_load;

lp_status lp_sample_create(lp_context *context, lp_store *store, const char *format,
                           const char *location, lp_table **out, lp_error *err);

lp_status lp_sample_append(lp_table *table, const lp_sample_load *load, lp_error *err);
