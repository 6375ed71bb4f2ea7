#include "parquet/decoder.h"

#include "parquet/hybrid.h"
#include "parquet/kernels.h"

/* A data page's three sections, uncompressed. */
typedef struct {
    lp_cursor repetition;
    lp_cursor definition;
    lp_cursor values;
} sections;

void lp_pq_decoder_start(lp_pq_decoder *decoder, const lp_pq_node *leaf, lp_codec codec)
{
    decoder->leaf = leaf;
    decoder->codec = codec;
    decoder->dictionary_id = 0;
    decoder->vector = (lp_pq_vector){0};
    decoder->value_decoder.previous.len = 0;
}

static lp_status check_crc(const lp_pq_page *page, lp_error *err)
{
    if (page->header.has_crc && lp_crc32(page->body) != page->header.crc) {
        return lp_fail(err, LP_CORRUPT, "a page does not match its checksum");
    }
    return LP_OK;
}

lp_status lp_pq_decoder_load_dictionary(lp_pq_decoder *decoder, const lp_pq_page *page,
                                        lp_error *err)
{
    const lp_pq_page_header *header = &page->header;
    if (header->encoding != LP_PQ_PLAIN && header->encoding != LP_PQ_PLAIN_DICTIONARY) {
        return lp_fail(err, LP_REFUSED, "dictionaries in the encoding number %d are not supported",
                       (int)header->encoding);
    }
    LP_TRY(check_crc(page, err));
    lp_buffer *bytes = &decoder->dictionary_bytes;
    bytes->len = 0;
    LP_TRY(lp_decompress(decoder->codec, page->body, header->size, bytes, err));
    LP_TRY(lp_pq_decode_values(&decoder->dictionary_decoder, decoder->leaf, LP_PQ_PLAIN,
                               lp_buffer_bytes(bytes), header->entries, &decoder->dictionary, err));
    decoder->dictionary_id = lp_pq_new_dictionary_id();
    decoder->dictionary_size = header->size;
    return LP_OK;
}

static lp_status decompress(lp_pq_decoder *decoder, lp_codec codec, lp_cursor stored, size_t size,
                            lp_cursor *out, lp_error *err)
{
    if (codec == LP_CODEC_NONE && stored.len == size) {
        *out = stored;
        return LP_OK;
    }
    decoder->bytes.len = 0;
    LP_TRY(lp_decompress(codec, stored, size, &decoder->bytes, err));
    *out = lp_buffer_bytes(&decoder->bytes);
    return LP_OK;
}

static lp_status take_v1_levels(lp_cursor *in, lp_pq_encoding encoding, uint8_t highest,
                                size_t entries, lp_cursor *out, lp_error *err)
{
    if (highest == 0) {
        return LP_OK;
    }
    if (encoding == LP_PQ_BIT_PACKED) {
        return lp_cursor_take(in, (entries * (size_t)lp_pq_bit_width(highest) + 7) / 8, out, err);
    }
    if (encoding != LP_PQ_RLE) {
        return lp_fail(err, LP_CORRUPT, "levels in the encoding number %d", (int)encoding);
    }
    uint32_t length;
    LP_TRY(lp_cursor_u32(in, &length, err));
    return lp_cursor_take(in, length, out, err);
}

static lp_status open_v1(lp_pq_decoder *decoder, const lp_pq_page *page, sections *out,
                         lp_error *err)
{
    const lp_pq_page_header *header = &page->header;
    const lp_pq_node *leaf = decoder->leaf;
    LP_TRY(decompress(decoder, decoder->codec, page->body, header->size, &out->values, err));
    LP_TRY(take_v1_levels(&out->values, header->repetition_encoding, leaf->repetition_level,
                          header->entries, &out->repetition, err));
    LP_TRY(take_v1_levels(&out->values, header->definition_encoding, leaf->definition_level,
                          header->entries, &out->definition, err));
    const bool hybrid_levels =
        (leaf->repetition_level == 0 || header->repetition_encoding == LP_PQ_RLE) &&
        (leaf->definition_level == 0 || header->definition_encoding == LP_PQ_RLE);
    if (hybrid_levels) {
        decoder->stored.page = page->body;
        decoder->stored.page_size = header->size;
    }
    return LP_OK;
}

static lp_status open_v2(lp_pq_decoder *decoder, const lp_pq_page *page, sections *out,
                         lp_error *err)
{
    const lp_pq_page_header *header = &page->header;
    const size_t levels_size = header->repetition_size + header->definition_size;
    if (levels_size > header->size) {
        return lp_fail(err, LP_CORRUPT, "a page's levels are larger than the page");
    }
    lp_cursor rest = page->body;
    LP_TRY(lp_cursor_take(&rest, header->repetition_size, &out->repetition, err));
    LP_TRY(lp_cursor_take(&rest, header->definition_size, &out->definition, err));
    const lp_codec codec = header->uncompressed ? LP_CODEC_NONE : decoder->codec;
    LP_TRY(decompress(decoder, codec, rest, header->size - levels_size, &out->values, err));
    if (!lp_pq_page_is_indexed(header) && codec == decoder->codec) {
        decoder->stored.plain = rest;
        decoder->stored.plain_size = out->values.len;
    }
    return LP_OK;
}

