/*
 * key.h: values as bytes that compare, unsigned, in the order wanted of the values.
 *
 * A byte that places nulls comes first. No encoding is a prefix of another, so they can be joined.
 */
#pragma once

#include "model/order.h"
#include "parquet/schema.h"
#include "rewrite/sort/part.h"

typedef struct {
    lp_sort_key key;
    const lp_pq_node *leaf;
    size_t width; /* of every encoding; zero if they vary */
} lp_key_field;

/* False if no leaf stores the key's field outside of lists and maps. */
bool lp_key_field_find(const lp_pq_schema *schema, lp_sort_key key, lp_key_field *out);

/* Transforms a value of the field, and adds its encoding. `out` has the field's width. */
void lp_key_encode(const lp_key_field *field, const lp_value *value, lp_pq_value_buffer *out);

/* A row's value before the transform. It borrows from the part. */
lp_value lp_key_source(const lp_key_field *field, const lp_part *part, const lp_held_column *column,
                       size_t row);

/* Replaces the contents of `out` by the encodings of all rows of the field's part. */
void lp_key_encode_part(const lp_key_field *field, const lp_part *part,
                        const lp_held_column *column, lp_pq_value_buffer *out);

/* The length of the encoding that `bytes` start with; all of them, if it was cut short. */
size_t lp_key_length(const lp_key_field *field, lp_cursor bytes);

/* The eight bytes from `at` as a number that compares as they do, with zeros past the end. */
static inline uint64_t lp_key_word(lp_cursor key, size_t at)
{
    if (at >= key.len) {
        return 0;
    }
    if (key.len >= 8) {
        const size_t start = LP_MIN(at, key.len - 8);
        return __builtin_bswap64(lp_load_u64(key.data + start)) << 8 * (at - start);
    }
    uint64_t word = 0;
    for (size_t i = at; i < key.len; i++) {
        word = word << 8 | key.data[i];
    }
    return word << 8 * (8 - (key.len - at));
}

/* How many bytes two keys start with in common. */
size_t lp_key_shared_length(lp_cursor a, lp_cursor b);

/* Orders a key against all that start with `prefix`: zero if it is one of them. */
static inline int lp_key_compare_prefix(lp_cursor key, lp_cursor prefix)
{
    return lp_cursor_compare(lp_cursor_of(key.data, LP_MIN(key.len, prefix.len)), prefix);
}

/* Lists the keys that a buffer holds. The list is the caller's to free. */
lp_status lp_keys_list(lp_pq_value_buffer *buffer, lp_cursor **out, lp_error *err);
void lp_keys_sort(lp_cursor *keys, size_t count);

/* Among sorted keys: how many come before all that start with `prefix`; or before and with them. */
size_t lp_keys_before(const lp_cursor *keys, size_t count, lp_cursor prefix);
size_t lp_keys_through(const lp_cursor *keys, size_t count, lp_cursor prefix);
