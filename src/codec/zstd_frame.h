/*
 * zstd_frame.h: the framing of zstd (RFC 8878), for the streams that we put together ourselves.
 */
#pragma once

#include "base/buffer.h"

enum {
    LP_ZSTD_LARGEST_BLOCK = 128 * 1024,
    LP_ZSTD_BLOCK_HEADER = 3,

    /* A single segment is its own window, and this is the largest that every decoder must take. */
    LP_ZSTD_LARGEST_FRAME = 8 * 1024 * 1024,
};

typedef enum { LP_ZSTD_RAW_BLOCK = 0, LP_ZSTD_COMPRESSED_BLOCK = 2 } lp_zstd_block_type;

/* Starts a frame of a single segment, which decompresses to `size` bytes. */
void lp_zstd_start_frame(size_t size, lp_buffer *out);

void lp_zstd_put_block_header(lp_zstd_block_type type, size_t size, bool is_last, lp_buffer *out);

/* Appends the bytes uncompressed. If `ends_frame`, even no bytes make a block. */
void lp_zstd_put_raw_blocks(lp_cursor bytes, bool ends_frame, lp_buffer *out);

/* Finds the blocks of a stream that is exactly one ordinary frame. */
bool lp_zstd_find_blocks(lp_cursor frame, lp_cursor *blocks);
