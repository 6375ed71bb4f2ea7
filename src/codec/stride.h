/*
 * stride.h: zstd for numbers of a fixed width, without a search for matches.
 *
 * In ids, times and amounts, only a few bytes differ from one value to the next:
 *
 *     3a 91 07 00 00 00 00 00 | c4 1e 22 00 00 00 00 00 | ...
 *
 * That is three literals and a match of five bytes at a distance of eight, over and over. zstd can
 * state one such sequence once for a whole block, so the block holds only the bytes that vary.
 * Values that break the pattern are stored between the blocks.
 */
#pragma once

#include "base/buffer.h"

/*
 * Appends a frame that holds `plain`, which is padded, and whose bytes from `start` are values of
 * `width` bytes. False, with nothing appended, if they have no such pattern.
 */
bool lp_stride_compress(lp_cursor plain, size_t start, size_t width, lp_buffer *out);
