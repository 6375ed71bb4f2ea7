#include "codec/compress.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lz4frame.h>
#include <pthread.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* for ZSTD_decompressBound, and the name of one parameter */
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limit.h"
#include "base/units.h"
#include "codec/snappy_reader.h"

/* ---- Names ---- */

static const struct {
    const char *name;
    int default_level;
    int lowest_level;
    int highest_level;
} codecs[LP_CODEC_COUNT] = {
    [LP_CODEC_NONE] = {"uncompressed", 0, 0, 0}, [LP_CODEC_SNAPPY] = {"snappy", 0, 0, 0},
    [LP_CODEC_GZIP] = {"gzip", 6, 1, 12},        [LP_CODEC_LZO] = {"lzo", 0, 0, 0},
    [LP_CODEC_BROTLI] = {"brotli", 4, 1, 11},    [LP_CODEC_LZ4_HADOOP] = {"lz4_hadoop", 0, 0, 0},
    [LP_CODEC_ZSTD] = {"zstd", 1, -7, 22},       [LP_CODEC_LZ4_RAW] = {"lz4_raw", 0, 0, 0},
    [LP_CODEC_DEFLATE] = {"deflate", 6, 1, 12},
};

const char *lp_codec_name(lp_codec codec)
{
    return codecs[codec].name;
}

static lp_status parse_level(const char *text, lp_compression *how, lp_error *err)
{
    const char *name = codecs[how->codec].name;
    const int lowest = codecs[how->codec].lowest_level;
    const int highest = codecs[how->codec].highest_level;
    if (highest == 0) {
        return lp_fail(err, LP_USAGE, "%s has no levels", name);
    }
    char *end;
    const long level = strtol(text, &end, 10);
    if (end == text || *end || level < lowest || level > highest) {
        return lp_fail(err, LP_USAGE, "the level of %s is a number from %d to %d, not '%s'", name,
                       lowest, highest, text);
    }
    how->level = (int)level;
    return LP_OK;
}

lp_status lp_compression_parse(const char *text, lp_compression *out, lp_error *err)
{
    /* Parquet has deprecated Hadoop's LZ4 framing, so "lz4" is written as LZ4_RAW. */
    static const struct {
        const char *name;
        lp_codec codec;
    } names[] = {
        {"zstd", LP_CODEC_ZSTD},     {"snappy", LP_CODEC_SNAPPY},     {"gzip", LP_CODEC_GZIP},
        {"brotli", LP_CODEC_BROTLI}, {"lz4", LP_CODEC_LZ4_RAW},       {"lz4_raw", LP_CODEC_LZ4_RAW},
        {"none", LP_CODEC_NONE},     {"uncompressed", LP_CODEC_NONE},
    };
    const size_t length = strcspn(text, ":");
    for (size_t i = 0; i < LP_COUNT(names); i++) {
        if (strlen(names[i].name) == length && strncasecmp(text, names[i].name, length) == 0) {
            *out = (lp_compression){.codec = names[i].codec};
            return text[length] ? parse_level(text + length + 1, out, err) : LP_OK;
        }
    }
    return lp_fail(err, LP_USAGE,
                   "unknown codec '%.*s'; choose zstd, snappy, gzip, brotli, lz4 or uncompressed",
                   (int)length, text);
}

uint32_t lp_crc32(lp_cursor bytes)
{
    return lp_crc32_continue(0, bytes);
}

uint32_t lp_crc32_continue(uint32_t earlier, lp_cursor bytes)
{
    return bytes.len > 0 ? libdeflate_crc32(earlier, bytes.data, bytes.len) : earlier;
}

/* ---- Each thread's contexts, made on first use ---- */

typedef struct {
    ZSTD_CCtx *zstd_compressor;
    ZSTD_DCtx *zstd_decompressor;
    struct libdeflate_compressor *deflater;
    int deflater_level;
    struct libdeflate_decompressor *inflater;
} thread_contexts;

static pthread_key_t contexts_key;

