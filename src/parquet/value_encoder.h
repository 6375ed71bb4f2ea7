/*
 * value_encoder.h: encoding the values of a page that does not use a dictionary (Encodings.md).
 * We choose PLAIN ourselves. The others keep a column as small as its own writer made it.
 */
#pragma once

#include "parquet/schema.h"
#include "parquet/vector.h"

/* The encoding must fit the leaf's type. Running out of memory is sticky, in `out`. */
void lp_pq_encode_values(const lp_pq_node *leaf, lp_pq_encoding encoding,
                         const lp_pq_values *values, lp_buffer *out);
