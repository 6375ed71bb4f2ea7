/*
 * packing.h: the compact bytes in which gathered metadata is kept. docs/refresh.md has the layout.
 *
 * Reading is as in thrift.h, whose integers and strings these are: malformed input is sticky, and
 * one lp_unpack_check afterwards reports it. What is unpacked borrows the input.
 */
#pragma once

#include "codec/thrift.h"
#include "model/facts.h"

typedef lp_thrift_reader lp_unpacker;

static inline void lp_pack_integer(lp_buffer *out, int64_t value)
{
    enum { LONGEST = 10 };
    uint8_t *at = lp_buffer_reserve(out, LONGEST);
    if (at) {
        uint64_t rest = lp_zigzag_encode(value);
        for (; rest >= 0x80; rest >>= 7) {
            *at++ = (uint8_t)(rest | 0x80);
        }
        *at++ = (uint8_t)rest;
        out->len = (size_t)(at - out->data);
    }
}

static inline void lp_pack_bytes(lp_buffer *out, lp_cursor bytes)
{
    lp_thrift_item_binary(out, bytes);
}

static inline int64_t lp_unpack_integer(lp_unpacker *in)
{
    return lp_thrift_i64(in, LP_THRIFT_I64);
}

static inline lp_cursor lp_unpack_bytes(lp_unpacker *in)
{
    return lp_thrift_binary(in, LP_THRIFT_BINARY);
}

static inline lp_status lp_unpack_check(const lp_unpacker *in, lp_error *err)
{
    return lp_thrift_check(in, "gathered metadata", err);
}

/* From zero to `most`. */
int64_t lp_unpack_up_to(lp_unpacker *in, int64_t most);

/* Of items that follow, and so no more than the bytes that remain. */
size_t lp_unpack_count(lp_unpacker *in);

/* NULL is packed as the empty text. */
void lp_pack_text(lp_buffer *out, const char *text);
const char *lp_unpack_text(lp_unpacker *in);

void lp_pack_value(lp_buffer *out, const lp_value *value);
lp_value lp_unpack_value(lp_unpacker *in);

void lp_pack_stats(lp_buffer *out, const lp_column_stats *stats);
lp_column_stats lp_unpack_stats(lp_unpacker *in);

/* Names, types, nullability and stored ids. Unpacked ids count from 1, depth first. */
void lp_pack_schema(lp_buffer *out, const lp_field *schema);
lp_status lp_unpack_schema(lp_unpacker *in, lp_arena *arena, const lp_field **out, lp_error *err);
