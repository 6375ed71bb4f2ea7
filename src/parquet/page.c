#include "parquet/page.h"

#include "codec/thrift.h"

/* The fields of PageHeader that hold each kind of page's own header. */
enum { DATA_DETAILS = 5, DICTIONARY_DETAILS = 7, DATA_V2_DETAILS = 8 };

static size_t decode_size(lp_thrift_reader *in, lp_thrift_type type)
{
    const int32_t size = lp_thrift_i32(in, type);
    if (size < 0) {
        lp_thrift_reject(in);
        return 0;
    }
    return (size_t)size;
}

static void decode_details(lp_thrift_reader *in, int kind, lp_pq_page_header *out)
{
    const bool v1 = kind == DATA_DETAILS;
    const bool v2 = kind == DATA_V2_DETAILS;
    lp_thrift_field field = {0};
    while (lp_thrift_next(in, &field)) {
        if (field.id == 1) {
            out->entries = decode_size(in, field.type);
        } else if (field.id == (v2 ? 4 : 2)) {
            out->encoding = lp_thrift_i32(in, field.type);
        } else if (v1 && field.id == 3) {
            out->definition_encoding = lp_thrift_i32(in, field.type);
        } else if (v1 && field.id == 4) {
            out->repetition_encoding = lp_thrift_i32(in, field.type);
        } else if (v2 && field.id == 5) {
            out->definition_size = decode_size(in, field.type);
        } else if (v2 && field.id == 6) {
            out->repetition_size = decode_size(in, field.type);
        } else if (v2 && field.id == 7) {
            out->uncompressed = !lp_thrift_bool(in, field.type);
        } else {
            lp_thrift_skip(in, field.type);
        }
    }
}

static int details_of(lp_pq_page_type type)
{
    switch (type) {
    case LP_PQ_DATA_PAGE:
        return DATA_DETAILS;
    case LP_PQ_DICTIONARY_PAGE:
        return DICTIONARY_DETAILS;
    case LP_PQ_DATA_PAGE_V2:
        return DATA_V2_DETAILS;
    default:
        return 0;
    }
}

bool lp_pq_page_header_decode(lp_cursor *in, lp_pq_page_header *out)
{
    *out = (lp_pq_page_header){0};
    lp_thrift_reader reader = {.rest = *in};
    int details = 0;
    lp_thrift_field field = {0};
    while (lp_thrift_next(&reader, &field)) {
        if (field.id == 1) {
            out->type = lp_thrift_i32(&reader, field.type);
        } else if (field.id == 2) {
            out->size = decode_size(&reader, field.type);
        } else if (field.id == 3) {
            out->stored_size = decode_size(&reader, field.type);
        } else if (field.id == 4) {
            out->has_crc = true;
            out->crc = (uint32_t)lp_thrift_i32(&reader, field.type);
        } else if (field.id == details_of(out->type) && lp_thrift_struct(&reader, field.type)) {
            details = field.id;
            decode_details(&reader, details, out);
        } else {
            lp_thrift_skip(&reader, field.type);
        }
    }
    if (reader.malformed || details != details_of(out->type)) {
        return false;
    }
    *in = reader.rest;
    return true;
}

void lp_pq_page_header_encode(const lp_pq_page_header *header, lp_buffer *out)
{
    lp_thrift_writer page = lp_thrift_begin(out);
    lp_thrift_put_i32(&page, 1, (int32_t)header->type);
    lp_thrift_put_i32(&page, 2, (int32_t)header->size);
    lp_thrift_put_i32(&page, 3, (int32_t)header->stored_size);
    if (header->has_crc) {
        lp_thrift_put_i32(&page, 4, (int32_t)header->crc);
    }
    lp_thrift_writer details = lp_thrift_put_struct(&page, details_of(header->type));
    lp_thrift_put_i32(&details, 1, (int32_t)header->entries);
    lp_thrift_put_i32(&details, 2, (int32_t)header->encoding);
    if (header->type == LP_PQ_DATA_PAGE) {
        lp_thrift_put_i32(&details, 3, (int32_t)header->definition_encoding);
        lp_thrift_put_i32(&details, 4, (int32_t)header->repetition_encoding);
    }
    lp_thrift_end(&details);
    lp_thrift_end(&page);
}
