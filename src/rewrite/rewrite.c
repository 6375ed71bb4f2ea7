/*
 * What holds for every result that leaves here:
 *
 * 1. Each replaced input was read to its end, and every page of it decoded without fault.
 * 2. Its rows, less its deleted ones, are in the outputs: the counts agree, in every column.
 * 3. Samples of each output chunk, decoded afresh, equal their input rows; under `verify`, all do.
 * 4. The outputs are durable.
 */
#include "rewrite/rewrite.h"

#include "rewrite/budget.h"
#include "rewrite/deletes.h"
#include "rewrite/digest.h"
#include "rewrite/pass.h"
#include "rewrite/sort/range.h"
#include "rewrite/sort/sorter.h"
#include "rewrite/stored_form.h"
#include "store/location.h"

bool lp_rewriter_waits(const lp_rewriter *rewriter, const lp_task *task)
{
    lp_store *store = rewriter->store;
    return task->inputs.count > 0 && store->ops->is_remote(store, task->inputs.items[0]->location);
}

size_t lp_rewrite_share_memory(lp_rewriter *rewriter, const lp_task *tasks, size_t task_count)
{
    int64_t largest = 0;
    int64_t sorting = 0;
    for (size_t i = 0; i < task_count; i++) {
        largest = LP_MAX(largest, tasks[i].input_bytes);
        if (lp_task_arranges_rows(&tasks[i])) {
            sorting = LP_MAX(sorting, lp_sorter_memory_wanted(rewriter->spec, &tasks[i]));
        }
    }
    const bool waits = task_count > 0 && lp_rewriter_waits(rewriter, tasks);
    const int64_t wanted = LP_MAX(lp_task_memory_wanted(rewriter->spec, largest), sorting) +
                           (waits ? lp_task_memory_in_flight(largest) : 0);
    /* Large row groups come before more tasks: a task alone still spreads over its columns. */
    const int64_t free = (int64_t)(lp_memory_available() / 8 * 7);
    const size_t affordable = (size_t)(free / LP_MAX(wanted, 1));
    const size_t threads = lp_pool_threads(rewriter->context->compute);
    const size_t useful = LP_MIN(waits ? LP_WAITERS_PER_THREAD * threads : threads, task_count);
    const size_t width = LP_MAX(LP_MIN(affordable, useful), 1);
    rewriter->memory = LP_MAX(free / (int64_t)width, 1);
    return width;
}

void lp_rewrite_discard(lp_store *store, const lp_task_result *result)
{
    for (size_t i = 0; i < result->outputs.count; i++) {
        /* A file that stays is an orphan, which vacuum collects. */
        lp_error ignored;
        (void)store->ops->remove(store, &result->outputs.items[i]->location, 1, NULL, &ignored);
    }
}

/* ---- Judging a pass ---- */

static bool any_larger(const lp_file_list *files, int64_t size)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i]->size > size) {
            return true;
        }
    }
    return false;
}

/* A rewrite that the next run would only repeat is never committed. */
static bool gains_something(const lp_task *task, const lp_task_result *merged)
{
    const size_t inputs = merged->replaced.count;
    const size_t outputs = merged->outputs.count;
    for (size_t i = 0; i < inputs; i++) {
        if (merged->replaced.items[i]->delete_count > 0) {
            return true;
        }
    }
    return task->reason == LP_TASK_FORCED || task->reason == LP_TASK_LAYOUT || outputs < inputs ||
           (any_larger(&merged->replaced, task->max_size) &&
            (outputs > inputs || !any_larger(&merged->outputs, task->max_size)));
}

static lp_status check_row_count(const lp_task_result *merged, lp_error *err)
{
    int64_t rows = 0;
    for (size_t i = 0; i < merged->outputs.count; i++) {
        rows += merged->outputs.items[i]->rows;
    }
    if (rows != merged->rows_written) {
        return lp_fail(err, LP_CORRUPT,
                       "the new files hold %" PRId64 " rows, but their inputs have %" PRId64, rows,
                       merged->rows_written);
    }
    return LP_OK;
}

static lp_status verify(const lp_rewriter *rewriter, const lp_task_result *merged, lp_error *err)
{
    lp_digest before = {0};
    lp_digest after = {0};
    lp_write_spec written = *rewriter->spec;
    written.origin = NULL;
    LP_TRY(lp_digest_files(rewriter->context, rewriter->store, rewriter->spec, &merged->replaced,
                           false, &before, err));
    LP_TRY_NOTE(lp_digest_files(rewriter->context, rewriter->store, &written, &merged->outputs,
                                false, &after, err),
                err, "verifying the new files");
    if (before.rows != after.rows || memcmp(before.sum, after.sum, sizeof before.sum) != 0) {
        return lp_fail(err, LP_CORRUPT,
                       "verification failed: the rows written for %s and the files merged with it "
                       "differ from theirs",
                       merged->replaced.items[0]->location);
    }
    return LP_OK;
}

