#include "rewrite/sort/sorter.h"

#include "rewrite/sort/filer.h"
#include "rewrite/sort/gather.h"
#include "rewrite/sort/presorted.h"
#include "rewrite/sort/radix.h"
#include "rewrite/sort/shuffle.h"
#include "rewrite/sort/spill.h"

/*
 * Shares of the task's memory. The output's share serves to read and to sort until writing starts.
 * In a merge, half of the rows' share is for presorted files or for rows that were never spilled,
 * a quarter for blocks from the spill file, and a quarter for those that were used up.
 */
#define OUTPUT_SHARE 0.3
#define ROWS_SHARE 0.62
#define SORTING_SHARE 0.72 /* the rows, and what the radix sort needs */
#define READERS_SHARE 0.1
#define DICTIONARY_SHARE 0.06
#define OUTLINE_SHARE 0.02

enum {
    TYPICAL_EXPANSION = 4,
    SMALLEST_SETTING = 16 * 1024,
    MOST_HELD_BLOCKS = LP_MOST_BLOCKS / 2, /* a merge needs slots too */
    OUTLINE_KEYS_PER_FILE = 2048,
    FEWEST_OUTLINE_KEYS = 16384,
    BYTES_PER_OUTLINE_KEY = 64,
};

struct lp_sorter {
    lp_sort_job job;
    lp_context *context;
    double memory;
    size_t row_memory;
    lp_write_spec output_spec;
    lp_arena scratch;
    lp_map presorted_entries;
    int64_t input_bytes;

    lp_arrangement arrangement;
    lp_block_set set;
    lp_outline outline;
    lp_intake intake;
    lp_presorted presorted;
    lp_spill spill;
    lp_filer filer;

    /* Blocks that wait for their keys until there are enough to share among threads. */
    lp_block *keyless;
    size_t keyless_count;
    size_t keyless_limit;
    size_t keyless_weight;
    bool is_outlined; /* the rows being read are in the outline already */

    /* The rows in memory, once sorted. */
    lp_row_ref *sorted;
    size_t sorted_count;
    size_t sorted_taken;
};

/* ---- Memory ---- */

int64_t lp_sorter_memory_wanted(const lp_write_spec *spec, const lp_task *task)
{
    double rows = 0;
    for (size_t i = 0; i < task->inputs.count; i++) {
        rows += (double)LP_MAX(task->inputs.items[i]->rows, 0);
    }
    const double held =
        TYPICAL_EXPANSION * (double)task->input_bytes + rows * LP_SORT_BYTES_PER_ROW;
    const int64_t output = lp_task_memory_wanted(spec, LP_MIN(task->input_bytes, task->max_size));
    return (int64_t)LP_MIN(LP_MAX(held / ROWS_SHARE, (double)output / OUTPUT_SHARE), 0x1p62);
}

lp_task_budget lp_sorter_budget(const lp_write_spec *spec, int64_t memory)
{
    lp_task_budget budget = lp_task_budget_of(spec, (int64_t)((double)memory * OUTPUT_SHARE));
    budget.key_memory = lp_task_budget_of(spec, memory).key_memory;
    return budget;
}

static size_t share_of(const lp_sorter *self, double share)
{
    return (size_t)(self->memory * share);
}

/* What the task has beside two windows of inputs, which hold small files whole. */
static double own_memory(const lp_sort_job *job)
{
    const int64_t memory = lp_rewriter_memory(job->rewriter);
    int64_t window = lp_sorter_budget(job->spec, memory).window_size;
    for (size_t i = 0; i < job->inputs->count; i++) {
        const int64_t size = job->inputs->items[i]->size;
        window = size <= LP_PQ_SMALL_FILE ? LP_MAX(window, size) : window;
    }
    return (double)LP_MAX(memory - 2 * window, memory / 3);
}

static int64_t capped(int64_t setting, int64_t usual, size_t most)
{
    const int64_t cap = LP_MAX((int64_t)most, SMALLEST_SETTING);
    return (setting > 0 ? setting : usual) > cap ? cap : setting;
}

