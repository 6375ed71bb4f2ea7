/*
 * vector.h: a run of one leaf column, decoded. Everything here is a borrowed view, whose arrays
 * are followed by LP_PADDING readable bytes.
 */
#pragma once

#include "codec/compress.h"
#include "parquet/page.h"

/*
 * Values laid out as PLAIN has them, so that they move by memcpy; only booleans differ, at a byte
 * each. With a `width` of zero they are byte arrays: value i starts at data + offsets[i] with its
 * four-byte length, and `offsets` has count + 1 items.
 */
typedef struct {
    size_t count;
    size_t width;
    const uint8_t *data;
    const uint32_t *offsets;
} lp_pq_values;

static inline lp_cursor lp_pq_value_at(const lp_pq_values *values, size_t index)
{
    if (values->width > 0) {
        return lp_cursor_of(values->data + index * values->width, values->width);
    }
    const uint32_t start = values->offsets[index] + 4;
    return lp_cursor_of(values->data + start, values->offsets[index + 1] - start);
}

/* The PLAIN bytes of `count` values from `first`. */
static inline lp_cursor lp_pq_values_bytes(const lp_pq_values *values, size_t first, size_t count)
{
    if (values->width > 0) {
        return lp_cursor_of(values->data + first * values->width, count * values->width);
    }
    const uint32_t start = values->offsets[first];
    return lp_cursor_of(values->data + start, values->offsets[first + count] - start);
}

/* Compressed bytes that hold exactly a vector, and that a writer may reuse as they are. */
typedef struct {
    lp_codec codec;
    lp_cursor page; /* the body of a v1 page, indexed if the vector is; or empty */
    size_t page_size;
    lp_cursor plain; /* the values alone, in row order and in the vector's encoding; or empty */
    size_t plain_size;
} lp_pq_stored;

typedef struct {
    size_t entries; /* values, nulls and empty lists */
    size_t rows;    /* entries that start a row; the first and last row may be incomplete */
    size_t present; /* entries that have a value */

    /* A byte for each entry; NULL where the column's highest level is zero. */
    const uint8_t *repetition;
    const uint8_t *definition;

    /* The `present` values; or, if `indices` is set, the dictionary that they index. */
    lp_pq_values values;
    const uint32_t *indices;

    /* Equal in vectors that share a dictionary, so that work on it can be kept. Never zero. */
    uint64_t dictionary_id;

    /* The rest are hints for a writer, and may be left zero. */
    lp_pq_encoding encoding; /* of the page, unless it was indexed */
    float dictionary_gain;   /* how many times larger its chunk would be without the dictionary */
    size_t dictionary_size;  /* in bytes, if the values have been spelled out from it */
    bool filtered;           /* the dictionary may hold values of deleted rows */
    const lp_pq_stored *stored;
} lp_pq_vector;

/* The value of the index-th entry that has one. */
static inline lp_cursor lp_pq_vector_value(const lp_pq_vector *vector, size_t index)
{
    return lp_pq_value_at(&vector->values, vector->indices ? vector->indices[index] : index);
}

/* The bytes that the vector's values take as PLAIN. */
size_t lp_pq_vector_plain_size(const lp_pq_vector *vector);

/* A dictionary id that no other dictionary in this process has. */
uint64_t lp_pq_new_dictionary_id(void);

/*
 * Splits off the front of `vector`: all that comes before the start of one row more than `rows`.
 * `defined` is the column's highest definition level.
 */
lp_pq_vector lp_pq_vector_take(lp_pq_vector *vector, size_t rows, uint8_t defined);

/* Splits off the first `entries` entries, wherever in a row they end. */
lp_pq_vector lp_pq_vector_take_entries(lp_pq_vector *vector, size_t entries, uint8_t defined);

/* Copies the values that `indices` name. Unless their width is 4 or 8, `to` must be padded. */
void lp_pq_gather_fixed(const lp_pq_values *from, const uint32_t *indices, size_t count,
                        uint8_t *to);

/* Owned values. Zero with a `width` is empty. Running out of memory is sticky. */
typedef struct {
    size_t count;
    size_t width;
    lp_buffer data;
    lp_buffer offsets;
} lp_pq_value_buffer;

void lp_pq_value_buffer_clear(lp_pq_value_buffer *buffer, size_t width);
void lp_pq_value_buffer_add(lp_pq_value_buffer *buffer, lp_cursor value);

/* Adds `count` values: from the first, or those that `indices` name. */
void lp_pq_value_buffer_gather(lp_pq_value_buffer *buffer, const lp_pq_values *from,
                               const uint32_t *indices, size_t count);

/* Fails if memory ran out, or byte arrays outgrew their 32-bit offsets. */
lp_status lp_pq_value_buffer_view(lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err);
void lp_pq_value_buffer_release(lp_pq_value_buffer *buffer);