/* ---- Collecting passes ---- */

static bool add_files(lp_arena *arena, lp_file_list *list, const lp_file_list *more)
{
    for (size_t i = 0; i < more->count; i++) {
        if (!LP_PUSH(arena, list, more->items[i])) {
            return false;
        }
    }
    return true;
}

static lp_status keep(const lp_data_file *file, const char *reason, lp_arena *arena,
                      lp_task_result *out, lp_error *err)
{
    LP_TRY_ALLOC(LP_PUSH(arena, &out->kept, (lp_kept_file){file, reason}), err);
    return LP_OK;
}

static lp_status accept(const lp_rewriter *rewriter, const lp_task_result *merged, lp_arena *arena,
                        lp_task_result *out, lp_error *err)
{
    LP_TRY(check_row_count(merged, err));
    if (rewriter->verify) {
        LP_TRY(verify(rewriter, merged, err));
    }
    LP_TRY_ALLOC(add_files(arena, &out->replaced, &merged->replaced) &&
                     add_files(arena, &out->outputs, &merged->outputs),
                 err);
    out->rows_written += merged->rows_written;
    out->rows_deleted += merged->rows_deleted;
    out->pages.copied += merged->pages.copied;
    out->pages.remapped += merged->pages.remapped;
    out->pages.repacked += merged->pages.repacked;
    out->pages.converted += merged->pages.converted;
    return LP_OK;
}

static const char *why_alone(const lp_write_spec *spec)
{
    return spec->keeps_stored_form ? "no other file shares its schema and footer keys"
                                   : "no other file shares its calendar marks and variant layout";
}

static lp_status collect(const lp_rewriter *rewriter, const lp_task *task,
                         const lp_task_result *merged, lp_arena *arena, lp_task_result *out,
                         lp_error *err)
{
    for (size_t i = 0; i < merged->kept.count; i++) {
        LP_TRY(keep(merged->kept.items[i].file, merged->kept.items[i].reason, arena, out, err));
    }
    if (gains_something(task, merged)) {
        return accept(rewriter, merged, arena, out, err);
    }
    lp_rewrite_discard(rewriter->store, merged);
    const char *reason = merged->replaced.count == 1 && task->inputs.count > 1
                             ? why_alone(rewriter->spec)
                             : "rewriting it gives no better files";
    for (size_t i = 0; i < merged->replaced.count; i++) {
        LP_TRY(keep(merged->replaced.items[i], reason, arena, out, err));
    }
    return LP_OK;
}

static const char *obstacle_of(const lp_data_file *file)
{
    return file->format == LP_FILE_PARQUET ? lp_deletes_obstacle(file) : "it is not a Parquet file";
}

static lp_status run_pass(const lp_rewriter *rewriter, const lp_task *task, lp_file_list *inputs,
                          lp_arena *arena, lp_task_result *out, lp_error *err)
{
    lp_pass_result pass;
    lp_status status = lp_pass_run(rewriter, rewriter->store, task, inputs, arena, &pass, err);
    if (status == LP_OK) {
        status = collect(rewriter, task, &pass.merged, arena, out, err);
    }
    if (status != LP_OK) {
        lp_rewrite_discard(rewriter->store, &pass.merged);
    }
    *inputs = pass.deferred;
    return status;
}

static lp_status run_all_passes(const lp_rewriter *rewriter, const lp_task *task,
                                lp_file_list inputs, lp_arena *arena, lp_task_result *out,
                                lp_error *err)
{
    while (inputs.count > 0) {
        LP_TRY(run_pass(rewriter, task, &inputs, arena, out, err));
    }
    return LP_OK;
}

/*
 * Most tasks have one form, and need no look at their footers. But there may be as many forms as
 * files, so those that a first pass leaves are grouped. A sort samples its inputs, and groups
 * first.
 */