/* Every column fills a page of its own, and any may grow a dictionary. */
static lp_write_spec output_spec_of(const lp_sorter *self)
{
    lp_write_spec spec = *self->job.spec;
    const size_t output = share_of(self, OUTPUT_SHARE);
    spec.page_size =
        capped(spec.page_size, LP_MB, output / 4 / LP_MAX(self->job.target->leaf_count, 4));
    spec.dictionary_size = capped(spec.dictionary_size, 2 * LP_MB, output / 64);
    return spec;
}

/* Small enough to merge many runs at once, and large enough that no column's part is tiny. */
static size_t run_block_size(const lp_sorter *self)
{
    const size_t worthwhile = (32 + self->set.leaf_count) * LP_KB;
    const size_t size = LP_MAX(LP_MIN(self->row_memory / 256, 2 * LP_MB), worthwhile);
    return LP_MIN(size, self->row_memory / 32);
}

/* ---- Starting ---- */

static lp_outline empty_outline(const lp_sorter *self)
{
    const lp_task *task = self->job.task;
    const size_t files = (size_t)(task->input_bytes / LP_MAX(task->target_size, 1));
    const size_t memory = share_of(self, OUTLINE_SHARE);
    const size_t wanted = LP_MAX(files * OUTLINE_KEYS_PER_FILE, FEWEST_OUTLINE_KEYS);
    return (lp_outline){.most_keys = LP_MAX(LP_MIN(wanted, memory / BYTES_PER_OUTLINE_KEY), 2),
                        .most_bytes = LP_MAX(memory / 3, LP_KB)};
}

static void connect_stages(lp_sorter *self)
{
    const lp_sort_job *job = &self->job;
    self->outline = empty_outline(self);
    self->intake = (lp_intake){
        .context = self->context,
        .spec = job->spec,
        .set = &self->set,
        .is_key = self->arrangement.is_key,
        .block_size = self->row_memory / 8,
        .reader_memory = share_of(self, READERS_SHARE),
        .large_block_memory = self->row_memory / 3 * 2,
    };
    self->presorted =
        (lp_presorted){job->rewriter->store, &self->arrangement, .intake = self->intake};
    self->presorted.intake.block_size = self->row_memory / 64;
    self->presorted.intake.large_block_memory = 0;
    self->presorted.intake.reader_memory = self->row_memory / 2;
    self->spill = (lp_spill){self->context, &self->set, run_block_size(self),
                             .merge_memory = self->row_memory / 4};
    self->filer = (lp_filer){
        .rewriter = job->rewriter,
        .sink = job->sink,
        .spec = &self->output_spec,
        .compression = job->compression,
        .marks = job->marks,
        .row_group_size = lp_sorter_budget(job->spec, (int64_t)self->memory).row_group_size,
        .dictionary_memory = share_of(self, OUTPUT_SHARE / 3),
        .arrangement = &self->arrangement,
        .set = &self->set,
        .outline = &self->outline,
        .arena = job->arena,
    };
}

static lp_cursor address_of(const lp_data_file *const *entry)
{
    return lp_cursor_of((const void *)entry, sizeof(const lp_data_file *));
}

/* A curve is drawn anew for each task, so no file is in its order yet. */
static lp_status index_presorted(lp_sorter *self, lp_error *err)
{
    const lp_file_list *files = &self->job.task->presorted;
    for (size_t i = 0; i < files->count && self->arrangement.curve.axes == 0; i++) {
        LP_TRY_ALLOC(lp_map_insert(&self->presorted_entries, address_of(&files->items[i])), err);
    }
    return LP_OK;
}

lp_status lp_sorter_create(const lp_sort_job *job, lp_sorter **out, lp_error *err)
{
    lp_sorter *self = *out = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->job = *job;
    self->context = job->rewriter->context;
    self->memory = own_memory(job);
    self->output_spec = output_spec_of(self);
    self->row_memory = share_of(self, ROWS_SHARE);
    self->keyless_limit = 4 * lp_pool_threads(self->context->compute);
    LP_TRY_ALLOC(self->keyless = LP_NEW(&self->scratch, lp_block, self->keyless_limit), err);

    const lp_key_scan inputs = {job->rewriter, job->inputs, .deleted = job->deleted};
    LP_TRY(lp_arrangement_make(&self->arrangement, job->task, job->target, &inputs, &self->scratch,
                               err));
    const size_t dictionaries = job->rewriter->decode_all ? 0 : share_of(self, DICTIONARY_SHARE);
    LP_TRY(
        lp_block_set_open(&self->set, job->target, self->arrangement.key_width, dictionaries, err));
    connect_stages(self);
    return index_presorted(self, err);
}

