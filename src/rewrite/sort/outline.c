#include "rewrite/sort/outline.h"

#include "base/random.h"
#include "rewrite/sort/key.h"

enum { LONGEST_KEY = 256 };

static lp_cursor shortened(lp_cursor key)
{
    return lp_cursor_of(key.data, LP_MIN(key.len, LONGEST_KEY));
}

/* Which of `count` to take: a regular choice could fall in step with the data. */
static size_t pick(size_t count, size_t seed)
{
    return (size_t)(lp_random_fraction(seed) * (double)count);
}

static lp_status halve(lp_outline *outline, lp_error *err)
{
    lp_pq_values keys;
    LP_TRY(lp_pq_value_buffer_view(&outline->sample, &keys, err));
    lp_pq_value_buffer half = {0};
    for (size_t i = 0; i + 1 < keys.count; i += 2) {
        lp_pq_value_buffer_add(&half, lp_pq_value_at(&keys, i + pick(2, outline->rows + i)));
    }
    lp_pq_value_buffer_release(&outline->sample);
    outline->sample = half;
    outline->halvings++;
    return LP_OK;
}

lp_status lp_outline_add(lp_outline *outline, const lp_block_set *set, const lp_block *block,
                         lp_error *err)
{
    const size_t first = outline->rows;
    outline->rows += block->rows;
    for (size_t next = first; next < outline->rows;) {
        const size_t stride = (size_t)1 << outline->halvings;
        const size_t start = next - next % stride;
        const size_t row = start + pick(stride, start);
        if (row >= next && row < outline->rows) {
            lp_pq_value_buffer_add(&outline->sample,
                                   shortened(lp_block_key(block, set, row - first)));
        }
        next = start + stride;
        if (outline->sample.count > outline->most_keys ||
            outline->sample.data.len > outline->most_bytes) {
            LP_TRY(halve(outline, err));
        }
    }
    return LP_OK;
}

lp_status lp_outline_finish(lp_outline *outline, lp_error *err)
{
    LP_TRY(lp_keys_list(&outline->sample, &outline->keys, err));
    lp_keys_sort(outline->keys, outline->sample.count);
    return LP_OK;
}

lp_outlook lp_outline_ahead(const lp_outline *outline, lp_cursor key, size_t segment_length,
                            size_t rows_done)
{
    const lp_cursor *keys = outline->keys;
    const size_t count = outline->sample.count;
    const lp_cursor segment = shortened(lp_cursor_of(key.data, segment_length));
    const double rows_per_key = (double)outline->rows / (double)LP_MAX(count, 1);

    /* The key tells where we are; among equal keys, the count of rows does. */
    const size_t lowest = lp_keys_before(keys, count, shortened(key));
    const size_t highest = lp_keys_through(keys, count, shortened(key));
    const size_t counted =
        lp_keys_before(keys, count, segment) + (size_t)((double)rows_done / rows_per_key);
    const size_t at = LP_MIN(LP_MAX(counted, lowest), highest);
    return (lp_outlook){keys + at, lp_keys_through(keys, count, segment) - at, rows_per_key};
}

void lp_outline_release(lp_outline *outline)
{
    lp_pq_value_buffer_release(&outline->sample);
    lp_free(outline->keys);
    outline->keys = NULL;
}
