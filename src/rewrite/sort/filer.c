#include "rewrite/sort/filer.h"

#include <math.h>

#include "rewrite/sort/gather.h"
#include "store/location.h"

/* The weight of a step: enough to keep threads busy, and little enough to correct the course. */
#define LARGEST_STEP (32.0 * LP_MB)

/* In a smaller file the open pages, whose size is only estimated, are a large share. */
#define SMALL_TARGET (2 * LP_MB)

/* A size counts as reached from this share on. A file's last row group may be this much larger. */
#define NEARLY 0.97
#define GROUP_MARGIN 1.15

static double written_of(const lp_filer *filer)
{
    return filer->output.writer ? (double)lp_pq_writer_written(filer->output.writer) : 0;
}

static double buffered_of(const lp_filer *filer)
{
    return filer->output.writer ? (double)lp_pq_writer_buffered(filer->output.writer) : 0;
}

/* ---- Files and segments ---- */

static lp_status end_file(lp_filer *filer, lp_error *err)
{
    if (!filer->output.writer) {
        return LP_OK;
    }
    /* The entry has its place first: a finished file that is in no list could not be deleted. */
    lp_data_file *file = NULL;
    LP_TRY_ALLOC(LP_PUSH(filer->arena, &filer->outputs, file), err);
    filer->outputs.count--;
    LP_TRY(lp_output_finish(&filer->output, filer->marks, filer->arena, &file, err));
    filer->outputs.items[filer->outputs.count++] = file;
    file->is_ordered = filer->arrangement->task->order &&
                       (filer->prefixes.stands_alone || filer->arrangement->shared_follow);
    lp_output_close(&filer->output);
    filer->start_depth = filer->cut.border.length > 0 ? filer->cut.border.depth : 0;
    filer->rows = filer->weight = 0;
    filer->has_cut = false;
    filer->cut = (lp_cut){0};
    return LP_OK;
}

/* The folder of a standing value lies within its partition's. */
static lp_status choose_folder(lp_filer *filer, lp_row_ref row, lp_error *err)
{
    lp_write_spec *spec = &filer->segment_spec;
    lp_buffer folders = {0};
    if (spec->null_folder_name && filer->partition) {
        lp_partition_format_folders(filer->partition, spec->null_folder_name, &folders);
    }
    lp_arrangement_format_folder(filer->arrangement, filer->set, row, spec, &folders);
    const char *prefix = filer->arrangement->task->dynamic->name_prefix;
    spec->name_prefix = prefix ? prefix : spec->name_prefix;
    spec->null_folder_name = NULL;
    spec->data_location = folders.failed
                              ? NULL
                              : lp_location_join(&filer->segment_arena, spec->data_location,
                                                 lp_buffer_string(&folders));
    lp_buffer_release(&folders);
    return spec->data_location ? LP_OK : lp_no_memory(err);
}

static lp_status start_segment(lp_filer *filer, lp_row_ref row, lp_error *err)
{
    LP_TRY(end_file(filer, err));
    filer->is_started = true;
    filer->prefixes =
        lp_arrangement_prefixes(filer->arrangement, lp_block_set_key(filer->set, row));
    filer->segment_rows = filer->start_depth = 0;
    filer->segment_spec = *filer->spec;
    lp_arena_reset(&filer->segment_arena);
    LP_TRY(lp_arrangement_partition(filer->arrangement, filer->set, row, &filer->partition, err));
    return filer->prefixes.stands_alone ? choose_folder(filer, row, err) : LP_OK;
}

static bool shares_prefix(const lp_filer *filer, lp_cursor key, size_t length)
{
    return filer->is_started &&
           lp_key_compare_prefix(key, lp_cursor_of(filer->stretch.data, length)) == 0;
}

