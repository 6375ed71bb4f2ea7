/*
 * container.h: Avro's object container files: a header, and blocks of records compressed apart.
 */
#pragma once

#include "avro/binary.h"
#include "codec/compress.h"
#include "model/properties.h"

enum { LP_AVRO_SYNC_SIZE = 16 };

/* Holds one block at a time. Zero is closed. */
typedef struct {
    const lp_avro_type *schema;
    lp_properties header;
    lp_avro_decoder in; /* at the current record, all of which the caller must read or skip */
    lp_arena arena;     /* lives until the reader is closed */

    lp_avro_decoder file;
    lp_cursor sync;
    lp_codec codec;
    lp_buffer block;
    int64_t records_left;
} lp_avro_reader;

/* Reads the header. `file` is borrowed. The reader must be closed after a failure too. */
lp_status lp_avro_reader_open(lp_avro_reader *reader, lp_cursor file, lp_error *err);

/* The same, whatever the codec, for a caller that reads no records. `file` may be only its start.
 */
lp_status lp_avro_reader_open_header(lp_avro_reader *reader, lp_cursor file, lp_error *err);

/* Moves to the next record, if `*found`. What the previous one lent is no longer valid. */
lp_status lp_avro_reader_next(lp_avro_reader *reader, bool *found, lp_error *err);

/* LP_CORRUPT if what has been read of the current record did not fit the schema. */
lp_status lp_avro_reader_check(const lp_avro_reader *reader, lp_error *err);

void lp_avro_reader_close(lp_avro_reader *reader);

/* Builds a file in memory. Zero is closed. */
typedef struct {
    lp_buffer file; /* whole after each call */
    uint8_t sync[LP_AVRO_SYNC_SIZE];
} lp_avro_writer;

/* Starts a file, in place of any earlier one. The codec is none, deflate, snappy or zstd. */
lp_status lp_avro_writer_start(lp_avro_writer *writer, const char *schema, lp_codec codec,
                               const lp_properties *header, lp_error *err);

/* Compresses encoded records into `block`. It needs no writer, so blocks pack in parallel. */
lp_status lp_avro_pack(lp_compression how, lp_cursor records, lp_buffer *block, lp_error *err);

/* Adds a block of `count` records, packed with the file's codec. */
lp_status lp_avro_writer_add(lp_avro_writer *writer, size_t count, lp_cursor block, lp_error *err);

void lp_avro_writer_close(lp_avro_writer *writer);
