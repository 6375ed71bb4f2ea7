/*
 * Putting bytes in front of a compressed stream without compressing anything. Matches refer
 * backwards by distance, so they stay valid when uncompressed bytes are stored before them.
 */
#include "codec/compress.h"

#include <zstd.h>

enum {
    ZSTD_LARGEST_BLOCK = 128 * 1024,
    ZSTD_BLOCK_HEADER = 3,
    ZSTD_CHECKSUM = 4,

    /* The frame header's descriptor (RFC 8878, 3.1.1.1.1). */
    HAS_DICTIONARY = 0x03,
    HAS_CHECKSUM = 0x04,
    SINGLE_SEGMENT = 0x20,
    FOUR_BYTE_SIZE = 0x80,

    /* A single segment is its own window, and this is the largest that every decoder must take. */
    LARGEST_RESULT = 8 * 1024 * 1024,
};

/* The blocks of a stream that is exactly one ordinary frame. */
static bool find_zstd_blocks(lp_cursor frame, lp_cursor *blocks)
{
    if (frame.len < 6 || lp_load_u32(frame.data) != ZSTD_MAGICNUMBER ||
        ZSTD_findFrameCompressedSize(frame.data, frame.len) != frame.len) {
        return false;
    }
    const uint8_t descriptor = frame.data[4];
    const bool single = descriptor & SINGLE_SEGMENT;
    const size_t size_field = descriptor >> 6 ? (size_t)1 << (descriptor >> 6) : single;
    const size_t header = 5 + !single + size_field;
    const size_t trailer = descriptor & HAS_CHECKSUM ? ZSTD_CHECKSUM : 0;
    *blocks = lp_cursor_of(frame.data + header, frame.len - header - trailer);
    return !(descriptor & HAS_DICTIONARY);
}

static bool prepend_zstd(lp_cursor prefix, lp_cursor packed, size_t total, lp_buffer *out)
{
    /* No block may be larger than the window, which is now the content. */
    lp_cursor blocks;
    if (!find_zstd_blocks(packed, &blocks) || blocks.len > total + ZSTD_BLOCK_HEADER) {
        return false;
    }
    lp_buffer_u32(out, ZSTD_MAGICNUMBER);
    lp_buffer_byte(out, SINGLE_SEGMENT | FOUR_BYTE_SIZE);
    lp_buffer_u32(out, (uint32_t)total);
    for (size_t at = 0; at < prefix.len; at += ZSTD_LARGEST_BLOCK) {
        const size_t length = LP_MIN(prefix.len - at, ZSTD_LARGEST_BLOCK);
        const uint32_t raw_block_header = (uint32_t)length << 3;
        lp_buffer_append(out, &raw_block_header, ZSTD_BLOCK_HEADER);
        lp_buffer_append(out, prefix.data + at, length);
    }
    lp_buffer_append(out, blocks.data, blocks.len);
    return true;
}

static bool prepend_snappy(lp_cursor prefix, lp_cursor packed, size_t total, lp_buffer *out)
{
    enum { LITERAL_WITH_THREE_BYTE_LENGTH = 62 << 2 };
    uint64_t old_size;
    lp_error ignored;
    if (lp_cursor_varint(&packed, &old_size, &ignored) != LP_OK) {
        return false;
    }
    lp_buffer_varint(out, total);
    if (prefix.len > 0) {
        lp_buffer_u32(out, LITERAL_WITH_THREE_BYTE_LENGTH | (uint32_t)(prefix.len - 1) << 8);
        lp_buffer_append(out, prefix.data, prefix.len);
    }
    lp_buffer_append(out, packed.data, packed.len);
    return true;
}

bool lp_compress_prepend(lp_codec codec, lp_cursor prefix, lp_cursor packed, size_t size,
                         lp_buffer *out)
{
    const size_t total = prefix.len + size;
    if (total > LARGEST_RESULT) {
        return false;
    }
    switch (codec) {
    case LP_CODEC_NONE:
        lp_buffer_append(out, prefix.data, prefix.len);
        lp_buffer_append(out, packed.data, packed.len);
        return true;
    case LP_CODEC_ZSTD:
        return prepend_zstd(prefix, packed, total, out);
    case LP_CODEC_SNAPPY:
        return prepend_snappy(prefix, packed, total, out);
    default:
        return false;
    }
}

bool lp_compress_store(lp_codec codec, lp_cursor plain, lp_buffer *out)
{
    /* The stream of no bytes, in each codec. In zstd it ends with an empty raw block. */
    static const uint8_t empty_zstd[] = {0x28, 0xb5, 0x2f, 0xfd, SINGLE_SEGMENT, 0, 1, 0, 0};
    static const uint8_t empty_snappy[] = {0};
    const lp_cursor empty = codec == LP_CODEC_ZSTD
                                ? lp_cursor_of(empty_zstd, sizeof empty_zstd)
                                : lp_cursor_of(empty_snappy, sizeof empty_snappy);
    return codec != LP_CODEC_NONE && lp_compress_prepend(codec, plain, empty, 0, out);
}
