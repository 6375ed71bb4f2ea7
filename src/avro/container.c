#include "avro/container.h"

#include "base/random.h"

static const char MAGIC[] = "Obj\x01";
enum { MAGIC_SIZE = sizeof MAGIC - 1, CHECKSUM_SIZE = 4 };

static const char *const CODEC_NAMES[LP_CODEC_COUNT] = {
    [LP_CODEC_NONE] = "null",
    [LP_CODEC_DEFLATE] = "deflate",
    [LP_CODEC_SNAPPY] = "snappy",
    [LP_CODEC_ZSTD] = "zstandard",
};

static lp_status find_codec(const char *name, lp_codec *out, lp_error *err)
{
    for (int codec = 0; codec < LP_CODEC_COUNT; codec++) {
        if (CODEC_NAMES[codec] && strcmp(name, CODEC_NAMES[codec]) == 0) {
            *out = (lp_codec)codec;
            return LP_OK;
        }
    }
    return lp_fail(err, LP_REFUSED, "the Avro codec '%s' is not supported", name);
}

static lp_status read_header(lp_avro_reader *reader, lp_error *err)
{
    lp_avro_decoder *file = &reader->file;
    if (!lp_cursor_is(lp_avro_fixed(file, MAGIC_SIZE), MAGIC)) {
        return lp_fail(err, LP_CORRUPT, "not an Avro file");
    }
    for (int64_t left = 0; lp_avro_next_item(file, &left);) {
        lp_property property;
        LP_TRY_ALLOC(property.key = lp_arena_copy(&reader->arena, lp_avro_bytes(file)), err);
        LP_TRY_ALLOC(property.value = lp_arena_copy(&reader->arena, lp_avro_bytes(file)), err);
        LP_TRY_ALLOC(LP_PUSH(&reader->arena, &reader->header, property), err);
    }
    reader->sync = lp_avro_fixed(file, LP_AVRO_SYNC_SIZE);
    return file->failed ? lp_fail(err, LP_CORRUPT, "the Avro header is cut short") : LP_OK;
}

lp_status lp_avro_reader_open_header(lp_avro_reader *reader, lp_cursor file, lp_error *err)
{
    *reader = (lp_avro_reader){.file = lp_avro_decoder_of(file)};
    LP_TRY(read_header(reader, err));
    const char *schema = lp_properties_get(&reader->header, "avro.schema");
    if (!schema) {
        return lp_fail(err, LP_CORRUPT, "the Avro header has no schema");
    }
    LP_TRY_NOTE(
        lp_avro_schema_parse(lp_cursor_of_text(schema), &reader->arena, &reader->schema, err), err,
        "parsing the Avro schema");
    return LP_OK;
}

lp_status lp_avro_reader_open(lp_avro_reader *reader, lp_cursor file, lp_error *err)
{
    LP_TRY(lp_avro_reader_open_header(reader, file, err));
    const char *codec = lp_properties_get(&reader->header, "avro.codec");
    return find_codec(codec ? codec : "null", &reader->codec, err);
}

/* A snappy block ends in the big-endian CRC-32 of its records. */
static lp_status unpack_snappy(lp_cursor packed, lp_buffer *out, lp_error *err)
{
    if (packed.len < CHECKSUM_SIZE) {
        return lp_fail(err, LP_CORRUPT, "an Avro block lacks its checksum");
    }
    packed.len -= CHECKSUM_SIZE;
    LP_TRY(lp_decompress_unsized(LP_CODEC_SNAPPY, packed, out, err));
    if (lp_crc32(lp_buffer_bytes(out)) !=
        __builtin_bswap32(lp_load_u32(packed.data + packed.len))) {
        return lp_fail(err, LP_CORRUPT, "an Avro block fails its checksum");
    }
    return LP_OK;
}

