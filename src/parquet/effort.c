#include "parquet/effort.h"

enum {
    ALLOWANCE_DIVISOR = 28, /* about 3.5% */
    PAGES_PER_PROBE = 48,
    SMALLEST_PAGE = 4096, /* smaller ones cost little, and say little */
};

void lp_pq_allowance_earn(lp_pq_allowance *allowance, size_t page_size)
{
    atomic_fetch_add_explicit(&allowance->bytes, (int64_t)(page_size / ALLOWANCE_DIVISOR),
                              memory_order_relaxed);
}

/* Appends the page at full effort, having tried the others behind it. */
static lp_status probe(lp_pq_effort *state, lp_compression how, lp_cursor plain, lp_buffer *out,
                       lp_error *err)
{
    static const struct {
        lp_effort effort;
        double tolerance;
    } shortcuts[] = {{LP_EFFORT_STORE, 1.15}, {LP_EFFORT_ENTROPY, 1.2}};

    const size_t start = out->len;
    LP_TRY(lp_compress(how, plain, out, err));
    const size_t end = out->len;
    const double full = (double)(end - start);
    *state = (lp_pq_effort){.effort = LP_EFFORT_FULL, .pages_until_probe = PAGES_PER_PROBE};
    for (size_t i = 0; i < LP_COUNT(shortcuts) && state->effort == LP_EFFORT_FULL; i++) {
        how.effort = shortcuts[i].effort;
        LP_TRY(lp_compress(how, plain, out, err));
        const double size = (double)(out->len - end);
        out->len = end;
        if (size <= full * shortcuts[i].tolerance) {
            state->effort = how.effort;
            state->waste = LP_MAX(size - full, 0) / (double)plain.len;
        }
    }
    return LP_OK;
}

lp_status lp_pq_compress_page(lp_pq_effort *state, lp_pq_allowance *allowance, lp_compression how,
                              lp_cursor plain, lp_buffer *out, lp_error *err)
{
    const bool has_shortcuts = how.codec == LP_CODEC_ZSTD || how.codec == LP_CODEC_SNAPPY;
    if (has_shortcuts && how.level == 0 && plain.len >= SMALLEST_PAGE) {
        if (state->pages_until_probe == 0) {
            return probe(state, how, plain, out, err);
        }
        state->pages_until_probe--;
        const int64_t waste = (int64_t)(state->waste * (double)plain.len);
        if (atomic_load_explicit(&allowance->bytes, memory_order_relaxed) >= waste) {
            atomic_fetch_sub_explicit(&allowance->bytes, waste, memory_order_relaxed);
            how.effort = state->effort;
        }
    }
    return lp_compress(how, plain, out, err);
}