/* Ends the file or the row group that the row may not join. */
static lp_status enter_stretch(lp_filer *filer, lp_row_ref row, lp_error *err)
{
    const lp_cursor key = lp_block_set_key(filer->set, row);
    if (shares_prefix(filer, key, filer->prefixes.stretch)) {
        return LP_OK;
    }
    if (!shares_prefix(filer, key, filer->prefixes.segment)) {
        LP_TRY(start_segment(filer, row, err));
    } else if (filer->output.writer) {
        LP_TRY(lp_pq_writer_end_row_group(filer->output.writer, err));
    }
    filer->stretch.len = 0;
    lp_buffer_append(&filer->stretch, key.data, filer->prefixes.stretch);
    return lp_buffer_check(&filer->stretch, err);
}

/* ---- Sizes ---- */

/* The size at which the file's end is next considered. */
static double file_mark(const lp_filer *filer)
{
    return filer->has_cut ? filer->cut.size_limit
                          : LP_CUT_PLANNED_AT * (double)filer->arrangement->task->target_size;
}

static double group_mark(const lp_filer *filer)
{
    const double size = (double)filer->row_group_size;
    const bool is_last =
        filer->has_cut && filer->cut.expected_size - written_of(filer) <= size * GROUP_MARGIN;
    return is_last ? size * GROUP_MARGIN / NEARLY : size;
}

static bool has_reached_mark(const lp_filer *filer)
{
    return written_of(filer) + buffered_of(filer) >= NEARLY * file_mark(filer);
}

static size_t dictionary_memory(const lp_filer *filer)
{
    size_t memory = 0;
    for (size_t i = 0; i < filer->written.leaf_count; i++) {
        const lp_pq_column_writer *column = lp_pq_writer_column(filer->output.writer, i);
        const lp_pq_dictionary *dictionary = &column->dictionary;

        /* One on trial is no larger than a page of values, which has its own share. */
        if (column->mode != LP_PQ_ON_TRIAL) {
            memory += dictionary->values.data.len + dictionary->values.offsets.len +
                      dictionary->buckets.len;
        }
    }
    return memory;
}

static bool row_group_is_full(const lp_filer *filer)
{
    const bool is_short_of_memory = buffered_of(filer) > (double)filer->row_group_size / 4 &&
                                    (lp_memory_available() < lp_memory_limit() / 16 ||
                                     dictionary_memory(filer) > filer->dictionary_memory);
    return is_short_of_memory || buffered_of(filer) >= NEARLY * group_mark(filer);
}

static void plan_cut(lp_filer *filer, lp_cursor next)
{
    const lp_cut_question question = {
        .size = written_of(filer) + buffered_of(filer),
        .rows = (double)filer->rows,
        .start_depth = filer->start_depth,
        .ahead =
            lp_outline_ahead(filer->outline, next, filer->prefixes.segment, filer->segment_rows),
    };
    filer->cut = lp_cut_choose(filer->arrangement, &question);
    filer->has_cut = true;
}

/* Ends what is full before the next row. Estimates are checked before anything rests on them. */
static lp_status make_way(lp_filer *filer, lp_cursor next, lp_error *err)
{
    if (!filer->output.writer) {
        return LP_OK;
    }
    if (has_reached_mark(filer) || row_group_is_full(filer) ||
        filer->arrangement->task->target_size < SMALL_TARGET) {
        LP_TRY(lp_pq_writer_measure(filer->output.writer, err));
    }
    filer->ratio = (written_of(filer) + buffered_of(filer) + 1) / (double)(filer->weight + 1);
    if (!filer->has_cut && has_reached_mark(filer)) {
        plan_cut(filer, next);
    }
    if (filer->has_cut && (has_reached_mark(filer) || lp_cut_excludes(&filer->cut, next))) {
        return end_file(filer, err);
    }
    return row_group_is_full(filer) ? lp_pq_writer_end_row_group(filer->output.writer, err) : LP_OK;
}

/* ---- One step ---- */