/* ---- Taking rows in ---- */

static lp_status order_block(void *argument, size_t index, lp_error *err)
{
    lp_sorter *self = argument;
    lp_block *block = &self->keyless[index];
    LP_TRY(lp_arrangement_add_keys(&self->arrangement, &self->set, block, err));
    return lp_block_shuffle(self->context, &self->set, block, err);
}

static lp_status hold_keyless(lp_sorter *self, lp_error *err)
{
    LP_TRY(lp_parallel_for(self->context->compute, self->keyless_count, order_block, self, err));
    for (size_t i = 0; i < self->keyless_count; i++) {
        size_t slot;
        if (!self->is_outlined) {
            LP_TRY(lp_outline_add(&self->outline, &self->set, &self->keyless[i], err));
        }
        LP_TRY(lp_block_set_add(&self->set, &self->keyless[i], &slot, err));
    }
    self->keyless_count = self->keyless_weight = 0;
    return LP_OK;
}

static lp_status sort_held(lp_sorter *self, lp_error *err)
{
    self->sorted_count = self->set.rows;
    return lp_radix_sort(self->context, &self->set, &self->sorted, err);
}

static lp_status spill_held(lp_sorter *self, lp_error *err)
{
    LP_TRY(sort_held(self, err));
    LP_TRY(lp_spill_add(&self->spill, self->sorted, self->sorted_count, err));
    lp_free(self->sorted);
    self->sorted = NULL;
    self->sorted_count = 0;
    lp_block_set_clear(&self->set);
    return LP_OK;
}

static bool is_full(const lp_sorter *self, size_t added_rows, size_t added_memory)
{
    const size_t rows = self->set.rows + added_rows;
    const size_t memory = self->set.memory + added_memory;
    return memory + rows * sizeof(lp_row_ref) > self->row_memory ||
           memory + rows * LP_SORT_BYTES_PER_ROW > share_of(self, SORTING_SHARE) ||
           self->set.slot_count + self->keyless_limit > MOST_HELD_BLOCKS;
}

/* Spills unless there is room for as much again as this adds. */
static lp_status settle_keyless(lp_sorter *self, lp_error *err)
{
    const size_t rows = self->set.rows;
    const size_t memory = self->set.memory;
    LP_TRY(hold_keyless(self, err));
    return is_full(self, self->set.rows - rows, self->set.memory - memory) ? spill_held(self, err)
                                                                           : LP_OK;
}

static lp_status make_room_for_large_block(lp_sorter *self, lp_error *err)
{
    const size_t size = lp_intake_large_block_due(&self->intake);
    if (size == 0) {
        return LP_OK;
    }
    LP_TRY(hold_keyless(self, err));
    return self->set.rows > 0 && is_full(self, 0, size) ? spill_held(self, err) : LP_OK;
}

lp_status lp_sorter_drain(lp_sorter *sorter, lp_error *err)
{
    for (;;) {
        LP_TRY(make_room_for_large_block(sorter, err));
        lp_block *block = &sorter->keyless[sorter->keyless_count];
        LP_TRY(lp_intake_next(&sorter->intake, block, err));
        if (block->rows == 0) {
            return LP_OK;
        }
        sorter->keyless_weight += LP_MAX(block->weight, block->memory);
        if (++sorter->keyless_count == sorter->keyless_limit ||
            sorter->keyless_weight > sorter->row_memory / 16) {
            LP_TRY(settle_keyless(sorter, err));
        }
    }
}

/* Half of the progress is reading, and half is writing. */
lp_status lp_sorter_add(lp_sorter *sorter, const lp_source *source, lp_error *err)
{
    sorter->input_bytes += source->file.size;
    sorter->context->progress.bytes_done += sorter->job.sink ? source->file.size / 2 : 0;
    return lp_map_find(&sorter->presorted_entries, address_of(&source->entry))
               ? lp_presorted_add(&sorter->presorted, source, &sorter->outline, err)
               : lp_intake_add(&sorter->intake, source, err);
}

