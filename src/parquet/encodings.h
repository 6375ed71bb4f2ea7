/*
 * encodings.h: decoding the values of a page that does not use a dictionary (Encodings.md).
 */
#pragma once

#include "parquet/page.h"
#include "parquet/schema.h"
#include "parquet/vector.h"

/* Memory that decoding reuses. Zero is empty. */
typedef struct {
    lp_pq_value_buffer values;
    lp_buffer lengths;
    lp_buffer prefixes;

    /* The last DELTA_BYTE_ARRAY value: old parquet-mr let a page's first value refer to it. */
    lp_buffer previous;
    bool leans_on_previous; /* the last page decoded did so */
} lp_pq_value_decoder;

/* The values borrow from `in` or from the decoder, until its next use. */
lp_status lp_pq_decode_values(lp_pq_value_decoder *decoder, const lp_pq_node *leaf,
                              lp_pq_encoding encoding, lp_cursor in, size_t count,
                              lp_pq_values *out, lp_error *err);

void lp_pq_value_decoder_release(lp_pq_value_decoder *decoder);
