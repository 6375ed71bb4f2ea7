#include "parquet/page_encoder.h"

#include "parquet/hybrid.h"
#include "parquet/kernels.h"
#include "parquet/value_encoder.h"

int lp_pq_index_width(size_t dictionary_entries)
{
    return dictionary_entries > 2 ? lp_pq_bit_width(dictionary_entries - 1) : 1;
}

static void encode_level_stream(const uint8_t *levels, size_t count, uint8_t highest,
                                lp_buffer *out)
{
    const size_t start = out->len;
    if (highest == 0 || !lp_buffer_extend(out, sizeof(uint32_t))) {
        return;
    }
    lp_pq_encode_levels(levels, count, lp_pq_bit_width(highest), out);
    lp_store_u32(out->data + start, (uint32_t)(out->len - start - sizeof(uint32_t)));
}

void lp_pq_encode_page_levels(const lp_pq_node *leaf, const lp_pq_vector *page, lp_buffer *out)
{
    encode_level_stream(page->repetition, page->entries, leaf->repetition_level, out);
    encode_level_stream(page->definition, page->entries, leaf->definition_level, out);
}

lp_pq_encoded_page lp_pq_encode_page(const lp_pq_node *leaf, lp_pq_encoding encoding,
                                     const lp_pq_vector *page, lp_buffer *out)
{
    out->len = 0;
    lp_pq_encode_page_levels(leaf, page, out);
    lp_pq_encoded_page encoded = {.values_start = out->len};
    if (page->indices) {
        const int width = lp_pq_index_width(page->values.count);
        lp_buffer_byte(out, (uint8_t)width);
        lp_pq_encode_indices(page->indices, page->present, width, out);
    } else {
        lp_pq_encode_values(leaf, encoding, &page->values, out);
        encoded.value_width = encoding == LP_PQ_PLAIN ? page->values.width : 0;
    }
    encoded.bytes = lp_buffer_bytes(out);
    return encoded;
}