static void free_contexts(void *argument)
{
    thread_contexts *contexts = argument;
    ZSTD_freeCCtx(contexts->zstd_compressor);
    ZSTD_freeDCtx(contexts->zstd_decompressor);
    libdeflate_free_compressor(contexts->deflater);
    libdeflate_free_decompressor(contexts->inflater);
    *contexts = (thread_contexts){0};
}

static void create_contexts_key(void)
{
    pthread_key_create(&contexts_key, free_contexts);
}

static thread_contexts *my_contexts(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local thread_contexts contexts;
    pthread_once(&once, create_contexts_key);
    pthread_setspecific(contexts_key, &contexts);
    return &contexts;
}

static ZSTD_DCtx *zstd_decompressor(void)
{
    thread_contexts *contexts = my_contexts();
    if (!contexts->zstd_decompressor) {
        contexts->zstd_decompressor = ZSTD_createDCtx();
    }
    return contexts->zstd_decompressor;
}

/* ---- Compressing. Each returns the size written, or zero when out of memory. ---- */

static size_t compress_zstd(lp_compression how, lp_cursor plain, uint8_t *out, size_t room)
{
    thread_contexts *contexts = my_contexts();
    if (!contexts->zstd_compressor && !(contexts->zstd_compressor = ZSTD_createCCtx())) {
        return 0;
    }
    ZSTD_CCtx *context = contexts->zstd_compressor;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    /*
     * The lowest level skips nearly all matching, and Huffman coding too unless it is asked for.
     * That parameter is experimental: if a library rejects it, we work at full effort.
     */
    if (how.effort == LP_EFFORT_ENTROPY &&
        !ZSTD_isError(
            ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable))) {
        how.level = ZSTD_minCLevel();
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, how.level);
    const size_t size = ZSTD_compress2(context, out, room, plain.data, plain.len);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t compress_deflate(lp_compression how, lp_cursor plain, uint8_t *out, size_t room)
{
    thread_contexts *contexts = my_contexts();
    if (!contexts->deflater || contexts->deflater_level != how.level) {
        libdeflate_free_compressor(contexts->deflater);
        contexts->deflater = libdeflate_alloc_compressor(how.level);
        contexts->deflater_level = how.level;
    }
    if (!contexts->deflater) {
        return 0;
    }
    return how.codec == LP_CODEC_GZIP
               ? libdeflate_gzip_compress(contexts->deflater, plain.data, plain.len, out, room)
               : libdeflate_deflate_compress(contexts->deflater, plain.data, plain.len, out, room);
}

static size_t compress_into(lp_compression how, lp_cursor plain, uint8_t *out, size_t room)
{
    const char *text = (const char *)plain.data;
    switch (how.codec) {
    case LP_CODEC_ZSTD:
        return compress_zstd(how, plain, out, room);
    case LP_CODEC_SNAPPY:
        return snappy_compress(text, plain.len, (char *)out, &room) == SNAPPY_OK ? room : 0;
    case LP_CODEC_BROTLI:
        return BrotliEncoderCompress(how.level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC,
                                     plain.len, plain.data, &room, out)
                   ? room
                   : 0;
    case LP_CODEC_LZ4_RAW:
        return (size_t)LZ4_compress_default(text, (char *)out, (int)plain.len,
                                            (int)LP_MIN(room, INT_MAX));
    default:
        return compress_deflate(how, plain, out, room);
    }
}

lp_status lp_compress(lp_compression how, lp_cursor plain, lp_buffer *out, lp_error *err)
{
    if (how.codec == LP_CODEC_NONE) {
        lp_buffer_append(out, plain.data, plain.len);
        return lp_buffer_check(out, err);
    }
    if (how.codec == LP_CODEC_LZO || how.codec == LP_CODEC_LZ4_HADOOP) {
        return lp_fail(err, LP_REFUSED, "cannot write the codec %s", lp_codec_name(how.codec));
    }
    if (plain.len > LZ4_MAX_INPUT_SIZE) {
        return lp_fail(err, LP_REFUSED, "cannot compress a block of %zu bytes", plain.len);
    }
    if (how.effort == LP_EFFORT_STORE && lp_compress_store(how.codec, plain, out)) {
        return lp_buffer_check(out, err);
    }
    if (how.level == 0) {
        how.level = codecs[how.codec].default_level;
    }
    if (plain.len == 0) {
        plain = lp_cursor_of_text("");
    }
    const size_t room = plain.len + plain.len / 6 + 1024; /* snappy's bound is the loosest */
    uint8_t *start = lp_buffer_reserve(out, room);
    const size_t size = start ? compress_into(how, plain, start, room) : 0;
    LP_TRY_ALLOC(size, err);
    out->len += size;
    return LP_OK;
}

