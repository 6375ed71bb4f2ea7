/*
 * chunk.h: the finished pages of a column chunk, held in memory until its row group is written.
 *
 * Every page passes through here, so this is where two promises are kept:
 *
 * 1. No indexed page follows a plain one. The format allows it, but Spark's vectorised reader
 *    then returns wrong values without an error.
 * 2. Samples of the pages, decoded afresh from their final bytes, equal what was given for them.
 */
#pragma once

#include "parquet/footer_writer.h"
#include "parquet/page.h"
#include "parquet/page_index.h"

/* The fingerprint of a page's first entries, as they came from the input. Zero is no sample. */
typedef struct {
    size_t entries;
    uint64_t hash;
} lp_pq_sample;

typedef struct {
    bool indexed;
    lp_cursor lead; /* the compressed body is these bytes, if any, and then the next */
    lp_cursor body;
    size_t size; /* uncompressed */
    size_t rows;
    const lp_pq_stats *stats;
    lp_pq_sample sample;
} lp_pq_new_page;

/* "Plain" stands here for any page that is not indexed. Zero, with a leaf and a codec, is empty. */
typedef struct {
    const lp_pq_node *leaf;
    lp_codec codec;

    lp_pq_encoding encoding; /* of every page that is not indexed; set before the first of them */
    lp_buffer pages;         /* the dictionary's place, then the data pages */
    int32_t indexed_pages;
    int32_t plain_pages;
    int64_t rows;
    int64_t size;
    int64_t uncompressed_size;
    lp_pq_stats stats;
    lp_pq_page_index index;
} lp_pq_chunk_pages;

/* The sample to take for the next page, which starts with `vector`. Most pages get none. */
lp_pq_sample lp_pq_chunk_sample(const lp_pq_chunk_pages *chunk, const lp_pq_vector *vector,
                                bool indexed);

/* Both copy the body. */
lp_status lp_pq_chunk_add_page(lp_pq_chunk_pages *chunk, const lp_pq_new_page *page, lp_error *err);
lp_status lp_pq_chunk_add_dictionary(lp_pq_chunk_pages *chunk, lp_cursor body, size_t size,
                                     size_t entries, lp_error *err);

lp_status lp_pq_chunk_verify_samples(const lp_pq_chunk_pages *chunk, lp_error *err);

/* Appends an lp_cursor for each page, in the order of the file. */
void lp_pq_chunk_list_bytes(const lp_pq_chunk_pages *chunk, lp_buffer *cursors);

/* What the footer must say of the chunk, once it is written at `offset`. */
lp_status lp_pq_chunk_describe(const lp_pq_chunk_pages *chunk, int64_t offset, lp_arena *arena,
                               lp_pq_chunk_entry *out, lp_error *err);

/* Frees the pages, and leaves an empty chunk of the same column. */
void lp_pq_chunk_release(lp_pq_chunk_pages *chunk);
