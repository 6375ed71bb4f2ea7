#include "avro/facts.h"

#include "avro/columns.h"
#include "avro/container.h"
#include "store/sequence.h"

enum { MAX_HEADER_SIZE = 32 * LP_MB, MAX_LONG_SIZE = 10 };

/* The header does not record its length, so ever longer starts of the file are tried. */
static lp_status read_header(lp_sequence *file, lp_avro_reader *reader, lp_error *err)
{
    for (size_t wanted = 1;;) {
        lp_cursor start;
        LP_TRY(lp_sequence_peek(file, wanted, &start, err));
        lp_avro_reader_close(reader);
        const lp_status status = lp_avro_reader_open_header(reader, start, err);
        if (status == LP_OK) {
            lp_sequence_skip(file, reader->file.at - start.data);
        }
        if (status != LP_CORRUPT || !reader->file.failed || (int64_t)start.len == file->size) {
            return status;
        }
        if (start.len >= MAX_HEADER_SIZE) {
            return lp_fail(err, LP_REFUSED, "the Avro header is longer than 32 MB");
        }
        wanted = 2 * start.len;
    }
}

static lp_status pass_block(lp_sequence *file, const uint8_t *sync, int64_t *rows, lp_error *err)
{
    lp_cursor bytes;
    LP_TRY(lp_sequence_peek(file, 2 * MAX_LONG_SIZE, &bytes, err));
    lp_avro_decoder in = lp_avro_decoder_of(bytes);
    const int64_t count = lp_avro_long(&in);
    const int64_t size = lp_avro_long(&in);
    lp_sequence_skip(file, in.at - bytes.data);
    if (in.failed || size > lp_sequence_left(file) - LP_AVRO_SYNC_SIZE) {
        return lp_fail(err, LP_CORRUPT, "the Avro file is cut short");
    }
    if (count < 0 || size < 0 || __builtin_add_overflow(*rows, count, rows)) {
        return lp_fail(err, LP_CORRUPT, "an Avro block is damaged");
    }
    lp_sequence_skip(file, size);
    LP_TRY(lp_sequence_peek(file, LP_AVRO_SYNC_SIZE, &bytes, err));
    if (memcmp(bytes.data, sync, LP_AVRO_SYNC_SIZE) != 0) {
        return lp_fail(err, LP_CORRUPT, "an Avro block is damaged");
    }
    lp_sequence_skip(file, LP_AVRO_SYNC_SIZE);
    return LP_OK;
}

static lp_status read_facts(lp_sequence *file, lp_avro_reader *reader, lp_arena *arena,
                            lp_file_facts *out, lp_error *err)
{
    LP_TRY(read_header(file, reader, err));
    uint8_t sync[LP_AVRO_SYNC_SIZE];
    memcpy(sync, reader->sync.data, sizeof sync); /* before the window moves on */
    LP_TRY(lp_avro_columns(reader->schema, arena, &out->schema, err));
    while (lp_sequence_left(file) > 0) {
        LP_TRY(pass_block(file, sync, &out->rows, err));
    }
    return LP_OK;
}

lp_status lp_avro_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                             lp_file_facts *out, lp_error *err)
{
    *out = (lp_file_facts){0};
    if (size == 0) {
        return lp_fail(err, LP_CORRUPT, "the file is empty");
    }
    lp_sequence file = {.store = store, .location = location, .size = size};
    lp_avro_reader reader = {0};
    const lp_status status = read_facts(&file, &reader, arena, out, err);
    lp_avro_reader_close(&reader);
    lp_sequence_close(&file);
    return status;
}
