/*
 * sample.h: a table of made-up shop events, in the many small files that a streaming job leaves.
 */
#pragma once

#include "table/table.h"

/* Creates the table, and appends `file_count` files to it over several commits. */
lp_status lp_sample_create(lp_context *context, lp_store *store, const char *format,
                           const char *location, size_t file_count, lp_error *err);
