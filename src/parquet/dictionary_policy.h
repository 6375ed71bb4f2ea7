/*
 * dictionary_policy.h: when a chunk that is being written keeps its dictionary, and when it gives
 * it up. `next` is the vector about to be appended.
 */
#pragma once

#include "parquet/column_writer.h"

/* Fewer values than this say nothing about how often values repeat. */
enum { LP_PQ_FEWEST_FOR_VERDICT = 1000 };

/* The verdict on the chunk's first page, which is indexed, and may be its last. */
bool lp_pq_dictionary_pays(const lp_pq_column_writer *column, const lp_pq_vector *page, bool last);

/* A long dictionary of unique values needs no trial, and one would stop it from being reused. */
bool lp_pq_is_surely_unique(const lp_pq_column_writer *column, const lp_pq_vector *next);

/* Whether the dictionary has reached its limit; and whether it could not even hold `next`. */
bool lp_pq_dictionary_is_full(const lp_pq_column_writer *column, const lp_pq_vector *next);
bool lp_pq_dictionary_may_overflow(const lp_pq_column_writer *column, const lp_pq_vector *next);

/* Whether the chunk could take `size` more bytes of dictionary entries. */
bool lp_pq_dictionary_admits(const lp_pq_column_writer *column, size_t size);
