#include "orc/footer.h"

#include "codec/compress.h"
#include "codec/protobuf.h"
#include "model/facts.h"

enum {
    USUAL_TAIL_SIZE = 16 * LP_KB,
    MAX_FOOTER_SIZE = 64 * LP_MB,
    CHUNK_HEADER_SIZE = 3,
    MAX_CHUNK_SIZE = 8 * LP_MB, /* a chunk's length has 23 bits */
    USUAL_CHUNK_SIZE = 256 * LP_KB,
};

/* Field numbers and values, from orc_proto.proto. */
enum { FOOTER_LENGTH = 1, COMPRESSION = 2, CHUNK_SIZE = 3, WRITER_VERSION = 6 };
enum { TYPES = 4, ROWS = 6, STATISTICS = 7, WRITER = 9, CALENDAR = 11 };
enum { PROLEPTIC_GREGORIAN = 2 };

static const lp_codec CODECS[] = {LP_CODEC_NONE,    LP_CODEC_DEFLATE, LP_CODEC_SNAPPY, LP_CODEC_LZO,
                                  LP_CODEC_LZ4_RAW, LP_CODEC_ZSTD,    LP_CODEC_BROTLI};

static const char MAGIC[] = "ORC";
enum { MAGIC_SIZE = sizeof MAGIC - 1 };

typedef struct {
    lp_store *store;
    const char *location;
    int64_t size;
    lp_buffer bytes;
} file_part;

typedef struct {
    size_t size; /* with its length */
    size_t footer_size;
    lp_codec codec;
    size_t chunk_size;
    uint64_t writer_version;
} postscript;

static lp_status fetch(file_part *part, int64_t offset, size_t length, lp_error *err)
{
    int64_t size;
    part->bytes.len = 0;
    LP_TRY(part->store->ops->read(part->store, part->location, offset, length, &part->bytes, &size,
                                  err));
    if (size != part->size || part->bytes.len != length) {
        return lp_fail(err, LP_CORRUPT, "the file changed while it was read");
    }
    return LP_OK;
}

static lp_status explain_missing_postscript(file_part *part, lp_error *err)
{
    LP_TRY(fetch(part, 0, (size_t)LP_MIN(part->size, MAGIC_SIZE), err));
    return lp_cursor_is(lp_buffer_bytes(&part->bytes), MAGIC)
               ? lp_fail(err, LP_CORRUPT,
                         "the ORC file has no footer: it is cut short, or still being written")
               : lp_fail(err, LP_CORRUPT, "not an ORC file");
}

static lp_status read_postscript(file_part *tail, postscript *out, lp_error *err)
{
    LP_TRY(fetch(tail, LP_FROM_END, (size_t)LP_MIN(tail->size, USUAL_TAIL_SIZE), err));
    const uint8_t *last = tail->bytes.data + tail->bytes.len - 1;
    const size_t length = *last;
    if (length < MAGIC_SIZE || length >= tail->bytes.len ||
        memcmp(last - MAGIC_SIZE, MAGIC, MAGIC_SIZE) != 0) {
        return explain_missing_postscript(tail, err);
    }
    lp_protobuf_field fields[WRITER_VERSION + 1];
    LP_TRY_NOTE(
        lp_protobuf_read(lp_cursor_of(last - length, length), fields, LP_COUNT(fields), err), err,
        "decoding the ORC postscript");
    const uint64_t compression = fields[COMPRESSION].integer;
    if (compression >= LP_COUNT(CODECS)) {
        return lp_fail(err, LP_REFUSED, "the ORC codec %" PRIu64 " is not supported", compression);
    }
    *out = (postscript){
        .size = length + 1,
        .footer_size = fields[FOOTER_LENGTH].integer,
        .codec = CODECS[compression],
        .chunk_size = fields[CHUNK_SIZE].number ? LP_MIN(fields[CHUNK_SIZE].integer, MAX_CHUNK_SIZE)
                                                : USUAL_CHUNK_SIZE,
        .writer_version = fields[WRITER_VERSION].integer,
    };
    if (out->footer_size > (size_t)tail->size - out->size) {
        return lp_fail(err, LP_CORRUPT, "the ORC footer is said to be longer than its file");
    }
    return LP_OK;
}

