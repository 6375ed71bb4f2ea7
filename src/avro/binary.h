/*
 * binary.h: Avro's binary encoding of values.
 *
 * A decoding failure is sticky: reads then give zeros, and one check after a record reports it.
 */
#pragma once

#include "avro/schema.h"

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} lp_avro_decoder;

static inline lp_avro_decoder lp_avro_decoder_of(lp_cursor bytes)
{
    return (lp_avro_decoder){.at = bytes.data,
                             .end = bytes.len ? bytes.data + bytes.len : bytes.data};
}

static inline void lp_avro_fail(lp_avro_decoder *in)
{
    in->failed = true;
    in->at = in->end;
}

/* What has been read since `start`. */
static inline lp_cursor lp_avro_since(const lp_avro_decoder *in, const uint8_t *start)
{
    return lp_cursor_of(start, (size_t)(in->at - start));
}

/* Reads an int or a long, which are encoded alike. */
static inline int64_t lp_avro_long(lp_avro_decoder *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; in->at != in->end && shift < 64; shift += 7) {
        const uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return lp_zigzag_decode(value);
        }
    }
    lp_avro_fail(in);
    return 0;
}

static inline lp_cursor lp_avro_fixed(lp_avro_decoder *in, int64_t size)
{
    const uint8_t *start = in->at;
    if (size < 0 || size > in->end - start) {
        lp_avro_fail(in);
        return lp_cursor_of(start, 0);
    }
    if (size > 0) {
        in->at += size;
    }
    return lp_cursor_of(start, (size_t)size);
}

/* Reads bytes or a string. */
static inline lp_cursor lp_avro_bytes(lp_avro_decoder *in)
{
    return lp_avro_fixed(in, lp_avro_long(in));
}

/* Steps through an array or a map: for (int64_t left = 0; lp_avro_next_item(in, &left);) */
static inline bool lp_avro_next_item(lp_avro_decoder *in, int64_t *left)
{
    if (*left == 0) {
        *left = lp_avro_long(in);
        if (*left < 0) { /* a negative count is followed by the block's size */
            *left = *left == INT64_MIN ? INT64_MAX : -*left;
            lp_avro_long(in);
        }
    }
    if (*left == 0 || in->failed) {
        return false;
    }
    --*left;
    return true;
}

/* The type of the next value: the branch that a union takes, else `type` itself. */
static inline const lp_avro_type *lp_avro_branch(lp_avro_decoder *in, const lp_avro_type *type)
{
    if (type->kind != LP_AVRO_UNION) {
        return type;
    }
    const uint64_t index = (uint64_t)lp_avro_long(in);
    if (index >= type->field_count) {
        lp_avro_fail(in);
        return type;
    }
    return type->fields[index].type;
}

/* These take a type that lp_avro_branch gave, and fail on one of another sort. */
int64_t lp_avro_as_integer(lp_avro_decoder *in, const lp_avro_type *type); /* booleans too */
double lp_avro_as_real(lp_avro_decoder *in, const lp_avro_type *type);
lp_cursor lp_avro_as_bytes(lp_avro_decoder *in, const lp_avro_type *type);

/* Whether the type is of this kind; the decoder fails if not. */
bool lp_avro_expect(lp_avro_decoder *in, const lp_avro_type *type, lp_avro_kind kind);

void lp_avro_skip(lp_avro_decoder *in, const lp_avro_type *type);

static inline void lp_avro_put_long(lp_buffer *out, int64_t value)
{
    lp_buffer_varint(out, lp_zigzag_encode(value));
}

static inline void lp_avro_put_bytes(lp_buffer *out, lp_cursor bytes)
{
    lp_avro_put_long(out, (int64_t)bytes.len);
    lp_buffer_append(out, bytes.data, bytes.len);
}

/* Chooses a branch of ["null", T], and returns `present`: the value is then the caller's to add. */
static inline bool lp_avro_put_optional(lp_buffer *out, bool present)
{
    lp_avro_put_long(out, present);
    return present;
}
