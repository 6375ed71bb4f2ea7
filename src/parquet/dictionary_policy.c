#include "parquet/dictionary_policy.h"

enum {
    /* A dictionary that clearly pays may grow to this multiple of its limit. */
    DICTIONARY_STRETCH = 8,
    LARGEST_DICTIONARY = 1024 * 1024 * 1024,
};

/* Whether nearly every entry is a little more than the one before. */
static bool counts_upwards(const lp_pq_values *entries)
{
    const uint64_t mask = entries->width == 4 ? UINT32_MAX : UINT64_MAX;
    size_t small_steps = 0;
    for (size_t i = 1; i < entries->count; i++) {
        const uint8_t *entry = entries->data + i * entries->width;
        const uint64_t step = lp_load_u64(entry) - lp_load_u64(entry - entries->width);
        small_steps += (step & mask) <= UINT8_MAX;
    }
    return small_steps * 100 >= entries->count * 97;
}

/*
 * Whether the page holds a counter in short runs, as the key of an order is in its lines. Its
 * dictionary grows with the rows, while a codec needs a byte or two for each run.
 */
static bool is_repeated_counter(const lp_pq_column_writer *column, const lp_pq_vector *page)
{
    enum { LONG_RUN = 32 };
    const lp_pq_physical type = column->leaf->physical;
    if ((type != LP_PQ_INT32 && type != LP_PQ_INT64) || column->chunk.codec == LP_CODEC_NONE) {
        return false;
    }
    size_t runs = 1;
    for (size_t i = 1; i < page->present; i++) {
        runs += page->indices[i] != page->indices[i - 1];
    }
    return runs > page->present / LONG_RUN && page->values.count * 100 >= runs * 97 &&
           counts_upwards(&page->values);
}

bool lp_pq_dictionary_pays(const lp_pq_column_writer *column, const lp_pq_vector *page, bool last)
{
    if (last) {
        const size_t indices_size =
            page->present * (size_t)lp_pq_index_width(page->values.count) / 8;
        return column->dictionary.values.data.len + indices_size < lp_pq_vector_plain_size(page);
    }
    if (page->present < LP_PQ_FEWEST_FOR_VERDICT &&
        column->dictionary.values.data.len < (size_t)column->options->dictionary_size) {
        return true;
    }
    /* If 97% of a page's values are distinct, the rest would overflow any dictionary. */
    const bool repeats = column->input_repeats || page->values.count * 100 < page->present * 97;
    return repeats && !is_repeated_counter(column, page);
}

bool lp_pq_is_surely_unique(const lp_pq_column_writer *column, const lp_pq_vector *next)
{
    return column->mode == LP_PQ_ON_TRIAL && column->open.entries == 0 && next->indices &&
           next->stored && next->stored->plain.len > 0 && next->dictionary_gain < 2 &&
           next->present >= (size_t)column->options->page_rows;
}

/* Up to this size, a dictionary admits an input whose own dictionary pays and has `own` bytes. */
static size_t admitting_size(const lp_pq_column_writer *column, size_t own)
{
    return LP_MAX((size_t)column->options->dictionary_size * DICTIONARY_STRETCH, 2 * own);
}

bool lp_pq_dictionary_admits(const lp_pq_column_writer *column, size_t size)
{
    return column->mode != LP_PQ_WRITING_PLAIN &&
           column->dictionary.values.data.len <= admitting_size(column, size);
}

bool lp_pq_dictionary_may_overflow(const lp_pq_column_writer *column, const lp_pq_vector *next)
{
    const lp_pq_value_buffer *entries = &column->dictionary.values;
    return entries->count + next->present > LP_PQ_DICTIONARY_CAPACITY ||
           entries->data.len > LARGEST_DICTIONARY;
}

bool lp_pq_dictionary_is_full(const lp_pq_column_writer *column, const lp_pq_vector *next)
{
    const lp_pq_value_buffer *entries = &column->dictionary.values;
    const size_t limit = (size_t)column->options->dictionary_size;
    if (lp_pq_dictionary_may_overflow(column, next)) {
        return true;
    }
    if (next->dictionary_gain >= 2) {
        /* Expanding this input would multiply its size, so once admitted all its entries fit. */
        const size_t own = next->indices
                               ? lp_pq_values_bytes(&next->values, 0, next->values.count).len
                               : next->dictionary_size;
        return entries->data.len > admitting_size(column, own) + own;
    }
    const bool pays_well = column->indexed_values >= 4 * entries->count;
    return entries->data.len > (pays_well ? limit * DICTIONARY_STRETCH : limit);
}