/* ---- Decompressing ---- */

enum {
    BEST_SNAPPY_RATIO = 32,        /* an element of three bytes gives at most 64 */
    LARGEST_UNDOUBTED = 4 * LP_MB, /* a claim of more is checked before room is made for it */
    LARGEST_GUESS = 128 * LP_MB,
    LARGEST_UNSIZED = LP_GB,
};

typedef enum { UNPACKED, NEEDS_ROOM, DAMAGED, OUT_OF_MEMORY } outcome;

/* In each of these, `*size` is the room at `out` on entry, and the bytes produced on return. */

static outcome unpack_zstd(lp_cursor packed, uint8_t *out, size_t *size)
{
    ZSTD_DCtx *context = zstd_decompressor();
    if (!context) {
        return OUT_OF_MEMORY;
    }
    *size = ZSTD_decompressDCtx(context, out, *size, packed.data, packed.len);
    if (!ZSTD_isError(*size)) {
        return UNPACKED;
    }
    return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
}

static outcome unpack_snappy(lp_cursor packed, uint8_t *out, size_t *size)
{
    uint64_t length;
    lp_error ignored;
    if (lp_cursor_varint(&packed, &length, &ignored) != LP_OK ||
        length / BEST_SNAPPY_RATIO > packed.len) {
        return DAMAGED;
    }
    if (length > *size) {
        return NEEDS_ROOM;
    }
    *size = length;
    return lp_snappy_read_elements(packed, out, length) ? UNPACKED : DAMAGED;
}

/* A gzip stream may have several members. Some Avro writers leave bytes after a deflate stream. */
static outcome unpack_deflate(bool gzip, lp_cursor packed, uint8_t *out, size_t *size)
{
    thread_contexts *contexts = my_contexts();
    if (!contexts->inflater && !(contexts->inflater = libdeflate_alloc_decompressor())) {
        return OUT_OF_MEMORY;
    }
    size_t total = 0;
    do {
        size_t taken;
        size_t produced;
        const enum libdeflate_result result =
            (gzip ? libdeflate_gzip_decompress_ex : libdeflate_deflate_decompress_ex)(
                contexts->inflater, packed.data, packed.len, out + total, *size - total, &taken,
                &produced);
        if (result != LIBDEFLATE_SUCCESS) {
            return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
        }
        packed = lp_cursor_of(packed.data + taken, packed.len - taken);
        total += produced;
    } while (gzip && packed.len > 0);
    *size = total;
    return UNPACKED;
}

static outcome unpack_lz4_block(lp_cursor packed, uint8_t *out, size_t *size)
{
    if (packed.len > INT_MAX || *size > INT_MAX) {
        return DAMAGED;
    }
    const int produced =
        LZ4_decompress_safe((const char *)packed.data, (char *)out, (int)packed.len, (int)*size);
    if (produced < 0) {
        return DAMAGED;
    }
    *size = (size_t)produced;
    return UNPACKED;
}

static bool take_big_endian(lp_cursor *in, size_t *value)
{
    if (in->len < 4) {
        return false;
    }
    *value = __builtin_bswap32(lp_load_u32(in->data));
    *in = lp_cursor_of(in->data + 4, in->len - 4);
    return true;
}

