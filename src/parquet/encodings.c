#include "parquet/encodings.h"

#include "parquet/hybrid.h"
#include "parquet/kernels.h"

/* Makes room in the decoder for `count` values of a fixed width, and points `out` at it. */
static uint8_t *fixed_room(lp_pq_value_decoder *decoder, size_t count, size_t width,
                           lp_pq_values *out)
{
    uint8_t *room = lp_buffer_resize(&decoder->values.data, count, width);
    *out = (lp_pq_values){.count = count, .width = width, .data = room};
    return room;
}

static lp_status decode_plain_byte_arrays(lp_pq_value_decoder *decoder, lp_cursor in, size_t count,
                                          lp_pq_values *out, lp_error *err)
{
    if (count > in.len / 4) {
        return lp_fail(err, LP_CORRUPT, "%zu bytes cannot hold %zu values", in.len, count);
    }
    uint32_t *offsets = lp_buffer_resize(&decoder->values.offsets, count + 1, sizeof *offsets);
    LP_TRY_ALLOC(offsets, err);
    /*
     * Each length tells where the next one is, which makes a chain of loads. Guessing that it
     * repeats, as in ids and hashes, lets the processor run ahead. A length read at the very end
     * lies in the padding, and then fails the test.
     */
    size_t at = 0;
    size_t i = 0;
    const uint32_t usual = count > 0 ? lp_load_u32(in.data) : 0;
    for (; i < count && at <= in.len && lp_load_u32(in.data + at) == usual; i++) {
        offsets[i] = (uint32_t)at;
        at += (size_t)usual + 4;
    }
    for (; i < count && at <= in.len; i++) {
        offsets[i] = (uint32_t)at;
        at += (size_t)lp_load_u32(in.data + at) + 4;
    }
    if (at > in.len) {
        return lp_fail(err, LP_CORRUPT, "a value runs past the end of its page");
    }
    offsets[count] = (uint32_t)at;
    *out = (lp_pq_values){.count = count, .data = in.data, .offsets = offsets};
    return LP_OK;
}

static lp_status decode_plain(lp_pq_value_decoder *decoder, const lp_pq_node *leaf, lp_cursor in,
                              size_t count, lp_pq_values *out, lp_error *err)
{
    if (leaf->physical == LP_PQ_BYTE_ARRAY) {
        return decode_plain_byte_arrays(decoder, in, count, out, err);
    }
    lp_cursor bytes;
    if (leaf->physical == LP_PQ_BOOLEAN) {
        LP_TRY(lp_cursor_take(&in, (count + 7) / 8, &bytes, err));
        uint8_t *room = fixed_room(decoder, count, 1, out);
        LP_TRY_ALLOC(room, err);
        lp_pq_kernels()->unpack_levels(bytes.data, 1, bytes.len, room);
        return LP_OK;
    }
    const size_t width = lp_pq_value_width(leaf);
    LP_TRY(lp_cursor_take(&in, count * width, &bytes, err));
    *out = (lp_pq_values){.count = count, .width = width, .data = bytes.data};
    return LP_OK;
}

static lp_status decode_boolean_runs(lp_pq_value_decoder *decoder, lp_cursor in, size_t count,
                                     lp_pq_values *out, lp_error *err)
{
    uint32_t length;
    lp_cursor runs;
    LP_TRY(lp_cursor_u32(&in, &length, err));
    LP_TRY(lp_cursor_take(&in, length, &runs, err));
    uint8_t *room = fixed_room(decoder, count, 1, out);
    LP_TRY_ALLOC(room, err);
    LP_TRY(lp_pq_decode_levels(runs, 1, count, room, err));
    if (lp_pq_kernels()->highest_level(room, count) > 1) {
        return lp_fail(err, LP_CORRUPT, "a boolean is neither true nor false");
    }
    return LP_OK;
}

