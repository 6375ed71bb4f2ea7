#include "parquet/effort.h"

#include "codec/stride.h"

enum {
    ALLOWANCE_DIVISOR = 28, /* about 3.5% */
    PAGES_PER_PROBE = 48,
    SMALLEST_PAGE = 4096, /* smaller ones cost little, and say little */
    SAMPLE_BYTES = 1024,
};

void lp_pq_allowance_earn(lp_pq_allowance *allowance, size_t page_size)
{
    atomic_fetch_add_explicit(&allowance->bytes, (int64_t)(page_size / ALLOWANCE_DIVISOR),
                              memory_order_relaxed);
}

/* After the first, which is always close enough, the cheapest come first. */
static const struct {
    lp_effort effort;
    bool by_stride;
    double tolerance;
} ways[] = {
    {LP_EFFORT_FULL, .tolerance = 1},
    {LP_EFFORT_FULL, .by_stride = true, .tolerance = 1.35},
    {LP_EFFORT_STORE, .tolerance = 1.15},
    {LP_EFFORT_ENTROPY, .tolerance = 1.2},
};

/* Appends nothing if the way does not suit the page. */
static lp_status try_way(unsigned way, lp_compression how, const lp_pq_encoded_page *page,
                         lp_buffer *out, lp_error *err)
{
    if (!ways[way].by_stride) {
        how.effort = ways[way].effort;
        return lp_compress(how, page->bytes, out, err);
    }
    if (how.codec == LP_CODEC_ZSTD) {
        lp_stride_compress(page->bytes, page->values_start, page->value_width, out);
    }
    return lp_buffer_check(out, err);
}

/* What LZ4 leaves of the page's end, which is a quick measure of how much it repeats itself. */
static lp_status measure_sample(lp_cursor page, lp_buffer *scratch, size_t *size, lp_error *err)
{
    const lp_cursor sample = lp_cursor_of(page.data + page.len - SAMPLE_BYTES, SAMPLE_BYTES);
    const size_t start = scratch->len;
    LP_TRY(lp_compress((lp_compression){.codec = LP_CODEC_LZ4_RAW}, sample, scratch, err));
    *size = scratch->len - start;
    scratch->len = start;
    return LP_OK;
}

/* Appends the page at full effort, having tried the other ways behind it. */
static lp_status probe(lp_pq_effort *state, lp_compression how, const lp_pq_encoded_page *page,
                       lp_buffer *out, lp_error *err)
{
    const size_t start = out->len;
    LP_TRY(lp_compress(how, page->bytes, out, err));
    const size_t end = out->len;
    const double full = (double)(end - start);
    *state = (lp_pq_effort){.pages_until_probe = PAGES_PER_PROBE};
    for (unsigned way = 1; way < LP_COUNT(ways) && state->way == 0; way++) {
        LP_TRY(try_way(way, how, page, out, err));
        const double size = (double)(out->len - end);
        out->len = end;
        if (size > 0 && size <= full * ways[way].tolerance) {
            state->way = way;
            state->waste = LP_MAX(size - full, 0) / (double)page->bytes.len;
        }
    }
    return measure_sample(page->bytes, out, &state->sample_size, err);
}

lp_status lp_pq_compress_page(lp_pq_effort *state, lp_pq_allowance *allowance, lp_compression how,
                              const lp_pq_encoded_page *page, lp_buffer *out, lp_error *err)
{
    const bool has_shortcuts = how.codec == LP_CODEC_ZSTD || how.codec == LP_CODEC_SNAPPY;
    if (!has_shortcuts || how.level != 0 || page->bytes.len < SMALLEST_PAGE) {
        return lp_compress(how, page->bytes, out, err);
    }
    size_t sample_size;
    LP_TRY(measure_sample(page->bytes, out, &sample_size, err));
    const bool repeats_more = state->way != 0 && sample_size < state->sample_size * 3 / 4;
    if (state->pages_until_probe == 0 || repeats_more) {
        return probe(state, how, page, out, err);
    }
    state->pages_until_probe--;
    const size_t start = out->len;
    const int64_t waste = (int64_t)(state->waste * (double)page->bytes.len);
    if (atomic_load_explicit(&allowance->bytes, memory_order_relaxed) >= waste) {
        LP_TRY(try_way(state->way, how, page, out, err));
    }
    if (out->len == start) {
        return lp_compress(how, page->bytes, out, err);
    }
    atomic_fetch_sub_explicit(&allowance->bytes, waste, memory_order_relaxed);
    return LP_OK;
}
