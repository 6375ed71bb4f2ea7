/*
 * page.h: page headers. Enumerations are numbered as in parquet.thrift.
 */
#pragma once

#include "base/buffer.h"

typedef enum {
    LP_PQ_DATA_PAGE,
    LP_PQ_INDEX_PAGE,
    LP_PQ_DICTIONARY_PAGE,
    LP_PQ_DATA_PAGE_V2,
} lp_pq_page_type;

typedef enum {
    LP_PQ_PLAIN = 0,
    LP_PQ_PLAIN_DICTIONARY = 2,
    LP_PQ_RLE = 3,
    LP_PQ_BIT_PACKED = 4,
    LP_PQ_DELTA_BINARY_PACKED = 5,
    LP_PQ_DELTA_LENGTH_BYTE_ARRAY = 6,
    LP_PQ_DELTA_BYTE_ARRAY = 7,
    LP_PQ_RLE_DICTIONARY = 8,
    LP_PQ_BYTE_STREAM_SPLIT = 9,
} lp_pq_encoding;

typedef struct {
    lp_pq_page_type type;
    lp_pq_encoding encoding;
    size_t entries; /* of a dictionary page, its values */
    size_t size;    /* of the body once decompressed */
    size_t stored_size;
    bool has_crc;
    uint32_t crc;

    /* Version 1. */
    lp_pq_encoding repetition_encoding;
    lp_pq_encoding definition_encoding;

    /* Version 2, whose levels precede the compressed part. */
    size_t repetition_size;
    size_t definition_size;
    bool uncompressed;
} lp_pq_page_header;

typedef struct {
    lp_pq_page_header header;
    lp_cursor body; /* as stored, followed by LP_PADDING readable bytes */
} lp_pq_page;

static inline bool lp_pq_page_is_indexed(const lp_pq_page_header *header)
{
    return header->type != LP_PQ_DICTIONARY_PAGE &&
           (header->encoding == LP_PQ_RLE_DICTIONARY || header->encoding == LP_PQ_PLAIN_DICTIONARY);
}

/* Reads a header off the front of `in`. False, with `in` unchanged, if damaged or incomplete. */
bool lp_pq_page_header_decode(lp_cursor *in, lp_pq_page_header *out);

/* Appends the header of a dictionary page or a version 1 data page, the two that we write. */
void lp_pq_page_header_encode(const lp_pq_page_header *header, lp_buffer *out);
