#include "rewrite/sort/ranks.h"

#include <math.h>

#include "base/random.h"
#include "parquet/kernels.h"

enum {
    SAMPLE_SIZE = 65536, /* over all keys */
    LONGEST_SAMPLE = 256,
    BOUNDS_WANTED = 4096, /* their heads fit the fastest cache */
    ZONE_BITS = 13,
    RANK_RANGE = UINT16_MAX + 1,
};

/* ---- Building ---- */

/* Lists where ranks start in the sorted sample. A frequent key gets a rank to itself. */
static size_t choose_starts(const lp_cursor *sample, size_t count, size_t *starts)
{
    const size_t step = count / BOUNDS_WANTED + 1;
    size_t chosen = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && lp_cursor_equal(sample[end], sample[first])) {
            end++;
        }
        if (chosen == 0 || first - starts[chosen - 1] >= step || end - first >= step) {
            starts[chosen++] = first;
        }
    }
    starts[chosen] = count;
    return chosen;
}

static bool keep_bounds(const lp_cursor *sample, const size_t *starts, lp_arena *arena,
                        lp_ranks *out)
{
    out->bounds = LP_NEW(arena, lp_cursor, out->count);
    out->ranks = LP_NEW(arena, uint16_t, out->count);
    out->heads = LP_NEW(arena, uint64_t, out->count);
    bool kept = out->bounds && out->ranks && out->heads;
    for (size_t i = 0; kept && i < out->count; i++) {
        const lp_cursor bound = sample[starts[i]];
        out->bounds[i] = lp_cursor_of(lp_arena_copy(arena, bound), bound.len);
        out->heads[i] = lp_key_word(bound, out->shared);
        out->ranks[i] =
            (uint16_t)((starts[i] + starts[i + 1]) * RANK_RANGE / 2 / starts[out->count]);
        kept = out->bounds[i].data;
    }
    return kept;
}

/*
 * Zones are laid from the second head to the last but one, so that a null or an infinity does not
 * stretch them. What lies outside falls into the outer zones.
 */
static inline size_t zone_of(const lp_ranks *ranks, uint64_t head)
{
    const uint64_t origin = ranks->heads[ranks->count > 1];
    const uint64_t zone = (LP_MAX(head, origin) - origin) >> ranks->zone_shift;
    return (size_t)LP_MIN(zone, (1 << ZONE_BITS) - 1);
}

static bool lay_zones(lp_ranks *ranks, lp_arena *arena)
{
    const size_t count = ranks->count;
    const uint64_t extent = count > 3 ? ranks->heads[count - 2] - ranks->heads[1] : 0;
    ranks->zone_shift = LP_MAX(lp_pq_bit_width(extent) - ZONE_BITS, 0);
    ranks->zones = LP_NEW(arena, uint16_t, 1 << ZONE_BITS);
    for (size_t zone = 0, end = 0; ranks->zones && zone < 1 << ZONE_BITS; zone++) {
        const size_t first = end > 0 ? end - 1 : 0;
        while (end < count && zone_of(ranks, ranks->heads[end]) <= zone) {
            end++;
        }
        ranks->zones[zone] = (uint16_t)first;
        ranks->span = LP_MAX(ranks->span, (uint32_t)(end - first));
    }
    return ranks->zones;
}

lp_status lp_ranks_build(lp_cursor *sample, size_t count, lp_arena *arena, lp_ranks *out,
                         lp_error *err)
{
    *out = (lp_ranks){0};
    if (count == 0) {
        return LP_OK;
    }
    size_t *starts = lp_alloc((count + 1) * sizeof *starts);
    LP_TRY_ALLOC(starts, err);
    lp_keys_sort(sample, count);
    out->count = choose_starts(sample, count, starts);
    out->shared = lp_key_shared_length(sample[0], sample[count - 1]);
    const bool kept = keep_bounds(sample, starts, arena, out) && lay_zones(out, arena);
    lp_free(starts);
    return kept ? LP_OK : lp_no_memory(err);
}

/* ---- Sampling ---- */

typedef struct {
    double row_share; /* of the sample that one row earns; zero if some file's rows are unknown */
    double byte_share;
    pthread_mutex_t lock;
    lp_pq_value_buffer samples[LP_MAX_CURVE_KEYS];
} sampler;

/* One row from each stretch of `stride`, at a place that no pattern in the data can match. */
static int64_t sampled_row(const lp_scanned *at, int64_t stretch, double stride)
{
    const double jitter = lp_random_fraction(((uint64_t)at->file << 32) + (uint64_t)stretch);
    return (int64_t)(((double)stretch + jitter) * stride);
}

static void add_sample(const lp_scanned *at, const lp_pq_vector *rows, lp_pq_value_buffer *out)
{
    lp_value value = {0};
    if (!rows->definition || rows->definition[0] == at->field.leaf->definition_level) {
        value = lp_value_from_stored(at->field.leaf, lp_pq_vector_value(rows, 0));
    }
    if (value.kind == LP_VALUE_BYTES && at->field.key.transform.kind != LP_TRANSFORM_BUCKET) {
        value.bytes.len = LP_MIN(value.bytes.len, LONGEST_SAMPLE);
    }
    out->width = at->field.width;
    lp_key_encode(&at->field, &value, out);
}

