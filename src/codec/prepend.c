/*
 * Putting bytes in front of a compressed stream without compressing anything. Matches refer
 * backwards by distance, so they stay valid when uncompressed bytes are stored before them.
 */
#include "codec/compress.h"

#include "codec/zstd_frame.h"

static bool prepend_zstd(lp_cursor prefix, lp_cursor *packed, size_t total, lp_buffer *out)
{
    /* No block may be larger than the window, which is now the content. */
    lp_cursor blocks;
    if (!lp_zstd_find_blocks(*packed, &blocks) || blocks.len > total + LP_ZSTD_BLOCK_HEADER) {
        return false;
    }
    lp_zstd_start_frame(total, out);
    lp_zstd_put_raw_blocks(prefix, false, out);
    *packed = blocks;
    return true;
}

static bool prepend_snappy(lp_cursor prefix, lp_cursor *packed, size_t total, lp_buffer *out)
{
    enum { LITERAL_WITH_THREE_BYTE_LENGTH = 62 << 2 };
    uint64_t old_size;
    lp_error ignored;
    if (lp_cursor_varint(packed, &old_size, &ignored) != LP_OK) {
        return false;
    }
    lp_buffer_varint(out, total);
    if (prefix.len > 0) {
        lp_buffer_u32(out, LITERAL_WITH_THREE_BYTE_LENGTH | (uint32_t)(prefix.len - 1) << 8);
        lp_buffer_append(out, prefix.data, prefix.len);
    }
    return true;
}

bool lp_compress_prepend(lp_codec codec, lp_cursor prefix, lp_cursor *packed, size_t size,
                         lp_buffer *out)
{
    const size_t total = prefix.len + size;
    if (total > LP_ZSTD_LARGEST_FRAME) {
        return false;
    }
    switch (codec) {
    case LP_CODEC_NONE:
        lp_buffer_append(out, prefix.data, prefix.len);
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
    if (codec == LP_CODEC_ZSTD && plain.len <= LP_ZSTD_LARGEST_FRAME) {
        lp_zstd_start_frame(plain.len, out);
        lp_zstd_put_raw_blocks(plain, true, out);
        return true;
    }
    lp_cursor empty_snappy = lp_cursor_of("\0", 1);
    return codec == LP_CODEC_SNAPPY && lp_compress_prepend(codec, plain, &empty_snappy, 0, out);
}
