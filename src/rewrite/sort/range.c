#include "rewrite/sort/range.h"

#include <xxhash.h>

#include "rewrite/budget.h"
#include "rewrite/deletes.h"
#include "rewrite/sort/scan.h"

/* Bitmaps over one file's live rows, which one thread at a time fills. */
typedef struct {
    int64_t rows; /* with the deleted ones */
    int64_t judged;
    uint64_t *outside;

    /* In a lexical order: an earlier key has shown the row to be within that limit. */
    uint64_t *clears_lower;
    uint64_t *clears_upper;
} verdicts;

typedef struct {
    const lp_task *task;
    bool is_lexical;
    verdicts *files;
} judge;

static bool test_bit(const uint64_t *bits, int64_t index)
{
    return bits[index / 64] >> (index % 64) & 1;
}

static void set_bit_if(uint64_t *bits, int64_t index, bool condition)
{
    bits[index / 64] |= (uint64_t)condition << (index % 64);
}

static void judge_row(const judge *self, const lp_key_limits *limits, lp_cursor key, verdicts *file,
                      int64_t row)
{
    const int to_lower = limits->lower.len > 0 ? lp_cursor_compare(key, limits->lower) : 1;
    const int to_upper = limits->upper.len > 0 ? lp_cursor_compare(key, limits->upper) : -1;
    if (!self->is_lexical) {
        set_bit_if(file->outside, row, to_lower < 0 || to_upper >= 0);
        return;
    }
    set_bit_if(file->outside, row,
               (to_lower < 0 && !test_bit(file->clears_lower, row)) ||
                   (to_upper > 0 && !test_bit(file->clears_upper, row)));
    set_bit_if(file->clears_lower, row, to_lower > 0);
    set_bit_if(file->clears_upper, row, to_upper < 0);
}

static lp_status judge_vector(void *argument, const lp_scanned *at, const lp_pq_vector *vector,
                              lp_error *err)
{
    const judge *self = argument;
    verdicts *file = &self->files[at->file];
    if (at->row + (int64_t)vector->rows > file->rows) {
        return lp_fail(err, LP_CORRUPT, "%s has more rows than it says", at->source->file.location);
    }
    lp_pq_value_buffer encoded = {0};
    lp_status status = LP_OK;
    for (size_t entry = 0, present = 0; status == LP_OK && entry < vector->rows; entry++) {
        lp_cursor key;
        status = lp_scanned_encode(at, vector, entry, present, &encoded, &key, err);
        if (status == LP_OK) {
            judge_row(self, &self->task->range[at->key], key, file, at->row + (int64_t)entry);
        }
        present += lp_scanned_has_value(at, vector, entry);
    }
    lp_pq_value_buffer_release(&encoded);
    file->judged = at->row + (int64_t)vector->rows;
    return status;
}

static lp_status start_verdicts(lp_store *store, const lp_data_file *entry, lp_arena *scratch,
                                verdicts *out, lp_error *err)
{
    LP_TRY(lp_count_rows(store, entry, &out->rows, err));
    const size_t words = (size_t)out->rows / 64 + 1;
    LP_TRY_ALLOC(out->outside = LP_NEW(scratch, uint64_t, 3 * words), err);
    out->clears_lower = out->outside + words;
    out->clears_upper = out->clears_lower + words;
    return LP_OK;
}

static void add_row(lp_row_census *census, uint64_t mark)
{
    census->count++;
    census->sum = (int64_t)((uint64_t)census->sum + mark);
}

/* Marks the rows outside the range in `excluded`, beside the deleted ones. */
static void exclude(const judge *self, size_t index, const lp_deleted_rows *deleted,
                    uint64_t *excluded, lp_task_result *result)
{
    const verdicts *file = &self->files[index];
    for (int64_t position = 0, row = 0; position < file->rows; position++) {
        if (deleted->count > 0 && lp_row_is_deleted(deleted, position)) {
            set_bit_if(excluded, position, true);
            continue;
        }
        const uint64_t mark = XXH3_64bits_withSeed(&position, sizeof position, index);
        const bool equals_upper = self->is_lexical && !test_bit(file->clears_upper, row);
        const bool is_outside = test_bit(file->outside, row) || equals_upper;
        set_bit_if(excluded, position, is_outside);
        add_row(&result->live, mark);
        if (!is_outside) {
            add_row(&result->taken, mark);
        }
        row++;
    }
}

static lp_status add_input(const judge *self, size_t index, const lp_deleted_rows *deleted,
                           lp_arena *arena, lp_task *out, lp_task_result *result, lp_error *err)
{
    const verdicts *file = &self->files[index];
    lp_data_file *copy = LP_NEW(arena, lp_data_file, 1);
    uint64_t *excluded = LP_NEW(arena, uint64_t, (size_t)file->rows / 64 + 1);
    LP_TRY_ALLOC(copy && excluded, err);
    *copy = *self->task->inputs.items[index];
    if (file->judged != file->rows - deleted->count) {
        return lp_fail(err, LP_CORRUPT, "the keys of %s do not match its rows", copy->location);
    }
    const int64_t taken_before = result->taken.count;
    exclude(self, index, deleted, excluded, result);
    result->rows_deleted += deleted->count;
    const int64_t taken = result->taken.count - taken_before;
    if (taken == 0) {
        return LP_OK;
    }
    copy->rows = file->rows;
    copy->excluded = excluded;
    copy->deleted_rows = file->rows - taken;
    copy->delete_count = 0;
    out->input_bytes +=
        (int64_t)((double)LP_MAX(copy->size, 0) * (double)taken / (double)file->rows);
    LP_TRY_ALLOC(LP_PUSH(arena, &out->inputs, copy), err);
    return LP_OK;
}

static lp_status narrow(const lp_rewriter *rewriter, const lp_task *task, lp_arena *scratch,
                        lp_arena *arena, lp_task *out, lp_task_result *result, lp_error *err)
{
    const lp_file_list *inputs = &task->inputs;
    const lp_task_budget budget = lp_task_budget_of(rewriter->spec, lp_rewriter_memory(rewriter));
    const lp_delete_reader reader = {rewriter->context, rewriter->store, rewriter->spec,
                                     budget.key_memory};
    judge self = {.task = task,
                  .is_lexical = lp_order_is_lexical(task->order),
                  .files = LP_NEW(scratch, verdicts, inputs->count)};
    lp_deleted_rows *deleted;
    LP_TRY_ALLOC(self.files, err);
    LP_TRY(lp_deletes_resolve(&reader, inputs, scratch, &deleted, err));
    for (size_t i = 0; i < inputs->count; i++) {
        LP_TRY(start_verdicts(rewriter->store, inputs->items[i], scratch, &self.files[i], err));
    }
    const lp_key_scan scan = {rewriter, inputs, deleted, task->order->keys, task->order->key_count};
    LP_TRY(lp_key_scan_run(&scan, judge_vector, &self, err));
    for (size_t i = 0; i < inputs->count; i++) {
        LP_TRY(add_input(&self, i, &deleted[i], arena, out, result, err));
    }
    return LP_OK;
}

lp_status lp_range_narrow(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                          lp_task *out, lp_task_result *result, lp_error *err)
{
    *out = *task;
    out->range = NULL;
    out->reason = LP_TASK_LAYOUT;
    out->inputs = out->presorted = (lp_file_list){0};
    out->input_bytes = 0;
    lp_arena scratch = {0};
    const lp_status status = narrow(rewriter, task, &scratch, arena, out, result, err);
    lp_arena_release(&scratch);
    return status;
}
