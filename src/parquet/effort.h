/*
 * effort.h: how hard to compress a column's pages.
 *
 * Bit-packed indices and most numbers gain little from a search for matches, which is most of
 * what compressing costs. Now and then a page is compressed in every way, and the following ones
 * take the cheapest way that came close. What that wastes is drawn from an allowance that the
 * file's columns share, so a file is only a few percent larger for it. A sample of each page shows
 * if the data has begun to repeat itself, and that page is then tried anew.
 */
#pragma once

#include <stdatomic.h>

#include "parquet/page_encoder.h"

/* The bytes that may still be wasted. Zero is none. */
typedef struct {
    atomic_int_least64_t bytes;
} lp_pq_allowance;

/* Each finished page adds a share of its size. */
void lp_pq_allowance_earn(lp_pq_allowance *allowance, size_t page_size);

/* What the last probe of one kind of page found. Zero is no probe yet. */
typedef struct {
    unsigned way;
    double waste;       /* bytes lost for each byte of input */
    size_t sample_size; /* compressed */
    unsigned pages_until_probe;
} lp_pq_effort;

/* Appends to `out`. A level that the user chose is always applied in full. */
lp_status lp_pq_compress_page(lp_pq_effort *state, lp_pq_allowance *allowance, lp_compression how,
                              const lp_pq_encoded_page *page, lp_buffer *out, lp_error *err);