static lp_status check_footer_size(size_t size, lp_error *err)
{
    return size > MAX_FOOTER_SIZE ? lp_fail(err, LP_REFUSED, "the ORC footer is longer than 64 MB")
                                  : LP_OK;
}

/* Each chunk starts with twice its length, plus one if it was left uncompressed. */
static lp_status unpack(const postscript *script, lp_cursor packed, lp_buffer *out, lp_error *err)
{
    if (script->codec == LP_CODEC_NONE) {
        lp_buffer_append(out, packed.data, packed.len);
        return lp_buffer_check(out, err);
    }
    while (packed.len > 0) {
        lp_cursor bytes;
        uint32_t header = 0;
        LP_TRY(lp_cursor_take(&packed, CHUNK_HEADER_SIZE, &bytes, err));
        memcpy(&header, bytes.data, CHUNK_HEADER_SIZE);
        LP_TRY(lp_cursor_take(&packed, header >> 1, &bytes, err));
        const lp_codec codec = header & 1 ? LP_CODEC_NONE : script->codec;
        if (codec == LP_CODEC_LZO) {
            return lp_fail(err, LP_REFUSED, "the ORC codec LZO is not supported");
        }
        LP_TRY(lp_decompress_within(codec, bytes, LP_MAX(script->chunk_size, bytes.len), out, err));
        LP_TRY(check_footer_size(out->len, err));
    }
    return LP_OK;
}

static lp_status decode(lp_orc_footer *footer, lp_error *err)
{
    for (lp_cursor message = lp_buffer_bytes(&footer->bytes); message.len > 0;) {
        lp_protobuf_field field;
        LP_TRY(lp_protobuf_next(&message, &field, err));
        switch (field.number) {
        case TYPES:
            LP_TRY_ALLOC(LP_PUSH(&footer->arena, &footer->types, field.bytes), err);
            break;
        case STATISTICS:
            LP_TRY_ALLOC(LP_PUSH(&footer->arena, &footer->statistics, field.bytes), err);
            break;
        case ROWS:
            footer->rows = (int64_t)field.integer;
            break;
        case WRITER:
            footer->writer = field.integer;
            break;
        case CALENDAR:
            footer->is_proleptic = field.integer == PROLEPTIC_GREGORIAN;
            break;
        default:
            break;
        }
        if (LP_MAX(footer->types.count, footer->statistics.count) > LP_MAX_FILE_FIELDS) {
            return lp_fail(err, LP_REFUSED, "the file has more than %d fields", LP_MAX_FILE_FIELDS);
        }
    }
    return footer->rows < 0 ? lp_fail(err, LP_CORRUPT, "the row count is negative") : LP_OK;
}

static lp_status read_footer(file_part *tail, lp_orc_footer *out, lp_error *err)
{
    postscript script;
    LP_TRY(read_postscript(tail, &script, err));
    LP_TRY(check_footer_size(script.footer_size, err));
    out->writer_version = script.writer_version;
    const size_t needed = script.footer_size + script.size;
    if (needed > tail->bytes.len) {
        LP_TRY(fetch(tail, LP_FROM_END, needed, err));
    }
    const lp_cursor packed =
        lp_cursor_of(tail->bytes.data + tail->bytes.len - needed, script.footer_size);
    LP_TRY_NOTE(unpack(&script, packed, &out->bytes, err), err, "unpacking the ORC footer");
    LP_TRY_NOTE(decode(out, err), err, "decoding the ORC footer");
    return LP_OK;
}

lp_status lp_orc_footer_read(lp_store *store, const char *location, int64_t size,
                             lp_orc_footer *out, lp_error *err)
{
    *out = (lp_orc_footer){0};
    if (size == 0) {
        return lp_fail(err, LP_CORRUPT, "the file is empty");
    }
    file_part tail = {.store = store, .location = location, .size = size};
    const lp_status status = read_footer(&tail, out, err);
    lp_buffer_release(&tail.bytes);
    return status;
}

void lp_orc_footer_release(lp_orc_footer *footer)
{
    lp_buffer_release(&footer->bytes);
    lp_arena_release(&footer->arena);
    *footer = (lp_orc_footer){0};
}
