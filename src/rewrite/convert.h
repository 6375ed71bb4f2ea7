/*
 * convert.h: from the type that a file stores to the type that its table now has. A conversion
 * keeps every value exactly, or refuses.
 */
#pragma once

#include "parquet/schema.h"
#include "parquet/vector.h"

typedef enum {
    LP_CONVERT_NOTHING, /* the bytes mean the same in both */
    LP_CONVERT_NUMBER,  /* integers, decimals and times: read, scale, and store */
    LP_CONVERT_INT96,
    LP_CONVERT_INTEGER_TO_DOUBLE,
    LP_CONVERT_FLOAT_TO_DOUBLE,
    LP_CONVERT_BYTES, /* between fixed and variable lengths */
} lp_conversion_kind;

typedef struct {
    lp_conversion_kind kind;
    lp_pq_physical from;
    bool from_unsigned;
    lp_int128 multiplier;
    int64_t divisor;
    const lp_pq_node *to;
} lp_conversion;

/* False if the stored leaf cannot hold values of the target's type. */
bool lp_conversion_choose(const lp_pq_node *stored, const lp_pq_node *target, lp_conversion *out);

/* The result borrows from `buffer`. LP_REFUSED if a value does not fit. */
lp_status lp_convert(const lp_conversion *conversion, const lp_pq_values *values,
                     lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err);

/* Adds a value of the leaf's field, which is not null, in the leaf's physical form. */
lp_status lp_value_to_stored(const lp_pq_node *leaf, const lp_value *value,
                             lp_pq_value_buffer *buffer, lp_error *err);

static inline bool lp_leaf_is_float16(const lp_pq_node *leaf)
{
    return leaf->logical.kind == LP_PQ_FLOAT16 && leaf->length == 2;
}

/*
 * The reverse. The result may borrow the bytes. Of the forms that no table has, INT96 and
 * timestamps in milliseconds give microseconds, an unsigned 64-bit integer a decimal, and FLOAT16 a
 * real.
 */
lp_value lp_value_from_stored(const lp_pq_node *leaf, lp_cursor bytes);