static lp_status decode_split_streams(lp_pq_value_decoder *decoder, size_t width, lp_cursor in,
                                      size_t count, lp_pq_values *out, lp_error *err)
{
    if (in.len != count * width) {
        return lp_fail(err, LP_CORRUPT, "%zu bytes are not %zu split values", in.len, count);
    }
    uint8_t *room = fixed_room(decoder, count, width, out);
    LP_TRY_ALLOC(room, err);
    for (size_t byte = 0; byte < width; byte++) {
        const uint8_t *stream = in.data + byte * count;
        for (size_t i = 0; i < count; i++) {
            room[i * width + byte] = stream[i];
        }
    }
    return LP_OK;
}

/* ---- The delta encodings. Sums wrap, as the format says. ---- */

typedef struct {
    uint64_t last;
    uint8_t
        *out; /* padded: every value is stored as eight bytes, the next overwriting the excess */
    size_t width;
    size_t left;
} delta_sum;

static inline void add_delta(delta_sum *sum, uint64_t delta)
{
    sum->last += delta;
    lp_store_u64(sum->out, sum->last);
    sum->out += sum->width;
    sum->left--;
}

static lp_status decode_miniblock(lp_cursor *in, uint64_t values, unsigned bits, uint64_t least,
                                  delta_sum *sum, lp_error *err)
{
    if (bits > 64) {
        return lp_fail(err, LP_CORRUPT, "deltas of %u bits", bits);
    }
    /* The last miniblock is meant to be padded, but not every writer does so. */
    const size_t count = LP_MIN(values, sum->left);
    const uint64_t size = LP_MAX(LP_MIN(values * bits / 8, in->len), (count * bits + 7) / 8);
    lp_cursor packed;
    LP_TRY(lp_cursor_take(in, size, &packed, err));
    const uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    for (size_t i = 0, bit = 0; i < count; i++, bit += bits) {
        lp_uint128 window;
        memcpy(&window, packed.data + bit / 8, sizeof window);
        add_delta(sum, least + ((uint64_t)(window >> (bit % 8)) & mask));
    }
    return LP_OK;
}

static lp_status decode_deltas(lp_cursor *in, size_t count, size_t width, lp_buffer *out,
                               lp_error *err)
{
    uint64_t block_size;
    uint64_t miniblocks;
    uint64_t total;
    uint64_t first;
    LP_TRY(lp_cursor_varint(in, &block_size, err));
    LP_TRY(lp_cursor_varint(in, &miniblocks, err));
    LP_TRY(lp_cursor_varint(in, &total, err));
    LP_TRY(lp_cursor_varint(in, &first, err));
    if (total != count || miniblocks == 0 || block_size < miniblocks || block_size > INT32_MAX ||
        block_size % (miniblocks * 8) != 0) {
        return lp_fail(err, LP_CORRUPT, "damaged header of delta-encoded values");
    }
    delta_sum sum = {.out = lp_buffer_resize(out, count, width), .width = width, .left = count};
    LP_TRY_ALLOC(sum.out, err);
    add_delta(&sum, (uint64_t)lp_zigzag_decode(first));
    while (sum.left > 0) {
        uint64_t least;
        lp_cursor bits;
        LP_TRY(lp_cursor_varint(in, &least, err));
        LP_TRY(lp_cursor_take(in, miniblocks, &bits, err));
        for (size_t i = 0; i < bits.len && sum.left > 0; i++) {
            LP_TRY(decode_miniblock(in, block_size / miniblocks, bits.data[i],
                                    (uint64_t)lp_zigzag_decode(least), &sum, err));
        }
    }
    return LP_OK;
}

static lp_status decode_delta_lengths(lp_pq_value_decoder *decoder, lp_cursor in, size_t count,
                                      lp_pq_values *out, lp_error *err)
{
    LP_TRY(decode_deltas(&in, count, 4, &decoder->lengths, err));
    lp_pq_value_buffer_clear(&decoder->values, 0);
    for (size_t i = 0; i < count; i++) {
        lp_cursor value;
        LP_TRY(lp_cursor_take(&in, lp_load_u32(decoder->lengths.data + 4 * i), &value, err));
        lp_pq_value_buffer_add(&decoder->values, value);
    }
    return lp_pq_value_buffer_view(&decoder->values, out, err);
}

