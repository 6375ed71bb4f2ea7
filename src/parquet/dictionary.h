/*
 * dictionary.h: the dictionary of a chunk being written. Values are equal when their bytes are,
 * so -0 and +0, and NaNs with different payloads, stay distinct.
 */
#pragma once

#include "parquet/vector.h"

/* A slot holds an index in 24 bits. */
enum { LP_PQ_DICTIONARY_CAPACITY = (1 << 24) - 2 };

/* Zero, once cleared with a width, is empty. */
typedef struct {
    lp_pq_value_buffer values;
    lp_buffer buckets; /* a hash table of the values' indices */

    /* The dictionary of the vectors last translated, and where its entries are in ours. */
    uint64_t source_id;
    lp_buffer translation;
    size_t translated; /* all entries below this are known */
    size_t unchanged;  /* all entries below this keep their index */
} lp_pq_dictionary;

void lp_pq_dictionary_clear(lp_pq_dictionary *dictionary, size_t width);

/*
 * Gives the index of each of the vector's values, adding those that are new. An indexed vector
 * costs one hash for each distinct value and none for each row. `*unchanged` tells whether the
 * result equals the vector's own indices. There must be room for `vector->present` more entries.
 */
lp_status lp_pq_dictionary_index(lp_pq_dictionary *dictionary, const lp_pq_vector *vector,
                                 uint32_t *out, bool *unchanged, lp_error *err);

void lp_pq_dictionary_release(lp_pq_dictionary *dictionary);
