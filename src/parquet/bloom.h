/*
 * bloom.h: a chunk's split-block Bloom filter (BloomFilter.md). It is filled at its largest size,
 * and folded down once the number of values is known.
 */
#pragma once

#include "parquet/vector.h"

/* Zero is a filter that was not asked for. */
typedef struct {
    lp_buffer blocks;
    size_t values;
} lp_pq_bloom;

lp_status lp_pq_bloom_start(lp_pq_bloom *bloom, size_t largest_size, lp_error *err);
void lp_pq_bloom_add(lp_pq_bloom *bloom, const lp_pq_vector *vector);

/* Appends the header and the bits, at the smallest size that keeps the false-positive rate. */
void lp_pq_bloom_finish(lp_pq_bloom *bloom, double rate, lp_buffer *out);
