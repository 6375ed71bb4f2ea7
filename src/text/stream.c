#include "text/stream.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/ascii.h"
#include "base/utf8.h"

enum { PIECE_SIZE = 128 * LP_KB, SIGNATURE_SIZE = 8, MAX_NAME_SIZE = 64 * LP_KB };

typedef struct {
    const char *bytes;
    size_t size;
    const char *name;
} signature;

#define SIGNATURE(bytes, name) \
    { \
        bytes, sizeof(bytes) - 1, name \
    }

static const signature FOREIGN[] = {
    SIGNATURE("\x28\xb5\x2f\xfd", "compressed with zstd"),
    SIGNATURE("BZh91AY&", "compressed with bzip2"),
    SIGNATURE("\xfd\x37zXZ", "compressed with xz"),
    SIGNATURE("\x04\x22\x4d\x18", "compressed with LZ4"),
    SIGNATURE("PK\x03\x04", "a zip archive or a workbook"),
    SIGNATURE("PAR1\x15", "a Parquet file"),
    SIGNATURE("Obj\x01", "an Avro file"),
    SIGNATURE("%PDF-", "a PDF document"),
    SIGNATURE("<!DOCTYPE", "a web page"),
    SIGNATURE("<!doctype", "a web page"),
    SIGNATURE("<html", "a web page"),
    SIGNATURE("<?xml", "an XML document"),
};

static const signature MARKS[] = {
    SIGNATURE("\xff\xfe\0\0", "UTF-32LE"),
    SIGNATURE("\0\0\xfe\xff", "UTF-32BE"),
    SIGNATURE("\xff\xfe", "UTF-16LE"),
    SIGNATURE("\xfe\xff", "UTF-16BE"),
};

static const char *match(lp_cursor start, const signature *signatures, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (start.len >= signatures[i].size &&
            !memcmp(start.data, signatures[i].bytes, signatures[i].size)) {
            return signatures[i].name;
        }
    }
    return NULL;
}

/* ---- Bytes ---- */

static lp_status start_inflating(lp_text_stream *stream, lp_error *err)
{
    enum { GZIP_WRAPPER = 16 };
    LP_TRY_ALLOC(stream->inflater = lp_alloc_zeroed(1, sizeof *stream->inflater), err);
    LP_TRY_ALLOC(inflateInit2(stream->inflater, MAX_WBITS + GZIP_WRAPPER) == Z_OK, err);
    return LP_OK;
}

/* A gzip file may have several members, and zeros after them. */
static lp_status inflate_piece(lp_text_stream *stream, lp_cursor packed, lp_buffer *out,
                               lp_error *err)
{
    z_stream *inflater = stream->inflater;
    if (!stream->inside_member && packed.data[0] == 0) {
        lp_sequence_skip(&stream->file, 1);
        return LP_OK;
    }
    LP_TRY_ALLOC(inflater->next_out = lp_buffer_reserve(out, PIECE_SIZE), err);
    inflater->avail_out = PIECE_SIZE;
    inflater->next_in = packed.data;
    inflater->avail_in = (uInt)packed.len;
    const int result = inflate(inflater, Z_NO_FLUSH);
    lp_sequence_skip(&stream->file, (int64_t)(packed.len - inflater->avail_in));
    out->len += PIECE_SIZE - inflater->avail_out;
    stream->inside_member = result != Z_STREAM_END;
    switch (result) {
    case Z_STREAM_END:
        inflateReset(inflater);
        return LP_OK;
    case Z_OK:
        return LP_OK;
    case Z_MEM_ERROR:
        return lp_no_memory(err);
    case Z_BUF_ERROR:
        return lp_fail(err, LP_CORRUPT, "the gzip file is cut short, or still being written");
    default:
        return lp_fail(err, LP_CORRUPT, "the gzip file is damaged: %s",
                       inflater->msg ? inflater->msg : "no reason is known");
    }
}

static lp_status read_piece(lp_text_stream *stream, lp_buffer *out, lp_error *err)
{
    lp_cursor bytes;
    LP_TRY(lp_sequence_peek(&stream->file, 1, &bytes, err));
    if (stream->inflater) {
        LP_TRY(inflate_piece(stream, bytes, out, err));
    } else {
        bytes.len = LP_MIN(bytes.len, PIECE_SIZE);
        lp_buffer_append(out, bytes.data, bytes.len);
        lp_sequence_skip(&stream->file, (int64_t)bytes.len);
    }
    stream->at_end = lp_sequence_left(&stream->file) == 0 && !stream->inside_member;
    return lp_buffer_check(out, err);
}

/* ---- Characters ---- */

/* Appends UTF-8, and leaves in `in` what could not be converted. Returns zero or an errno. */
static int convert(iconv_t converter, lp_cursor *in, lp_buffer *out)
{
    enum { MOST_GROWTH = 3 };
    size_t room = in->len * MOST_GROWTH;
    char *start = (char *)lp_buffer_reserve(out, room);
    if (!start) {
        return ENOMEM;
    }
    char *from = (char *)in->data;
    char *to = start;
    const int fault = iconv(converter, &from, &in->len, &to, &room) == (size_t)-1 ? errno : 0;
    in->data = (const uint8_t *)from;
    out->len += (size_t)(to - start);
    return fault;
}