/* Hadoop's framing: a plain length, then length-prefixed blocks that add up to it; and again. */
static bool unpack_lz4_hadoop(lp_cursor packed, uint8_t *out, size_t size)
{
    size_t left;
    while (take_big_endian(&packed, &left) && left <= size) {
        while (left > 0) {
            size_t length;
            size_t produced = left;
            if (!take_big_endian(&packed, &length) || length > packed.len ||
                unpack_lz4_block(lp_cursor_of(packed.data, length), out, &produced) != UNPACKED) {
                return false;
            }
            packed = lp_cursor_of(packed.data + length, packed.len - length);
            out += produced;
            size -= produced;
            left -= produced;
        }
    }
    return packed.len == 0 && size == 0;
}

static bool unpack_lz4_frame(lp_cursor packed, uint8_t *out, size_t size)
{
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION))) {
        return false;
    }
    size_t produced = size;
    const size_t more = LZ4F_decompress(context, out, &produced, packed.data, &packed.len, NULL);
    LZ4F_freeDecompressionContext(context);
    return more == 0 && produced == size;
}

static outcome unpack(lp_codec codec, lp_cursor packed, uint8_t *out, size_t *size)
{
    switch (codec) {
    case LP_CODEC_ZSTD:
        return unpack_zstd(packed, out, size);
    case LP_CODEC_SNAPPY:
        return unpack_snappy(packed, out, size);
    case LP_CODEC_GZIP:
    case LP_CODEC_DEFLATE:
        return unpack_deflate(codec == LP_CODEC_GZIP, packed, out, size);
    case LP_CODEC_BROTLI:
        return BrotliDecoderDecompress(packed.len, packed.data, size, out) ==
                       BROTLI_DECODER_RESULT_SUCCESS
                   ? UNPACKED
                   : DAMAGED;
    case LP_CODEC_LZ4_HADOOP:
        /* Writers have put three different framings under this one name. */
        if (unpack_lz4_hadoop(packed, out, *size) || unpack_lz4_frame(packed, out, *size)) {
            return UNPACKED;
        }
        return unpack_lz4_block(packed, out, size);
    case LP_CODEC_LZ4_RAW:
        return unpack_lz4_block(packed, out, size);
    default:
        if (packed.len > *size) {
            return NEEDS_ROOM;
        }
        *size = packed.len;
        if (packed.len > 0) {
            memcpy(out, packed.data, packed.len);
        }
        return UNPACKED;
    }
}

static lp_status report(outcome result, lp_codec codec, lp_error *err)
{
    if (result == OUT_OF_MEMORY) {
        return lp_no_memory(err);
    }
    return lp_fail(err, LP_CORRUPT, "damaged %s data", lp_codec_name(codec));
}

static lp_status lack_room(size_t size, lp_error *err)
{
    char text[LP_UNIT_TEXT_SIZE];
    lp_error_set_no_memory(err);
    lp_error_note(err, "decompressing to %s", lp_format_size((int64_t)size, text));
    return LP_NO_MEMORY;
}

/* The most that `packed` can decompress to, told without decompressing it. */
static uint64_t unpacked_bound(lp_codec codec, lp_cursor packed)
{
    enum { BEST_LZ4_RATIO = 255, BEST_DEFLATE_RATIO = 1032 };
    switch (codec) {
    case LP_CODEC_NONE:
        return packed.len;
    case LP_CODEC_SNAPPY: {
        uint64_t length;
        const bool has_length = lp_cursor_varint(&packed, &length, &(lp_error){0}) == LP_OK;
        return has_length && length / BEST_SNAPPY_RATIO <= packed.len ? length : 0;
    }
    case LP_CODEC_ZSTD: {
        const uint64_t bound = ZSTD_decompressBound(packed.data, packed.len);
        return bound == ZSTD_CONTENTSIZE_ERROR ? 0 : bound;
    }
    case LP_CODEC_GZIP:
    case LP_CODEC_DEFLATE:
        return packed.len * BEST_DEFLATE_RATIO;
    case LP_CODEC_LZ4_HADOOP:
    case LP_CODEC_LZ4_RAW:
        return packed.len * BEST_LZ4_RATIO;
    default:
        return UINT64_MAX; /* a dozen bytes of brotli give 16 MB */
    }
}

