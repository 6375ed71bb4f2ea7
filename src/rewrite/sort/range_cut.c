#include "rewrite/sort/range_cut.h"

#include <stdlib.h>

#include "rewrite/sort/scan.h"

enum { MOST_FILES = 512, SAMPLED_ROWS = 16384, LONGEST_KEY = 256 };

/* A sampled row is its encoded keys. One that the files do not store is empty. */
typedef LP_LIST(lp_cursor *) sampled_rows;

typedef struct {
    int64_t stride;
    lp_cursor *keys; /* row by row */
} file_sample;

typedef struct {
    size_t key_count;
    double rows_per_byte;
    file_sample *files;

    pthread_mutex_t lock; /* of the rest */
    lp_arena *arena;
    sampled_rows rows;
    lp_pq_value_buffer encoded;
} sampler;

static lp_status start_file(sampler *self, const lp_pq_file *file, file_sample *out, lp_error *err)
{
    const double wanted = LP_MAX(self->rows_per_byte * (double)file->size, 1);
    /* An odd stride does not fall in step with the round numbers that data repeats at. */
    out->stride = (int64_t)((double)file->footer.rows / wanted) | 1;
    const size_t count = (size_t)((file->footer.rows + out->stride - 1) / out->stride);
    LP_TRY_ALLOC(out->keys = LP_NEW(self->arena, lp_cursor, count * self->key_count), err);
    for (size_t i = 0; i < count; i++) {
        LP_TRY_ALLOC(LP_PUSH(self->arena, &self->rows, out->keys + i * self->key_count), err);
    }
    return LP_OK;
}

static lp_status take_samples(sampler *self, const lp_scanned *at, lp_pq_vector rest, lp_error *err)
{
    file_sample *file = &self->files[at->file];
    LP_TRY(file->keys ? LP_OK : start_file(self, &at->source->file, file, err));
    const int64_t end = at->row + (int64_t)rest.rows;
    int64_t position = at->row;
    for (int64_t i = (position + file->stride - 1) / file->stride; i * file->stride < end; i++) {
        lp_pq_vector_take(&rest, (size_t)(i * file->stride - position),
                          at->field.leaf->definition_level);
        position = i * file->stride;
        lp_cursor key;
        LP_TRY(lp_scanned_encode(at, &rest, 0, 0, &self->encoded, &key, err));
        key.len = LP_MIN(key.len, LONGEST_KEY);
        key.data = (const uint8_t *)lp_arena_copy(self->arena, key);
        LP_TRY_ALLOC(key.data, err);
        file->keys[(size_t)i * self->key_count + at->key] = key;
    }
    return LP_OK;
}

