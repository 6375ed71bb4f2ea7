/*
 * compress.h: the block codecs of Parquet, Avro and gzipped metadata.
 * Any thread may call these; each keeps its own contexts.
 */
#pragma once

#include "base/buffer.h"

/* Numbered as in Parquet, up to LZ4_RAW. */
typedef enum {
    LP_CODEC_NONE,
    LP_CODEC_SNAPPY,
    LP_CODEC_GZIP,
    LP_CODEC_LZO, /* known by name only, and refused */
    LP_CODEC_BROTLI,
    LP_CODEC_LZ4_HADOOP,
    LP_CODEC_ZSTD,
    LP_CODEC_LZ4_RAW,
    LP_CODEC_DEFLATE, /* without a header, as in Avro */
    LP_CODEC_COUNT,
} lp_codec;

/* Every decoder reads the result. A codec that lacks a shortcut works at full effort. */
typedef enum {
    LP_EFFORT_FULL,
    LP_EFFORT_ENTROPY, /* code the bytes by frequency, and look for no matches: zstd */
    LP_EFFORT_STORE,   /* only frame them: zstd and snappy */
} lp_effort;

typedef struct {
    lp_codec codec;
    int level; /* zero for our default */
    lp_effort effort;
} lp_compression;

const char *lp_codec_name(lp_codec codec);

/* "zstd", "ZSTD:3", "uncompressed". LP_USAGE lists the names, or the range of levels. */
lp_status lp_compression_parse(const char *text, lp_compression *out, lp_error *err);

/* Each appends to `out`. */
lp_status lp_compress(lp_compression how, lp_cursor plain, lp_buffer *out, lp_error *err);

/* LP_CORRUPT unless the result is exactly `size` bytes. */
lp_status lp_decompress(lp_codec codec, lp_cursor packed, size_t size, lp_buffer *out,
                        lp_error *err);

/* LP_CORRUPT if the result is more than `limit` bytes. */
lp_status lp_decompress_within(lp_codec codec, lp_cursor packed, size_t limit, lp_buffer *out,
                               lp_error *err);

/* For streams whose size is not recorded: none, snappy, gzip, deflate and zstd. Refused past 1 GB.
 */
lp_status lp_decompress_unsized(lp_codec codec, lp_cursor packed, lp_buffer *out, lp_error *err);

/*
 * Makes a stream that decompresses to `prefix` followed by the `size` bytes that `*packed` holds,
 * without compressing anything: appends its start, and cuts `*packed` to its rest. False, with
 * nothing changed, where the codec or this stream does not allow it. `*packed` must already have
 * been decompressed once.
 */
bool lp_compress_prepend(lp_codec codec, lp_cursor prefix, lp_cursor *packed, size_t size,
                         lp_buffer *out);

/* Appends a stream that holds `plain` uncompressed. False as for lp_compress_prepend. */
bool lp_compress_store(lp_codec codec, lp_cursor plain, lp_buffer *out);

/* gzip's CRC-32; and that of earlier bytes followed by these. */
uint32_t lp_crc32(lp_cursor bytes);
uint32_t lp_crc32_continue(uint32_t earlier, lp_cursor bytes);