static lp_status run_by_form(const lp_rewriter *rewriter, const lp_task *task, lp_file_list inputs,
                             lp_arena *arena, lp_task_result *out, lp_error *err)
{
    if (inputs.count > 0 && !lp_task_arranges_rows(task)) {
        LP_TRY(run_pass(rewriter, task, &inputs, arena, out, err));
    }
    lp_file_groups groups = {0};
    LP_TRY(lp_stored_form_group(rewriter, &inputs, arena, &groups, err));
    for (size_t i = 0; i < groups.count; i++) {
        const lp_file_list *group = &groups.items[i];
        LP_TRY(group->count == 1 && task->reason == LP_TASK_MERGE
                   ? keep(group->items[0], why_alone(rewriter->spec), arena, out, err)
                   : run_all_passes(rewriter, task, *group, arena, out, err));
    }
    return LP_OK;
}

static lp_status run_passes(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                            lp_task_result *out, lp_error *err)
{
    lp_file_list inputs = {0};
    for (size_t i = 0; i < task->inputs.count; i++) {
        const lp_data_file *file = task->inputs.items[i];
        if (obstacle_of(file)) {
            LP_TRY(keep(file, obstacle_of(file), arena, out, err));
        } else {
            LP_TRY_ALLOC(LP_PUSH(arena, &inputs, file), err);
        }
    }
    return rewriter->spec->keeps_stored_form
               ? run_by_form(rewriter, task, inputs, arena, out, err)
               : run_all_passes(rewriter, task, inputs, arena, out, err);
}

/* The other ranges cannot know of an input that this one would keep, so none may be kept. */
static lp_status run_range(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                           lp_task_result *out, lp_error *err)
{
    lp_task narrowed;
    LP_TRY(lp_range_narrow(rewriter, task, arena, &narrowed, out, err));
    const int64_t rows_deleted = out->rows_deleted;
    LP_TRY(run_passes(rewriter, &narrowed, arena, out, err));
    if (out->kept.count > 0) {
        return lp_fail(err, LP_REFUSED, "%s cannot be sorted in ranges: %s",
                       out->kept.items[0].file->location, out->kept.items[0].reason);
    }
    out->replaced = task->inputs;
    out->rows_deleted = rows_deleted;
    return LP_OK;
}

static lp_status mirror_folder(lp_write_spec *spec, const lp_task *task, lp_arena *arena,
                               lp_error *err)
{
    if (!spec->mirrored_root || task->inputs.count == 0) {
        return LP_OK;
    }
    const char *below = lp_location_below(spec->mirrored_root, task->inputs.items[0]->location);
    const char *twin = lp_location_join(arena, spec->data_location, below);
    LP_TRY_ALLOC(twin && (spec->data_location = lp_location_parent(arena, twin)), err);
    return LP_OK;
}

lp_status lp_rewrite_run(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                         lp_task_result *out, lp_error *err)
{
    *out = (lp_task_result){0};
    lp_write_spec spec = *rewriter->spec;
    lp_rewriter own = *rewriter;
    spec.name_prefix = task->name_prefix;
    own.spec = &spec;
    LP_TRY(mirror_folder(&spec, task, arena, err));
    const lp_status status = (task->range ? run_range : run_passes)(&own, task, arena, out, err);
    if (status != LP_OK) {
        lp_rewrite_discard(rewriter->store, out);
        *out = (lp_task_result){0};
    }
    return status;
}

/* ---- Estimating ---- */

static lp_status merge_sample(const lp_rewriter *rewriter, const lp_file_list *files,
                              lp_arena *arena, double *ratio, lp_error *err)
{
    /* A large file gains little from merging, and a sample of it would cost much. */
    const int64_t sample_size = 6 * LP_MB;
    lp_task task = {.target_size = INT64_MAX, .max_size = INT64_MAX};
    for (size_t i = 0; i < files->count && task.input_bytes < sample_size; i++) {
        const lp_data_file *file = files->items[i];
        if (file->size <= sample_size && !obstacle_of(file)) {
            LP_TRY_ALLOC(LP_PUSH(arena, &task.inputs, file), err);
            task.input_bytes += file->size;
        }
    }
    lp_pass_result pass;
    LP_TRY(lp_pass_run(rewriter, NULL, &task, &task.inputs, arena, &pass, err));
    double before = 0;
    for (size_t i = 0; i < pass.merged.replaced.count; i++) {
        before += (double)pass.merged.replaced.items[i]->size;
    }
    if (pass.merged.outputs.count > 0 && before > 0) {
        *ratio = (double)pass.merged.outputs.items[0]->size / before;
    }
    return LP_OK;
}

lp_status lp_rewrite_estimate_ratio(const lp_rewriter *rewriter, const lp_file_list *files,
                                    double *ratio, lp_error *err)
{
    *ratio = 1;
    lp_arena arena = {0};
    const lp_status status = merge_sample(rewriter, files, &arena, ratio, err);
    lp_arena_release(&arena);
    return status;
}
