/*
 * column_writer.h: turns one column's vectors into pages, by the cheapest step that is valid.
 *
 *   the vector is              and                             so we
 *   a whole stored page        it is not tiny, nor the first   copy its compressed bytes
 *   indexed                    the chunk has a dictionary      translate its indices
 *   a dictionary in row order  the chunk is plain              put levels before the stored page
 *   anything else                                              gather values, and compress
 *
 * A chunk starts with a dictionary on trial. Its first page decides whether that pays; later it
 * is given up for the rest of the chunk if it outgrows its limit. Pages without it take the
 * encoding that the input had at that point, which is PLAIN unless its writer chose another.
 */
#pragma once

#include "model/task.h"
#include "parquet/bloom.h"
#include "parquet/chunk.h"
#include "parquet/dictionary.h"
#include "parquet/effort.h"

/* Zero stands for the default. */
typedef struct {
    lp_compression compression;
    int64_t page_size;
    int64_t page_rows;
    int64_t dictionary_size;
    int64_t bloom_size;
    const char *writer_prefix; /* goes before our name in the footer, for readers that go by it */
} lp_pq_write_options;

typedef enum { LP_PQ_ON_TRIAL, LP_PQ_INDEXING, LP_PQ_WRITING_PLAIN } lp_pq_column_mode;

/* The entries that wait for their page to fill. */
typedef struct {
    size_t entries;
    size_t rows;
    size_t present;
    lp_buffer repetition;
    lp_buffer definition;
    lp_buffer indices;
    lp_pq_value_buffer values;
    lp_pq_sample sample;
} lp_pq_open_page;

typedef struct {
    const lp_pq_node *leaf;
    const lp_pq_write_options *options; /* with the defaults filled in */
    lp_pq_allowance *allowance;

    /* The chunk being written. */
    lp_pq_column_mode mode;
    lp_pq_open_page open;
    lp_pq_stats page_stats; /* of the last page; kept for its memory */
    lp_pq_chunk_pages chunk;
    lp_pq_dictionary dictionary;
    lp_pq_bloom bloom;
    size_t indexed_values;
    bool input_repeats; /* an input's own dictionary paid well */

    /* What earlier pages and chunks taught. */
    bool trial_failed;
    double page_ratio; /* compressed over plain size */
    double dictionary_ratio;
    lp_pq_effort plain_effort;
    lp_pq_effort indexed_effort;

    /* The whole file. */
    lp_pq_stats stats;
    int64_t size;
    lp_page_counts moved;
    bool reused_half_a_row; /* why appending failed: a reused page's last row went on */
} lp_pq_column_writer;

void lp_pq_column_init(lp_pq_column_writer *column, const lp_pq_node *leaf,
                       const lp_pq_write_options *options, lp_pq_allowance *allowance);
lp_status lp_pq_column_append(lp_pq_column_writer *column, const lp_pq_vector *vector,
                              lp_error *err);

/* About what the chunk will take. Measuring compresses what is open, to correct the estimate. */
int64_t lp_pq_column_estimate(const lp_pq_column_writer *column);
lp_status lp_pq_column_measure(lp_pq_column_writer *column, lp_error *err);

/* Completes and verifies `column->chunk`. */
lp_status lp_pq_column_close_chunk(lp_pq_column_writer *column, lp_error *err);

/* Describes the closed chunk, which was written at `offset`, and starts the next. */
lp_status lp_pq_column_next_chunk(lp_pq_column_writer *column, int64_t offset, lp_arena *arena,
                                  lp_pq_chunk_entry *out, lp_error *err);

void lp_pq_column_release(lp_pq_column_writer *column);
