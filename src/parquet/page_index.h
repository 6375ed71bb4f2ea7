/*
 * page_index.h: the ColumnIndex and OffsetIndex of a chunk being written (PageIndex.md).
 */
#pragma once

#include "parquet/statistics.h"

/* Zero is empty. Running out of memory is sticky, and shows in what is encoded. */
typedef struct {
    size_t pages;
    lp_buffer extents;

    bool unbounded; /* a page with values has no bounds, so there can be no ColumnIndex */
    bool has_risen;
    bool has_fallen;
    bool has_previous;
    lp_pq_bounds previous;
    lp_pq_bounds current;

    /* The lists of the ColumnIndex, as Thrift items. */
    lp_buffer null_pages;
    lp_buffer lowers;
    lp_buffer uppers;
    lp_buffer null_counts;
} lp_pq_page_index;

/* `size` counts the page's header. */
void lp_pq_page_index_add(lp_pq_page_index *index, const lp_pq_node *leaf, const lp_pq_stats *stats,
                          size_t size, size_t rows);

/* Appends nothing if the chunk cannot have a ColumnIndex. */
void lp_pq_page_index_encode_bounds(const lp_pq_page_index *index, lp_buffer *out);

/* `offset` is where the first data page lies in the file. */
void lp_pq_page_index_encode_offsets(const lp_pq_page_index *index, int64_t offset, lp_buffer *out);

/* Frees the memory and restores zero. */
void lp_pq_page_index_release(lp_pq_page_index *index);
