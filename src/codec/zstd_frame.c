#include "codec/zstd_frame.h"

#include <zstd.h>

/* The frame header's descriptor (3.1.1.1.1). */
enum { HAS_DICTIONARY = 0x03, HAS_CHECKSUM = 0x04, SINGLE_SEGMENT = 0x20, FOUR_BYTE_SIZE = 0x80 };

enum { CHECKSUM_SIZE = 4 };

void lp_zstd_start_frame(size_t size, lp_buffer *out)
{
    lp_buffer_u32(out, ZSTD_MAGICNUMBER);
    lp_buffer_byte(out, SINGLE_SEGMENT | FOUR_BYTE_SIZE);
    lp_buffer_u32(out, (uint32_t)size);
}

void lp_zstd_put_block_header(lp_zstd_block_type type, size_t size, bool is_last, lp_buffer *out)
{
    const uint32_t header = (uint32_t)size << 3 | type << 1 | is_last;
    lp_buffer_append(out, &header, LP_ZSTD_BLOCK_HEADER);
}

void lp_zstd_put_raw_blocks(lp_cursor bytes, bool ends_frame, lp_buffer *out)
{
    while (bytes.len > LP_ZSTD_LARGEST_BLOCK) {
        lp_zstd_put_block_header(LP_ZSTD_RAW_BLOCK, LP_ZSTD_LARGEST_BLOCK, false, out);
        lp_buffer_append(out, bytes.data, LP_ZSTD_LARGEST_BLOCK);
        bytes = lp_cursor_of(bytes.data + LP_ZSTD_LARGEST_BLOCK, bytes.len - LP_ZSTD_LARGEST_BLOCK);
    }
    if (bytes.len > 0 || ends_frame) {
        lp_zstd_put_block_header(LP_ZSTD_RAW_BLOCK, bytes.len, ends_frame, out);
        lp_buffer_append(out, bytes.data, bytes.len);
    }
}

bool lp_zstd_find_blocks(lp_cursor frame, lp_cursor *blocks)
{
    if (frame.len < 6 || lp_load_u32(frame.data) != ZSTD_MAGICNUMBER ||
        ZSTD_findFrameCompressedSize(frame.data, frame.len) != frame.len) {
        return false;
    }
    const uint8_t descriptor = frame.data[4];
    const bool single = descriptor & SINGLE_SEGMENT;
    const size_t size_field = descriptor >> 6 ? (size_t)1 << (descriptor >> 6) : single;
    const size_t header = 5 + !single + size_field;
    const size_t trailer = descriptor & HAS_CHECKSUM ? CHECKSUM_SIZE : 0;
    *blocks = lp_cursor_of(frame.data + header, frame.len - header - trailer);
    return !(descriptor & HAS_DICTIONARY);
}