/* How many of the rows belong in the open row group, if size allows. The first does. */
static size_t count_belonging(const lp_filer *filer, const lp_row_ref *refs, size_t count)
{
    size_t low = 1;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        const lp_cursor key = lp_block_set_key(filer->set, refs[middle]);
        if (shares_prefix(filer, key, filer->prefixes.stretch) &&
            !lp_cut_excludes(&filer->cut, key)) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

static size_t step_weight(const lp_filer *filer)
{
    const lp_task *task = filer->arrangement->task;
    const double buffered = buffered_of(filer);
    const double size = written_of(filer) + buffered;
    const double room = fmin(file_mark(filer) - size, group_mark(filer) - buffered);
    const double expected = room / (filer->ratio > 0 ? filer->ratio : 1);

    /* Even rows that no longer compress must not take a file or a row group far past its size. */
    const double safe =
        fmin(fmax(NEARLY * (double)task->max_size - size, (double)task->target_size / 32),
             (double)filer->row_group_size / 2);
    return (size_t)fmax(fmin(expected, fmin(safe, LARGEST_STEP)), 1);
}

typedef struct {
    const lp_filer *filer;
    const lp_row_ref *refs;
    size_t count;
    size_t leaf;
} step;

static lp_status append(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    const step *column = argument;
    return lp_pq_writer_append(column->filer->output.writer, column->leaf, vector, err);
}

static lp_status write_column(void *argument, size_t leaf, lp_error *err)
{
    step column = *(const step *)argument;
    column.leaf = leaf;
    return lp_gather_column(column.filer->set, leaf, column.refs, column.count, append, &column,
                            err);
}

/* The rows' columns, less the last ones that only decide their partition. */
static const lp_pq_schema *written_schema(lp_filer *filer)
{
    if (!filer->written.root) {
        filer->written = *filer->arrangement->schema;
        filer->written_root = *filer->written.root;
        filer->written.root = &filer->written_root;
        filer->written_root.child_count -= filer->spec->unstored_columns;
        filer->written_root.leaf_count -= filer->spec->unstored_columns;
        filer->written.leaf_count -= filer->spec->unstored_columns;
    }
    return &filer->written;
}

static lp_status write_rows(lp_filer *filer, const lp_row_ref *refs, size_t count, lp_error *err)
{
    lp_context *context = filer->rewriter->context;
    const lp_pq_schema *schema = written_schema(filer);
    LP_TRY(lp_check_cancelled(context, err));
    if (!filer->output.writer) {
        LP_TRY(lp_output_open(&filer->output, context, filer->sink, &filer->segment_spec, schema,
                              filer->partition, filer->compression, err));
    }
    step rows = {.filer = filer, .refs = refs, .count = count};
    LP_TRY(
        lp_rota_run(&filer->rota, context->compute, schema->leaf_count, write_column, &rows, err));
    filer->rows += count;
    filer->segment_rows += count;
    context->progress.bytes_done += (int64_t)((double)count * filer->progress_per_row);
    return LP_OK;
}

lp_status lp_filer_add(void *filer, const lp_row_ref *refs, size_t count, lp_error *err)
{
    lp_filer *self = filer;
    while (count > 0) {
        LP_TRY(enter_stretch(self, refs[0], err));
        LP_TRY(make_way(self, lp_block_set_key(self->set, refs[0]), err));
        size_t weight = step_weight(self);
        const size_t rows =
            lp_block_set_fit(self->set, refs, count_belonging(self, refs, count), &weight);
        LP_TRY(write_rows(self, refs, rows, err));
        self->weight += weight;
        refs += rows;
        count -= rows;
    }
    return LP_OK;
}

lp_status lp_filer_finish(lp_filer *filer, lp_error *err)
{
    return end_file(filer, err);
}

void lp_filer_close(lp_filer *filer)
{
    lp_output_close(&filer->output);
    lp_rota_release(&filer->rota);
    lp_buffer_release(&filer->stretch);
    lp_arena_release(&filer->segment_arena);
}
