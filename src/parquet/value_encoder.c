#include "parquet/value_encoder.h"

#include "parquet/hybrid.h"
#include "parquet/kernels.h"

enum { BLOCK_VALUES = 128, MINIBLOCKS = 4, MINIBLOCK_VALUES = BLOCK_VALUES / MINIBLOCKS };

/* ---- DELTA_BINARY_PACKED. Differences wrap at the integers' own width. ---- */

static int64_t wrap(uint64_t bits, size_t width)
{
    return width == 4 ? (int32_t)bits : (int64_t)bits;
}

static int64_t integer_at(const lp_pq_values *values, size_t index)
{
    return wrap(lp_load_u64(values->data + index * values->width), values->width);
}

static void pack_miniblock(const uint64_t *deltas, int bits, lp_buffer *out)
{
    lp_uint128 held = 0;
    int count = 0;
    for (size_t i = 0; i < MINIBLOCK_VALUES; i++) {
        held |= (lp_uint128)deltas[i] << count;
        for (count += bits; count >= 32; count -= 32, held >>= 32) {
            lp_buffer_u32(out, (uint32_t)held);
        }
    }
}

static void encode_delta_block(const lp_pq_values *values, size_t first, lp_buffer *out)
{
    const size_t count = LP_MIN(values->count - first, BLOCK_VALUES);
    uint64_t deltas[BLOCK_VALUES] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const uint64_t value = (uint64_t)integer_at(values, first + i);
        const int64_t delta =
            wrap(value - (uint64_t)integer_at(values, first + i - 1), values->width);
        deltas[i] = (uint64_t)delta;
        least = LP_MIN(least, delta);
    }
    uint64_t bits_used[MINIBLOCKS] = {0};
    for (size_t i = 0; i < count; i++) {
        deltas[i] -= (uint64_t)least;
        bits_used[i / MINIBLOCK_VALUES] |= deltas[i];
    }
    lp_buffer_varint(out, lp_zigzag_encode(least));
    for (size_t i = 0; i < MINIBLOCKS; i++) {
        lp_buffer_byte(out, (uint8_t)lp_pq_bit_width(bits_used[i]));
    }
    for (size_t i = 0; i < MINIBLOCKS; i++) {
        pack_miniblock(deltas + i * MINIBLOCK_VALUES, lp_pq_bit_width(bits_used[i]), out);
    }
}

static void encode_deltas(const lp_pq_values *values, lp_buffer *out)
{
    lp_buffer_varint(out, BLOCK_VALUES);
    lp_buffer_varint(out, MINIBLOCKS);
    lp_buffer_varint(out, values->count);
    lp_buffer_varint(out, values->count > 0 ? lp_zigzag_encode(integer_at(values, 0)) : 0);
    for (size_t first = 1; first < values->count; first += BLOCK_VALUES) {
        encode_delta_block(values, first, out);
    }
}

/* ---- Byte arrays ---- */

/* DELTA_LENGTH_BYTE_ARRAY; with prefixes, DELTA_BYTE_ARRAY. */
static void encode_byte_arrays(const lp_pq_values *values, bool with_prefixes, lp_buffer *out)
{
    const size_t count = values->count;
    lp_buffer lengths = {0};
    uint32_t *prefixes = lp_buffer_resize(&lengths, 2 * count, sizeof *prefixes);
    if (!prefixes) {
        out->failed = true;
        return;
    }
    uint32_t *suffixes = prefixes + count;
    lp_cursor previous = {0};
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = lp_pq_value_at(values, i);
        prefixes[i] = with_prefixes ? (uint32_t)lp_cursor_shared_prefix(previous, value) : 0;
        suffixes[i] = (uint32_t)value.len - prefixes[i];
        previous = value;
    }
    if (with_prefixes) {
        encode_deltas(&(lp_pq_values){count, 4, .data = (const void *)prefixes}, out);
    }
    encode_deltas(&(lp_pq_values){count, 4, .data = (const void *)suffixes}, out);
    for (size_t i = 0; i < count; i++) {
        lp_buffer_append(out, lp_pq_value_at(values, i).data + prefixes[i], suffixes[i]);
    }
    lp_buffer_release(&lengths);
}

static void encode_split_streams(const lp_pq_values *values, lp_buffer *out)
{
    uint8_t *stream = lp_buffer_extend(out, values->count * values->width);
    for (size_t byte = 0; stream && byte < values->width; byte++) {
        for (size_t i = 0; i < values->count; i++) {
            *stream++ = values->data[i * values->width + byte];
        }
    }
}

void lp_pq_encode_values(const lp_pq_node *leaf, lp_pq_encoding encoding,
                         const lp_pq_values *values, lp_buffer *out)
{
    if (leaf->physical == LP_PQ_BOOLEAN) {
        lp_pq_pack_levels(values->data, values->count, 1, out);
    } else if (encoding == LP_PQ_DELTA_BINARY_PACKED) {
        encode_deltas(values, out);
    } else if (encoding == LP_PQ_DELTA_LENGTH_BYTE_ARRAY || encoding == LP_PQ_DELTA_BYTE_ARRAY) {
        encode_byte_arrays(values, encoding == LP_PQ_DELTA_BYTE_ARRAY, out);
    } else if (encoding == LP_PQ_BYTE_STREAM_SPLIT) {
        encode_split_streams(values, out);
    } else {
        const lp_cursor bytes = lp_pq_values_bytes(values, 0, values->count);
        lp_buffer_append(out, bytes.data, bytes.len);
    }
}
