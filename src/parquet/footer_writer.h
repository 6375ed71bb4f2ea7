/*
 * footer_writer.h: all that follows a file's last row group.
 */
#pragma once

#include "codec/compress.h"
#include "model/properties.h"
#include "parquet/page.h"
#include "parquet/schema.h"

/* What a chunk keeps outside its row group, in the order of the file. */
typedef enum {
    LP_PQ_BLOOM_FILTER,
    LP_PQ_COLUMN_INDEX,
    LP_PQ_OFFSET_INDEX,
    LP_PQ_ANNEX_COUNT,
} lp_pq_annex_kind;

typedef struct {
    lp_cursor bytes; /* empty if the chunk has none */
    int64_t offset;  /* set when the footer is encoded */
} lp_pq_annex;

typedef struct {
    lp_codec codec;
    int64_t offset;
    int64_t data_offset; /* past the dictionary page */
    int64_t size;
    int64_t uncompressed_size;
    int32_t indexed_pages;
    int32_t plain_pages;
    int64_t dictionary_values;
    lp_pq_encoding encoding; /* of the plain pages */

    int64_t entries;
    int64_t nulls;
    int64_t nans;
    bool has_bounds;
    bool lower_exact;
    bool upper_exact;
    lp_cursor lower;
    lp_cursor upper;

    lp_pq_annex annexes[LP_PQ_ANNEX_COUNT];
} lp_pq_chunk_entry;

typedef struct {
    int64_t rows;
    int64_t offset;
    lp_pq_chunk_entry *chunks; /* one for each leaf */
} lp_pq_group_entry;

typedef LP_LIST(lp_pq_group_entry) lp_pq_group_entries;

/* Appends the annexes, the footer and the closing magic, for a file of `offset` bytes so far. */
void lp_pq_footer_encode(const lp_pq_schema *schema, const lp_pq_group_entries *groups,
                         const lp_properties *keys, const char *writer_prefix, int64_t offset,
                         lp_buffer *out);
