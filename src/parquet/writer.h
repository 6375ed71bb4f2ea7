/*
 * writer.h: writes a Parquet file, with statistics and a page index.
 *
 * Rows are given column by column, and held compressed until their row group is ended. Different
 * columns may be written from different threads at once; all else needs the writer alone.
 */
#pragma once

#include "codec/compress.h"
#include "model/properties.h"
#include "parquet/schema.h"
#include "parquet/vector.h"
#include "store/store.h"

typedef struct lp_pq_writer lp_pq_writer;

/* Zero stands for the default. */
typedef struct {
    lp_compression compression;
    int64_t page_size;
    int64_t page_rows;
    int64_t dictionary_size;
    int64_t bloom_size;
} lp_pq_write_options;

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

/* Writes the open row group, if it has rows. Every column must hold the same number. */
lp_status lp_pq_writer_end_row_group(lp_pq_writer *writer, lp_error *err);

/* Ends the row group and writes the footer, with `keys` unless NULL. The upload stays open. */
lp_status lp_pq_writer_finish(lp_pq_writer *writer, const lp_properties *keys, lp_error *err);

/* The bytes given to the upload so far. */
int64_t lp_pq_writer_written(const lp_pq_writer *writer);
