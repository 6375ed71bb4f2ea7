/*
 * column.h: reads one column of a source's live rows, as the table has it now.
 *
 * Each page takes only the steps that it needs, in this order: filling in a column that the file
 * lacks, or translating levels and values; inheriting row lineage; dropping deleted rows.
 * A page that needs none arrives with its stored bytes, which the writer may then reuse.
 */
#pragma once

#include "parquet/reader.h"
#include "rewrite/source.h"

/* The vector has entries, and is valid for the call. A row may go on in the next one. */
typedef lp_status (*lp_vector_visitor)(void *argument, const lp_pq_vector *vector, lp_error *err);

/* Room for one step's result. */
typedef struct {
    lp_buffer repetition;
    lp_buffer definition;
    lp_buffer indices;
    lp_pq_value_buffer values;
} lp_vector_space;

/* Zero is ready to start. */
typedef struct {
    const lp_write_spec *spec;
    const lp_source *source;
    const lp_column_binding *column;
    lp_pq_reader *pages;
    int64_t position; /* of the next row in the file */
    bool has_deletes; /* in this row group */

    /* The one value of a column that the file lacks; or the converted form of a dictionary. */
    lp_pq_values dictionary;
    uint64_t dictionary_id;
    uint64_t converted_from;
    lp_pq_value_buffer dictionary_space;

    lp_vector_space translated;
    lp_vector_space inherited;
    lp_vector_space filtered;

    int64_t converted_pages; /* over all that it has read */
} lp_column_reader;

/* `first_row` is the row group's position in the file. The source is borrowed while it is read. */
lp_status lp_column_start(lp_column_reader *reader, const lp_write_spec *spec,
                          const lp_source *source, size_t row_group, int64_t first_row, size_t leaf,
                          lp_error *err);

/* Reads the next `rows` rows, deleted ones included, and visits those that live. */
lp_status lp_column_read(lp_column_reader *reader, int64_t rows, lp_vector_visitor visit,
                         void *argument, lp_error *err);

/* Frees the memory and restores zero. */
void lp_column_release(lp_column_reader *reader);