static lp_status open_converter(const char *encoding, iconv_t *out, lp_error *err)
{
    *out = iconv_open("UTF-8", encoding);
    return (intptr_t)*out == -1
               ? lp_fail(err, LP_REFUSED, "this system cannot convert text from %s", encoding)
               : LP_OK;
}

static lp_status decode_piece(lp_text_stream *stream, lp_error *err)
{
    lp_cursor rest = lp_buffer_bytes(&stream->encoded);
    const int fault = convert(stream->converter, &rest, &stream->text);
    lp_buffer_drop_front(&stream->encoded, stream->encoded.len - rest.len);
    LP_TRY(lp_buffer_check(&stream->text, err));
    if (fault == EILSEQ) {
        return lp_fail(err, LP_CORRUPT, "the file starts as %s text, but does not go on so",
                       stream->encoding);
    }
    if (fault && stream->at_end) {
        return lp_fail(err, LP_CORRUPT, "the %s text is cut short inside a character",
                       stream->encoding);
    }
    return LP_OK;
}

/* Without a mark, UTF-16 shows in the zero halves of its first two characters. */
static const char *find_encoding(lp_cursor start)
{
    const char *marked = match(start, MARKS, LP_COUNT(MARKS));
    if (marked || start.len < 4) {
        return marked;
    }
    const uint8_t *b = start.data;
    return b[0] && !b[1] && b[2] && !b[3]   ? "UTF-16LE"
           : !b[0] && b[1] && !b[2] && b[3] ? "UTF-16BE"
                                            : NULL;
}

static lp_status start_decoding(lp_text_stream *stream, lp_error *err)
{
    const char *encoding = find_encoding(lp_buffer_bytes(&stream->text));
    if (!encoding) {
        return LP_OK;
    }
    LP_TRY(open_converter(encoding, &stream->converter, err));
    stream->encoding = encoding;
    stream->encoded = stream->text;
    stream->text = (lp_buffer){0};
    return decode_piece(stream, err);
}

lp_status lp_text_fill(lp_text_stream *stream, size_t wanted, lp_error *err)
{
    while (stream->text.len < wanted && !stream->at_end) {
        LP_TRY(read_piece(stream, stream->encoding ? &stream->encoded : &stream->text, err));
        if (stream->encoding) {
            LP_TRY(decode_piece(stream, err));
        }
    }
    return LP_OK;
}

lp_status lp_text_open(lp_text_stream *stream, lp_store *store, const char *location, int64_t size,
                       lp_error *err)
{
    *stream = (lp_text_stream){.file = {.store = store, .location = location, .size = size}};
    lp_cursor start;
    LP_TRY(lp_sequence_peek(&stream->file, 2, &start, err));
    if (start.len >= 2 && start.data[0] == 0x1f && start.data[1] == 0x8b) {
        LP_TRY(start_inflating(stream, err));
    }
    LP_TRY(lp_text_fill(stream, SIGNATURE_SIZE, err));
    LP_TRY(start_decoding(stream, err));
    start = lp_utf8_skip_mark(lp_buffer_bytes(&stream->text));
    const char *foreign = match(start, FOREIGN, LP_COUNT(FOREIGN));
    if (foreign) {
        return lp_fail(err, LP_REFUSED, "the file is %s, not plain or gzipped rows", foreign);
    }
    lp_buffer_drop_front(&stream->text, stream->text.len - start.len);
    return LP_OK;
}

void lp_text_close(lp_text_stream *stream)
{
    if (stream->inflater) {
        inflateEnd(stream->inflater);
        lp_free(stream->inflater);
    }
    if (stream->encoding) {
        iconv_close(stream->converter);
    }
    lp_buffer_release(&stream->encoded);
    lp_buffer_release(&stream->text);
    lp_sequence_close(&stream->file);
    *stream = (lp_text_stream){0};
}

/* Text holds a stray control character at most; other bytes are full of them. */
bool lp_text_is_binary(lp_cursor sample)
{
    enum { JUDGED = 1024, ONE_IN = 20, HIVE_SEPARATORS = 3 };
    const size_t size = LP_MIN(sample.len, JUDGED);
    size_t controls = 0;
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = sample.data[i];
        controls += byte == 0 || (byte > HIVE_SEPARATORS && byte < ' ' && !lp_is_space(byte));
    }
    return controls > 1 && controls * ONE_IN > size;
}

lp_status lp_text_copy_name(lp_cursor name, lp_arena *arena, const char **out, lp_error *err)
{
    if (name.len > MAX_NAME_SIZE) {
        return lp_fail(err, LP_REFUSED, "a column's name is longer than 64 KB");
    }
    if (name.len > 0 && memchr(name.data, 0, name.len)) {
        return lp_fail(err, LP_CORRUPT, "a column's name holds a NUL: the file may not be text");
    }
    if (lp_utf8_is_valid(name)) {
        LP_TRY_ALLOC(*out = lp_arena_copy(arena, name), err);
        return LP_OK;
    }
    iconv_t converter;
    LP_TRY(open_converter("WINDOWS-1252", &converter, err));
    lp_buffer text = {0};
    const int fault = convert(converter, &name, &text);
    *out = fault == ENOMEM ? NULL : lp_arena_copy(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    iconv_close(converter);
    LP_TRY_ALLOC(*out, err);
    return fault ? lp_fail(
                       err, LP_REFUSED,
                       "a column's name is neither UTF-8 nor Windows-1252; save the file as UTF-8")
                 : LP_OK;
}