static lp_status read_block(lp_avro_reader *reader, lp_error *err)
{
    reader->records_left = lp_avro_long(&reader->file);
    lp_cursor records = lp_avro_bytes(&reader->file);
    const lp_cursor sync = lp_avro_fixed(&reader->file, LP_AVRO_SYNC_SIZE);
    if (reader->file.failed) {
        return lp_fail(err, LP_CORRUPT, "the Avro file is cut short");
    }
    if (reader->records_left < 0 || !lp_cursor_equal(sync, reader->sync)) {
        return lp_fail(err, LP_CORRUPT, "an Avro block is damaged");
    }
    if (reader->codec != LP_CODEC_NONE) {
        reader->block.len = 0;
        LP_TRY(reader->codec == LP_CODEC_SNAPPY
                   ? unpack_snappy(records, &reader->block, err)
                   : lp_decompress_unsized(reader->codec, records, &reader->block, err));
        records = lp_buffer_bytes(&reader->block);
    }
    reader->in = lp_avro_decoder_of(records);
    return LP_OK;
}

lp_status lp_avro_reader_check(const lp_avro_reader *reader, lp_error *err)
{
    return reader->in.failed ? lp_fail(err, LP_CORRUPT, "an Avro record does not fit its schema")
                             : LP_OK;
}

lp_status lp_avro_reader_next(lp_avro_reader *reader, bool *found, lp_error *err)
{
    *found = false;
    LP_TRY(lp_avro_reader_check(reader, err));
    while (reader->records_left == 0) {
        if (reader->in.at != reader->in.end) {
            return lp_fail(err, LP_CORRUPT, "an Avro block holds more than its count of records");
        }
        if (reader->file.at == reader->file.end) {
            return LP_OK;
        }
        LP_TRY(read_block(reader, err));
    }
    reader->records_left--;
    *found = true;
    return LP_OK;
}

void lp_avro_reader_close(lp_avro_reader *reader)
{
    lp_buffer_release(&reader->block);
    lp_arena_release(&reader->arena);
    *reader = (lp_avro_reader){0};
}

static void put_header_key(lp_buffer *out, const char *key, const char *value)
{
    lp_avro_put_bytes(out, lp_cursor_of_text(key));
    lp_avro_put_bytes(out, lp_cursor_of_text(value));
}

lp_status lp_avro_writer_start(lp_avro_writer *writer, const char *schema, lp_codec codec,
                               const lp_properties *header, lp_error *err)
{
    if (!CODEC_NAMES[codec]) {
        return lp_fail(err, LP_USAGE, "Avro has no codec %s", lp_codec_name(codec));
    }
    lp_buffer *out = &writer->file;
    out->len = 0;
    lp_buffer_text(out, MAGIC);
    lp_avro_put_long(out, (int64_t)header->count + 2);
    put_header_key(out, "avro.schema", schema);
    put_header_key(out, "avro.codec", CODEC_NAMES[codec]);
    for (size_t i = 0; i < header->count; i++) {
        put_header_key(out, header->items[i].key, header->items[i].value);
    }
    lp_avro_put_long(out, 0);
    lp_random_bytes(writer->sync, sizeof writer->sync);
    lp_buffer_append(out, writer->sync, sizeof writer->sync);
    return lp_buffer_check(out, err);
}

lp_status lp_avro_pack(lp_compression how, lp_cursor records, lp_buffer *block, lp_error *err)
{
    block->len = 0;
    LP_TRY(lp_compress(how, records, block, err));
    if (how.codec == LP_CODEC_SNAPPY) {
        lp_buffer_u32(block, __builtin_bswap32(lp_crc32(records)));
    }
    return lp_buffer_check(block, err);
}

lp_status lp_avro_writer_add(lp_avro_writer *writer, size_t count, lp_cursor block, lp_error *err)
{
    lp_avro_put_long(&writer->file, (int64_t)count);
    lp_avro_put_bytes(&writer->file, block);
    lp_buffer_append(&writer->file, writer->sync, sizeof writer->sync);
    return lp_buffer_check(&writer->file, err);
}

void lp_avro_writer_close(lp_avro_writer *writer)
{
    lp_buffer_release(&writer->file);
}