static lp_status take_rejected(lp_sorter *self, lp_source *source, lp_error *err)
{
    LP_TRY(hold_keyless(self, err));
    self->is_outlined = true;
    for (size_t i = 0; i < self->presorted.rejected.count; i++) {
        LP_TRY(lp_shelved_source_open(&self->presorted.rejected.items[i], self->context,
                                      self->job.rewriter->store, source, err));
        LP_TRY(lp_intake_add(&self->intake, source, err));
        LP_TRY(lp_sorter_drain(self, err));
    }
    return hold_keyless(self, err);
}

/* ---- Giving rows out ---- */

/* The sorted rows in memory, as a run. */
static lp_status read_held(void *state, lp_block *out, lp_error *err)
{
    lp_sorter *self = state;
    const lp_row_ref *refs = self->sorted + self->sorted_taken;
    size_t weight = self->spill.block_size;
    const size_t rows = lp_block_set_fit(
        &self->set, refs, LP_MIN(self->sorted_count - self->sorted_taken, LP_BLOCK_ROWS), &weight);
    self->sorted_taken += rows;
    return rows > 0 ? lp_gather_block(&self->set, refs, rows, out, err) : LP_OK;
}

static lp_status merge_runs(lp_sorter *self, lp_buffer *runs, lp_error *err)
{
    /* Rows in memory stay there if they fit in the place of the spill file's blocks. */
    const bool stays =
        lp_spill_is_empty(&self->spill) &&
        self->set.memory + self->set.rows * sizeof(lp_row_ref) <= self->spill.merge_memory;
    if (self->set.rows > 0) {
        LP_TRY(stays ? sort_held(self, err) : spill_held(self, err));
    }
    lp_presorted_list_runs(&self->presorted, runs);
    LP_TRY(lp_spill_read(&self->spill, runs, err));
    if (self->sorted) {
        lp_buffer_append(runs, &(lp_run){read_held, self}, sizeof(lp_run));
    }
    LP_TRY(lp_buffer_check(runs, err));
    return lp_merge(&self->set, (const void *)runs->data, runs->len / sizeof(lp_run),
                    self->spill.merge_memory, lp_filer_add, &self->filer, err);
}

static lp_status write_all(lp_sorter *self, lp_error *err)
{
    if (lp_spill_is_empty(&self->spill) && self->presorted.chains.count == 0) {
        LP_TRY(sort_held(self, err));
        return lp_filer_add(&self->filer, self->sorted, self->sorted_count, err);
    }
    lp_buffer runs = {0};
    const lp_status status = merge_runs(self, &runs, err);
    lp_buffer_release(&runs);
    return status;
}

lp_status lp_sorter_finish(lp_sorter *sorter, lp_error *err)
{
    LP_TRY(lp_sorter_drain(sorter, err));
    LP_TRY(lp_presorted_link(&sorter->presorted, sorter->row_memory / 2, err));
    lp_source source = {0};
    const lp_status status = take_rejected(sorter, &source, err);
    lp_source_close(&source);
    LP_TRY(status);
    LP_TRY(lp_outline_finish(&sorter->outline, err));
    if (sorter->job.sink && sorter->outline.rows > 0) {
        sorter->filer.progress_per_row =
            (double)sorter->input_bytes / 2 / (double)sorter->outline.rows;
    }
    LP_TRY(write_all(sorter, err));
    return lp_filer_finish(&sorter->filer, err);
}

lp_file_list lp_sorter_outputs(const lp_sorter *sorter)
{
    return sorter->filer.outputs;
}

void lp_sorter_destroy(lp_sorter *sorter)
{
    if (!sorter) {
        return;
    }
    for (size_t i = 0; sorter->keyless && i < sorter->keyless_limit; i++) {
        lp_block_release(&sorter->keyless[i], &sorter->set);
    }
    lp_free(sorter->sorted);
    lp_filer_close(&sorter->filer);
    lp_spill_close(&sorter->spill);
    lp_presorted_close(&sorter->presorted);
    lp_intake_close(&sorter->intake);
    lp_outline_release(&sorter->outline);
    lp_block_set_close(&sorter->set);
    lp_map_release(&sorter->presorted_entries);
    lp_arena_release(&sorter->scratch);
    lp_free(sorter);
}