static lp_status decode_delta_prefixes(lp_pq_value_decoder *decoder, size_t width, lp_cursor in,
                                       size_t count, lp_pq_values *out, lp_error *err)
{
    LP_TRY(decode_deltas(&in, count, 4, &decoder->prefixes, err));
    LP_TRY(decode_deltas(&in, count, 4, &decoder->lengths, err));
    lp_pq_value_buffer_clear(&decoder->values, width);
    decoder->leans_on_previous = lp_load_u32(decoder->prefixes.data) > 0;
    lp_buffer *value = &decoder->previous;
    for (size_t i = 0; i < count; i++) {
        const size_t shared = lp_load_u32(decoder->prefixes.data + 4 * i);
        lp_cursor suffix;
        LP_TRY(lp_cursor_take(&in, lp_load_u32(decoder->lengths.data + 4 * i), &suffix, err));
        if (shared > value->len || (width > 0 && shared + suffix.len != width)) {
            return lp_fail(err, LP_CORRUPT, "a delta-encoded value has an impossible length");
        }
        value->len = shared;
        lp_buffer_append(value, suffix.data, suffix.len);
        LP_TRY(lp_buffer_check(value, err));
        lp_pq_value_buffer_add(&decoder->values, lp_buffer_bytes(value));
        LP_TRY(lp_buffer_check(&decoder->values.data, err));
    }
    return lp_pq_value_buffer_view(&decoder->values, out, err);
}

lp_status lp_pq_decode_values(lp_pq_value_decoder *decoder, const lp_pq_node *leaf,
                              lp_pq_encoding encoding, lp_cursor in, size_t count,
                              lp_pq_values *out, lp_error *err)
{
    const lp_pq_physical type = leaf->physical;
    const size_t width = lp_pq_value_width(leaf);
    decoder->leans_on_previous = false;
    /* A page of nulls need not hold even the header of its encoding. */
    if (encoding == LP_PQ_PLAIN || count == 0) {
        return decode_plain(decoder, leaf, in, count, out, err);
    }
    if (encoding == LP_PQ_RLE && type == LP_PQ_BOOLEAN) {
        return decode_boolean_runs(decoder, in, count, out, err);
    }
    if (encoding == LP_PQ_DELTA_BINARY_PACKED && (type == LP_PQ_INT32 || type == LP_PQ_INT64)) {
        LP_TRY(decode_deltas(&in, count, width, &decoder->values.data, err));
        *out = (lp_pq_values){.count = count, .width = width, .data = decoder->values.data.data};
        return LP_OK;
    }
    if (encoding == LP_PQ_DELTA_LENGTH_BYTE_ARRAY && type == LP_PQ_BYTE_ARRAY) {
        return decode_delta_lengths(decoder, in, count, out, err);
    }
    if (encoding == LP_PQ_DELTA_BYTE_ARRAY && (type == LP_PQ_BYTE_ARRAY || type == LP_PQ_FIXED)) {
        return decode_delta_prefixes(decoder, width, in, count, out, err);
    }
    if (encoding == LP_PQ_BYTE_STREAM_SPLIT && width > 0 && type != LP_PQ_BOOLEAN) {
        return decode_split_streams(decoder, width, in, count, out, err);
    }
    enum { ALP = 10 };
    if ((int)encoding >= ALP) {
        return lp_fail(err, LP_REFUSED, "the Parquet encoding number %d%s is not supported",
                       (int)encoding, (int)encoding == ALP ? " (ALP)" : "");
    }
    return lp_fail(err, LP_CORRUPT, "the encoding number %d does not fit the column's type",
                   (int)encoding);
}

void lp_pq_value_decoder_release(lp_pq_value_decoder *decoder)
{
    lp_pq_value_buffer_release(&decoder->values);
    lp_buffer_release(&decoder->lengths);
    lp_buffer_release(&decoder->prefixes);
    lp_buffer_release(&decoder->previous);
}
