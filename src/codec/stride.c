#include "codec/stride.h"

#include "codec/zstd_frame.h"

enum {
    WIDEST = 8,
    SHORTEST_MATCH = 3,

    /* A break costs about 24 bytes, so a byte that changes more often is better spelled out. */
    SAMPLES = 512,
    MOST_CHANGES = SAMPLES / 48,

    /* From this many cells on, a block is smaller than what it holds, as old decoders demand. */
    SHORTEST_RUN = 8,
};

/* The stream is cut into cells of `width` bytes. A regular one ends as the one before it does. */
typedef struct {
    size_t width;
    size_t literals; /* the bytes at a cell's start, which may vary */
    size_t shift;    /* where in a value its cell starts */
} pattern;

/* Finds the longest stretch of steady bytes, which may reach from one value into the next. */
static bool find_pattern(const uint8_t *values, size_t count, size_t width, pattern *out)
{
    unsigned changes[WIDEST] = {0};
    for (size_t i = 0; i < SAMPLES; i++) {
        const uint8_t *value = values + i * (count - 1) / SAMPLES * width;
        for (size_t byte = 0; byte < width; byte++) {
            changes[byte] += value[byte] != value[byte + width];
        }
    }
    *out = (pattern){.width = width, .literals = width};
    for (size_t at = 0, steady = 0; at < 2 * width; at++) {
        steady = changes[at % width] <= MOST_CHANGES ? steady + 1 : 0;
        if (steady < width && width - steady < out->literals) {
            out->literals = width - steady;
            out->shift = (at + 1) % width;
        }
    }
    return width - out->literals >= SHORTEST_MATCH;
}

static size_t count_regular(const pattern *shape, const uint8_t *cells, size_t most)
{
    const size_t width = shape->width;
    const uint64_t steady = (UINT64_MAX >> (64 - 8 * width)) & (UINT64_MAX << 8 * shape->literals);
    const uint64_t before = lp_load_u64(cells - width);
    size_t count = 0;
    while (count < most && ((lp_load_u64(cells + count * width) ^ before) & steady) == 0) {
        count++;
    }
    return count;
}

/*
 * The section of `count` equal sequences (RFC 8878, 3.1.1.3.2). Lengths this short are their own
 * codes, and a repeated distance has no extra bits, so the bit stream is then only its end mark.
 */
static size_t encode_sequences(const pattern *shape, size_t count, bool repeats_distance,
                               uint8_t *out)
{
    enum { LONG_COUNT = 0x80, ALL_RUN_LENGTH = 0x54, REPEAT_CODES = 3 };
    const uint32_t offset = repeats_distance ? 1 : (uint32_t)shape->width + REPEAT_CODES;
    const size_t extra_bits = 31 - (size_t)__builtin_clz(offset);
    uint32_t bits = 1;
    for (size_t i = 0; extra_bits > 0 && i < count; i++) {
        bits = bits << extra_bits | (offset - (1U << extra_bits));
    }
    size_t size = 0;
    if (count >= LONG_COUNT) {
        out[size++] = (uint8_t)(LONG_COUNT + (count >> 8));
    }
    out[size++] = (uint8_t)count;
    out[size++] = ALL_RUN_LENGTH;
    out[size++] = (uint8_t)shape->literals;
    out[size++] = (uint8_t)extra_bits;
    out[size++] = (uint8_t)(shape->width - shape->literals - SHORTEST_MATCH);
    lp_store_u32(out + size, bits);
    return size + count * extra_bits / 8 + 1;
}

static void put_run(const pattern *shape, const uint8_t *cells, size_t count, bool repeats_distance,
                    bool is_last, lp_buffer *out)
{
    enum { LITERALS_HEADER = 3, RAW_WITH_LONG_SIZE = 0x0c };
    const size_t width = shape->width;
    const size_t each = shape->literals;
    uint8_t sequences[16];
    const size_t sequences_size = encode_sequences(shape, count, repeats_distance, sequences);
    lp_zstd_put_block_header(LP_ZSTD_COMPRESSED_BLOCK,
                             LITERALS_HEADER + count * each + sequences_size, is_last, out);
    const uint32_t header = (uint32_t)(count * each) << 4 | RAW_WITH_LONG_SIZE;
    lp_buffer_append(out, &header, LITERALS_HEADER);
    uint8_t *literals = lp_buffer_extend(out, count * each);
    for (size_t i = 0; literals && i < count; i++) {
        lp_store_u64(literals + i * each, lp_load_u64(cells + i * width));
    }
    lp_buffer_append(out, sequences, sequences_size);
}

bool lp_stride_compress(lp_cursor plain, size_t start, size_t width, lp_buffer *out)
{
    enum { MOST_SEQUENCES = 0x7eff }; /* that two bytes can count */
    pattern shape;
    if (width <= SHORTEST_MATCH || width > WIDEST || plain.len > LP_ZSTD_LARGEST_FRAME ||
        plain.len - start < SAMPLES * width ||
        !find_pattern(plain.data + start, (plain.len - start) / width, width, &shape)) {
        return false;
    }
    lp_zstd_start_frame(plain.len, out);
    const size_t longest_run = LP_MIN(LP_ZSTD_LARGEST_BLOCK / width, MOST_SEQUENCES);
    size_t done = 0;
    for (size_t at = start + shape.shift + width; at + width <= plain.len;) {
        /* The first run tells the distance, in bits for each cell, so it is kept short. */
        const size_t most = LP_MIN((plain.len - at) / width, done ? longest_run : SHORTEST_RUN);
        const size_t count = count_regular(&shape, plain.data + at, most);
        if (count < SHORTEST_RUN) {
            at += (count + 1) * width;
            continue;
        }
        const size_t end = at + count * width;
        lp_zstd_put_raw_blocks(lp_cursor_of(plain.data + done, at - done), false, out);
        put_run(&shape, plain.data + at, count, done > 0, end == plain.len, out);
        at = done = end;
    }
    if (done < plain.len) {
        lp_zstd_put_raw_blocks(lp_cursor_of(plain.data + done, plain.len - done), true, out);
    }
    return true;
}
