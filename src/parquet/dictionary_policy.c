#include "parquet/dictionary_policy.h"

enum {
    /* A dictionary that clearly pays may grow to this multiple of its limit. */
    DICTIONARY_STRETCH = 8,
    LARGEST_DICTIONARY = 1024 * 1024 * 1024,
};

/*
 * Whether each number comes in one short run and never again, as the key of an order does in its
 * lines. Such a dictionary grows with the rows, and a codec removes the repeats for less.
 */
static bool repeats_only_in_runs(const lp_pq_column_writer *column, const lp_pq_vector *page)
{
    enum { LONG_RUN = 32, WIDEST_NUMBER = 16 };
    const size_t width = page->values.width;
    if (width == 0 || width > WIDEST_NUMBER || column->chunk.codec == LP_CODEC_NONE) {
        return false;
    }
    size_t runs = 1;
    for (size_t i = 1; i < page->present; i++) {
        runs += page->indices[i] != page->indices[i - 1];
    }
    return runs > page->present / LONG_RUN && page->values.count * 100 >= runs * 97;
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
    return repeats && !repeats_only_in_runs(column, page);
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