static lp_status sample_vector(void *argument, const lp_scanned *at, const lp_pq_vector *vector,
                               lp_error *err)
{
    sampler *self = argument;
    pthread_mutex_lock(&self->lock);
    const lp_status status = take_samples(self, at, *vector, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* Deletes are left aside: they can only make the ranges less even. */
static lp_status sample(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                        sampled_rows *out, lp_error *err)
{
    const size_t count = LP_MIN(task->inputs.count, MOST_FILES);
    lp_file_list files = {0};
    double bytes = 1;
    for (size_t i = 0; i < count; i++) {
        const lp_data_file *file = task->inputs.items[i * task->inputs.count / count];
        LP_TRY_ALLOC(LP_PUSH(arena, &files, file), err);
        bytes += (double)LP_MAX(file->size, 0);
    }
    sampler self = {task->order->key_count, SAMPLED_ROWS / bytes, LP_NEW(arena, file_sample, count),
                    PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    const lp_key_scan scan = {rewriter, &files, LP_NEW(arena, lp_deleted_rows, count),
                              task->order->keys, task->order->key_count};
    LP_TRY_ALLOC(self.files && scan.deleted, err);
    const lp_status status = lp_key_scan_run(&scan, sample_vector, &self, err);
    lp_pq_value_buffer_release(&self.encoded);
    *out = self.rows;
    return status;
}

/* The keys that one cut compares. */
typedef struct {
    size_t first;
    size_t end;
} key_span;

static int compare_rows(const void *left, const void *right, void *argument)
{
    const lp_cursor *a = *(const lp_cursor *const *)left;
    const lp_cursor *b = *(const lp_cursor *const *)right;
    const key_span *keys = argument;
    int order = 0;
    for (size_t i = keys->first; order == 0 && i < keys->end; i++) {
        order = a[i].len > 0 && b[i].len > 0 ? lp_cursor_compare(a[i], b[i]) : 0;
    }
    return order;
}

/* Sorts the rows, and finds the change of key nearest to `ideal`; zero if there is none. */
static size_t find_border(lp_cursor **rows, size_t count, size_t ideal, key_span keys)
{
    qsort_r((void *)rows, count, sizeof *rows, compare_rows, &keys);
    for (size_t distance = 0; distance < count; distance++) {
        const size_t places[] = {ideal + distance, ideal - LP_MIN(distance, ideal)};
        for (size_t i = 0; i < LP_COUNT(places); i++) {
            const size_t at = places[i];
            if (at > 0 && at < count &&
                compare_rows((const void *)&rows[at - 1], (const void *)&rows[at], &keys) != 0) {
                return at;
            }
        }
    }
    return 0;
}

typedef struct {
    const lp_order *order;
    lp_arena *arena;
    lp_key_ranges *ranges;
} cutter;

/* Some sampled rows, and the range that holds them. */
typedef struct {
    const lp_key_limits *limits;
    lp_cursor **rows;
    size_t count;
    size_t wanted;
} region;

static lp_status narrow(const cutter *self, region *part, const lp_cursor *border, key_span keys,
                        bool from_above, lp_error *err)
{
    lp_key_limits *limits = LP_NEW(self->arena, lp_key_limits, self->order->key_count);
    LP_TRY_ALLOC(limits, err);
    memcpy(limits, part->limits, self->order->key_count * sizeof *limits);
    for (size_t i = keys.first; i < keys.end; i++) {
        lp_cursor *limit = from_above ? &limits[i].upper : &limits[i].lower;
        const char *copy = border[i].len > 0 ? lp_arena_copy(self->arena, border[i]) : "";
        LP_TRY_ALLOC(copy, err);
        *limit = lp_cursor_of(copy, border[i].len);
    }
    part->limits = limits;
    return LP_OK;
}

static lp_status cut(const cutter *self, region whole, size_t turn, lp_error *err)
{
    const size_t key_count = self->order->key_count;
    const bool is_lexical = lp_order_is_lexical(self->order);
    const size_t tries = whole.wanted < 2 || whole.count < 2 ? 0 : is_lexical ? 1 : key_count;
    key_span keys = {0, key_count};
    size_t border = 0;
    for (size_t i = 0; border == 0 && i < tries; i++, turn++) {
        keys = is_lexical ? keys : (key_span){turn % key_count, turn % key_count + 1};
        border = find_border(whole.rows, whole.count,
                             whole.count * (whole.wanted / 2) / whole.wanted, keys);
    }
    if (border == 0) {
        LP_TRY_ALLOC(LP_PUSH(self->arena, self->ranges, whole.limits), err);
        return LP_OK;
    }
    const size_t share = (whole.wanted * border + whole.count / 2) / whole.count;
    region below = {whole.limits, whole.rows, border, LP_MIN(LP_MAX(share, 1), whole.wanted - 1)};
    region above = {whole.limits, whole.rows + border, whole.count - border,
                    whole.wanted - below.wanted};
    LP_TRY(narrow(self, &below, whole.rows[border], keys, true, err));
    LP_TRY(narrow(self, &above, whole.rows[border], keys, false, err));
    LP_TRY(cut(self, below, turn, err));
    return cut(self, above, turn, err);
}

lp_status lp_key_ranges_cut(const lp_rewriter *rewriter, const lp_task *task, size_t wanted,
                            lp_arena *arena, lp_key_ranges *out, lp_error *err)
{
    *out = (lp_key_ranges){0};
    const lp_key_limits *everything = LP_NEW(arena, lp_key_limits, task->order->key_count);
    LP_TRY_ALLOC(everything, err);
    lp_arena scratch = {0};
    sampled_rows rows = {0};
    lp_status status = sample(rewriter, task, &scratch, &rows, err);
    if (status == LP_OK) {
        status = cut(&(cutter){task->order, arena, out},
                     (region){everything, rows.items, rows.count, wanted}, 0, err);
    }
    lp_arena_release(&scratch);
    return status;
}