/* The deprecated encoding of levels, which fills each byte from its highest bit down. */
static void unpack_old_levels(lp_cursor in, int width, size_t count, uint8_t *out)
{
    for (size_t i = 0, bit = 0; i < count; i++, bit += (size_t)width) {
        const unsigned window = (unsigned)in.data[bit / 8] << 8 | in.data[bit / 8 + 1];
        out[i] = (uint8_t)(window >> (16 - bit % 8 - (size_t)width) & ((1U << width) - 1));
    }
}

/* Appends a page's levels, and counts those that equal `counted`. */
static lp_status add_levels(lp_cursor in, lp_pq_encoding encoding, uint8_t highest, size_t entries,
                            uint8_t counted, lp_buffer *levels, size_t *count, lp_error *err)
{
    *count = entries;
    if (highest == 0) {
        return LP_OK;
    }
    uint8_t *added = lp_buffer_extend(levels, entries);
    LP_TRY_ALLOC(added, err);
    if (encoding == LP_PQ_BIT_PACKED) {
        unpack_old_levels(in, lp_pq_bit_width(highest), entries, added);
    } else {
        LP_TRY(lp_pq_decode_levels(in, lp_pq_bit_width(highest), entries, added, err));
    }
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    *count = kernels->count_level(added, entries, counted);
    if (*count < entries && kernels->highest_level(added, entries) > highest) {
        return lp_fail(err, LP_CORRUPT, "a level is higher than the column's schema allows");
    }
    return LP_OK;
}

static lp_status add_indices(lp_pq_decoder *decoder, lp_cursor in, size_t count, lp_error *err)
{
    if (decoder->dictionary_id == 0) {
        return lp_fail(err, LP_CORRUPT, "a page refers to a dictionary that is not there");
    }
    uint32_t *added = lp_buffer_extend(&decoder->indices, count * sizeof *added);
    LP_TRY_ALLOC(added, err);
    if (count > 0) {
        lp_cursor width;
        LP_TRY(lp_cursor_take(&in, 1, &width, err));
        LP_TRY(lp_pq_decode_indices(in, width.data[0], count, added, err));
        if (lp_pq_kernels()->highest_index(added, count) >= decoder->dictionary.count) {
            return lp_fail(err, LP_CORRUPT, "an index lies outside the dictionary");
        }
    }
    decoder->vector.values = decoder->dictionary;
    decoder->vector.indices = (const void *)decoder->indices.data;
    decoder->vector.dictionary_id = decoder->dictionary_id;
    return LP_OK;
}

static lp_status add_page(lp_pq_decoder *decoder, const lp_pq_page *page, lp_error *err)
{
    const lp_pq_page_header *header = &page->header;
    const lp_pq_node *leaf = decoder->leaf;
    LP_TRY(check_crc(page, err));
    decoder->stored = (lp_pq_stored){.codec = decoder->codec};
    sections parts = {0};
    LP_TRY(header->type == LP_PQ_DATA_PAGE ? open_v1(decoder, page, &parts, err)
                                           : open_v2(decoder, page, &parts, err));
    size_t rows;
    size_t present;
    LP_TRY(add_levels(parts.repetition, header->repetition_encoding, leaf->repetition_level,
                      header->entries, 0, &decoder->repetition, &rows, err));
    LP_TRY(add_levels(parts.definition, header->definition_encoding, leaf->definition_level,
                      header->entries, leaf->definition_level, &decoder->definition, &present,
                      err));
    lp_pq_vector *vector = &decoder->vector;
    vector->entries += header->entries;
    vector->rows += rows;
    vector->present += present;
    vector->repetition = leaf->repetition_level ? decoder->repetition.data : NULL;
    vector->definition = leaf->definition_level ? decoder->definition.data : NULL;
    if (lp_pq_page_is_indexed(header)) {
        return add_indices(decoder, parts.values, present, err);
    }
    LP_TRY(lp_pq_decode_values(&decoder->value_decoder, leaf, header->encoding, parts.values,
                               present, &vector->values, err));
    /* Iceberg's vectorised reader cannot decode runs of booleans, so those are not passed on. */
    if (present == 0 || header->encoding == LP_PQ_RLE || decoder->value_decoder.leans_on_previous) {
        decoder->stored = (lp_pq_stored){.codec = decoder->codec};
    } else {
        vector->encoding = header->encoding;
    }
    return LP_OK;
}

lp_status lp_pq_decoder_load(lp_pq_decoder *decoder, const lp_pq_page *page, lp_error *err)
{
    decoder->vector = (lp_pq_vector){0};
    decoder->repetition.len = 0;
    decoder->definition.len = 0;
    decoder->indices.len = 0;
    return add_page(decoder, page, err);
}

lp_status lp_pq_decoder_extend(lp_pq_decoder *decoder, const lp_pq_page *page, lp_error *err)
{
    LP_TRY(add_page(decoder, page, err));
    decoder->stored = (lp_pq_stored){.codec = decoder->codec};
    return LP_OK;
}

void lp_pq_decoder_release(lp_pq_decoder *decoder)
{
    lp_buffer_release(&decoder->dictionary_bytes);
    lp_pq_value_decoder_release(&decoder->dictionary_decoder);
    lp_buffer_release(&decoder->bytes);
    lp_buffer_release(&decoder->repetition);
    lp_buffer_release(&decoder->definition);
    lp_buffer_release(&decoder->indices);
    lp_pq_value_decoder_release(&decoder->value_decoder);
    *decoder = (lp_pq_decoder){0};
}
