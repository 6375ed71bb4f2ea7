/*
 * writer.h: writes a Parquet file, with statistics and a page index.
 *
 * Rows are given column by column, and held compressed until their row group is ended. Different
 * columns may be written from different threads at once; all else needs the writer alone.
 */
#pragma once

#include "parquet/column_writer.h"
#include "store/store.h"

typedef struct lp_pq_writer lp_pq_writer;

/*
 * The schema and the upload are borrowed. With a NULL upload the bytes are only counted. Columns
 * are closed on `pool`, which may be NULL.
 */
lp_status lp_pq_writer_create(const lp_pq_schema *schema, const lp_pq_write_options *options,
                              lp_upload *upload, lp_pool *pool, lp_pq_writer **out, lp_error *err);
void lp_pq_writer_destroy(lp_pq_writer *writer);

const lp_pq_schema *lp_pq_writer_schema(const lp_pq_writer *writer);

/* Appends entries to a leaf column. A row may go on in the next vector. */
lp_status lp_pq_writer_append(lp_pq_writer *writer, size_t leaf, const lp_pq_vector *vector,
                              lp_error *err);

/* About what the open row group will take in the file. */
int64_t lp_pq_writer_buffered(const lp_pq_writer *writer);

/* Makes that figure nearly exact, at the cost of compressing a page of each column. */
lp_status lp_pq_writer_measure(lp_pq_writer *writer, lp_error *err);

/* Writes the open row group, if it has rows. Every column must hold the same number. */
lp_status lp_pq_writer_end_row_group(lp_pq_writer *writer, lp_error *err);

/* Ends the row group and writes the footer, with `keys` unless NULL. The upload stays open. */
lp_status lp_pq_writer_finish(lp_pq_writer *writer, const lp_properties *keys, lp_error *err);

/* The bytes given to the upload so far. */
int64_t lp_pq_writer_written(const lp_pq_writer *writer);

/* The row groups written so far, and a column's state and totals over them. */
const lp_pq_group_entries *lp_pq_writer_row_groups(const lp_pq_writer *writer);
const lp_pq_column_writer *lp_pq_writer_column(const lp_pq_writer *writer, size_t leaf);
