/*
 * page_encoder.h: the body of a version 1 data page, before compression.
 */
#pragma once

#include "parquet/schema.h"
#include "parquet/vector.h"

typedef struct {
    lp_cursor bytes; /* padded */
    size_t values_start;
    size_t value_width; /* zero unless the values are PLAIN, and of one width */
} lp_pq_encoded_page;

/* The bits of each index into a dictionary of that many entries. */
int lp_pq_index_width(size_t dictionary_entries);

/* Appends what comes before a page's values. */
void lp_pq_encode_page_levels(const lp_pq_node *leaf, const lp_pq_vector *page, lp_buffer *out);

/* Fills `out`, and describes it. `encoding` is for a page that is not indexed. */
lp_pq_encoded_page lp_pq_encode_page(const lp_pq_node *leaf, lp_pq_encoding encoding,
                                     const lp_pq_vector *page, lp_buffer *out);