lp_status lp_decompress(lp_codec codec, lp_cursor packed, size_t size, lp_buffer *out,
                        lp_error *err)
{
    if (codec == LP_CODEC_LZO) {
        return lp_fail(err, LP_REFUSED, "the codec LZO is not supported");
    }
    if (size > LARGEST_UNDOUBTED && size > unpacked_bound(codec, packed)) {
        return lp_fail(err, LP_CORRUPT, "damaged %s data: %zu bytes cannot hold %zu",
                       lp_codec_name(codec), packed.len, size);
    }
    uint8_t *start = lp_buffer_reserve(out, size);
    if (!start) {
        return lack_room(size, err);
    }
    if (size == 0 && packed.len == 0) {
        return LP_OK;
    }
    /* Decoders run their fast loops to the end when there is room to spare. */
    size_t produced = codec == LP_CODEC_ZSTD ? size + LP_PADDING : size;
    const outcome result = unpack(codec, packed, start, &produced);
    if (result != UNPACKED || produced != size) {
        return report(result, codec, err);
    }
    out->len += size;
    return LP_OK;
}

lp_status lp_decompress_within(lp_codec codec, lp_cursor packed, size_t limit, lp_buffer *out,
                               lp_error *err)
{
    uint8_t *start = lp_buffer_reserve(out, limit);
    if (!start) {
        return lack_room(limit, err);
    }
    size_t size = limit;
    const outcome result = unpack(codec, packed, start, &size);
    if (result != UNPACKED) {
        return report(result, codec, err);
    }
    out->len += size;
    return LP_OK;
}

/* Counts a stream's bytes without keeping them, until it ends, breaks or passes the limit. */
static lp_status measure_deflate(bool gzip, lp_cursor packed, uint64_t *size, lp_error *err)
{
    enum { GZIP_WRAPPER = 16 };
    z_stream stream = {.next_in = packed.data, .avail_in = (uInt)LP_MIN(packed.len, UINT_MAX)};
    LP_TRY_ALLOC(inflateInit2(&stream, gzip ? MAX_WBITS + GZIP_WRAPPER : -MAX_WBITS) == Z_OK, err);
    uint8_t scratch[64 * LP_KB];
    *size = 0;
    for (int result = Z_OK; result == Z_OK && *size <= LARGEST_UNSIZED;) {
        stream.next_out = scratch;
        stream.avail_out = sizeof scratch;
        result = inflate(&stream, Z_NO_FLUSH);
        *size += sizeof scratch - stream.avail_out;
        if (result == Z_STREAM_END && gzip && stream.avail_in > 0) {
            result = inflateReset(&stream);
        }
    }
    inflateEnd(&stream);
    return LP_OK;
}

static lp_status decompress_measured(lp_codec codec, lp_cursor packed, lp_buffer *out,
                                     lp_error *err)
{
    uint64_t size = unpacked_bound(codec, packed);
    if (codec == LP_CODEC_GZIP || codec == LP_CODEC_DEFLATE) {
        LP_TRY(measure_deflate(codec == LP_CODEC_GZIP, packed, &size, err));
    }
    LP_TRY(lp_limit_check("the decompressed metadata", size, LARGEST_UNSIZED, err));
    return lp_decompress_within(codec, packed, size, out, err);
}

/* Guessing the size is quickest. But a few kilobytes can fill any memory, so guesses stay small. */
lp_status lp_decompress_unsized(lp_codec codec, lp_cursor packed, lp_buffer *out, lp_error *err)
{
    const size_t affordable = LP_MIN(lp_memory_available() / 4, LARGEST_GUESS);
    for (size_t room = packed.len * 8 + 4096; room <= affordable; room *= 4) {
        uint8_t *start = lp_buffer_reserve(out, room);
        LP_TRY_ALLOC(start, err);
        size_t size = out->capacity - out->len;
        const outcome result = unpack(codec, packed, start, &size);
        if (result == UNPACKED) {
            out->len += size;
            return LP_OK;
        }
        if (result != NEEDS_ROOM) {
            return report(result, codec, err);
        }
    }
    return decompress_measured(codec, packed, out, err);
}
