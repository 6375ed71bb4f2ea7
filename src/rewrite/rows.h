/*
 * rows.h: a few columns of a file, row by row. For keys, which are compared as wholes.
 */
#pragma once

#include "rewrite/source.h"

/*
 * `values` has an item for each leaf of the spec's schema, in the table's current type, with NULL
 * data for a null. It is valid for the call.
 */
typedef lp_status (*lp_row_visitor)(void *argument, int64_t position, const lp_cursor *values,
                                    lp_error *err);

typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_write_spec *spec; /* whose schema has no lists or maps */
    bool must_be_stored;       /* a column that the file lacks is an error */
} lp_row_reader;

/* Visits every row, whether deleted or not. */
lp_status lp_read_rows(const lp_row_reader *reader, const lp_data_file *entry, lp_row_visitor visit,
                       void *argument, lp_error *err);
