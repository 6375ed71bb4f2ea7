/*
 * hybrid.h: the mix of runs and bit-packing that holds levels and dictionary indices
 * (Encodings.md, RLE). All arrays, the encoded bytes included, are followed by LP_PADDING.
 */
#pragma once

#include "base/buffer.h"

/* Each decodes exactly `count` values. Bytes after them are ignored, as writers pad. */
lp_status lp_pq_decode_levels(lp_cursor in, int width, size_t count, uint8_t *out, lp_error *err);
lp_status lp_pq_decode_indices(lp_cursor in, int width, size_t count, uint32_t *out, lp_error *err);

/* Each appends the runs, with neither a length nor a width in front. The width is at least one. */
void lp_pq_encode_levels(const uint8_t *levels, size_t count, int width, lp_buffer *out);
void lp_pq_encode_indices(const uint32_t *indices, size_t count, int width, lp_buffer *out);

/* Appends bit-packed values alone, padded with zeros to a multiple of eight. */
void lp_pq_pack_levels(const uint8_t *levels, size_t count, int width, lp_buffer *out);