static lp_status sample_vector(void *argument, const lp_scanned *at, const lp_pq_vector *vector,
                               lp_error *err)
{
    (void)err;
    sampler *self = argument;
    const lp_pq_file *file = &at->source->file;
    const double share = self->row_share > 0
                             ? self->row_share
                             : self->byte_share * (double)file->size / (double)file->footer.rows;
    const double stride = fmax(1 / share, 1);
    lp_pq_vector rest = *vector;
    int64_t position = at->row;
    pthread_mutex_lock(&self->lock);
    for (int64_t stretch = (int64_t)((double)position / stride);; stretch++) {
        const int64_t row = sampled_row(at, stretch, stride);
        if (row >= at->row + (int64_t)vector->rows) {
            break;
        }
        if (row >= position) {
            lp_pq_vector_take(&rest, (size_t)(row - position), at->field.leaf->definition_level);
            position = row;
            add_sample(at, &rest, &self->samples[at->key]);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return LP_OK;
}

static void share_out(const lp_key_scan *scan, sampler *self)
{
    double rows = 0;
    double bytes = 0;
    bool rows_are_known = true;
    for (size_t i = 0; i < scan->files->count; i++) {
        const lp_data_file *file = scan->files->items[i];
        rows_are_known &= file->rows != LP_UNKNOWN;
        rows += (double)file->rows;
        bytes += (double)LP_MAX(file->size, 1);
    }
    const double wanted = (double)SAMPLE_SIZE / (double)scan->key_count;
    self->row_share = rows_are_known ? wanted / fmax(rows, 1) : 0;
    self->byte_share = wanted / fmax(bytes, 1);
}

static lp_status rank_sample(lp_pq_value_buffer *sample, lp_arena *arena, lp_ranks *out,
                             lp_error *err)
{
    lp_cursor *keys;
    LP_TRY(lp_keys_list(sample, &keys, err));
    const lp_status status = lp_ranks_build(keys, sample->count, arena, out, err);
    lp_free(keys);
    return status;
}

lp_status lp_ranks_sample(const lp_key_scan *scan, lp_arena *arena, lp_ranks *out, lp_error *err)
{
    sampler self = {.lock = PTHREAD_MUTEX_INITIALIZER};
    share_out(scan, &self);
    lp_status status = lp_key_scan_run(scan, sample_vector, &self, err);
    for (size_t i = 0; i < scan->key_count; i++) {
        if (status == LP_OK) {
            status = rank_sample(&self.samples[i], arena, &out[i], err);
        }
        lp_pq_value_buffer_release(&self.samples[i]);
    }
    return status;
}

/* ---- Ranking ---- */

static uint64_t head_of(const lp_ranks *ranks, lp_cursor key)
{
    for (size_t at = 0; at < ranks->shared; at += 8) {
        const size_t beyond = 8 * (8 - LP_MIN(ranks->shared - at, 8));
        const uint64_t own = lp_key_word(key, at) >> beyond;
        const uint64_t shared = lp_key_word(ranks->bounds[0], at) >> beyond;
        if (own != shared) {
            return own < shared ? 0 : UINT64_MAX;
        }
    }
    return lp_key_word(key, ranks->shared);
}

/* The last bound, up to `slot`, that is not above the key; else the first. */
static size_t settle_tie(const lp_ranks *ranks, lp_cursor key, size_t slot)
{
    if (lp_cursor_compare(ranks->bounds[slot], key) <= 0) {
        return slot;
    }
    const size_t through = lp_keys_through(ranks->bounds, slot, key);
    return through > 0 ? through - 1 : 0;
}

void lp_ranks_find(const lp_ranks *ranks, const lp_pq_values *keys, size_t first, lp_curve_axis out)
{
    const size_t count = ranks->count > 0 ? LP_MIN(keys->count - first, LP_CURVE_BATCH) : 0;
    const uint32_t last_start = (uint32_t)ranks->count - ranks->span;
    uint64_t heads[LP_CURVE_BATCH] = {0};
    uint32_t slots[LP_CURVE_BATCH] = {0};
    for (size_t i = 0; i < count; i++) {
        heads[i] = head_of(ranks, lp_pq_value_at(keys, first + i));
        slots[i] = LP_MIN(ranks->zones[zone_of(ranks, heads[i])], last_start);
    }
    /* All keys take each step of the search together, so none waits for its own loads. */
    for (uint32_t span = ranks->span; span > 1; span -= span / 2) {
        const uint32_t half = span / 2;
        const uint64_t *middle = ranks->heads + half;
        for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
            slots[i] += half & (0 - (uint32_t)(middle[slots[i]] <= heads[i]));
        }
    }
    memset(out, 0, sizeof(lp_curve_axis));
    for (size_t i = 0; i < count; i++) {
        const bool ties = ranks->heads[slots[i]] == heads[i];
        out[i] = ranks->ranks[ties ? settle_tie(ranks, lp_pq_value_at(keys, first + i), slots[i])
                                   : slots[i]];
    }
}
