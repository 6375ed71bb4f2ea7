#include "rewrite/splicer.h"

#include <math.h>

#include "parquet/dictionary_policy.h"
#include "parquet/read_ahead.h"

/* An input's row group is not cut if that would move the boundary by less than this share. */
#define TOLERANCE 0.1

/* Steps start small, since the ratio is not known yet, and stay short enough to correct it. */
#define FIRST_STEP (8.0 * LP_MB)
#define LARGEST_STEP (32.0 * LP_MB)

/* In a wider table, only the columns in motion keep their page buffers. */
enum { FEW_COLUMNS = 24 };

/* A stretch of one input row group. */
typedef struct {
    lp_source *source;
    size_t group;
    int64_t group_start; /* the row group's position in the file */
    int64_t offset;
    int64_t rows;
    bool ends_group;
} piece;

/* The moving of one column. */
struct lp_splice_column {
    lp_splicer *splicer;
    size_t leaf;
    lp_column_reader reader;
    lp_pq_value_buffer expanded;
    int64_t converted_pages;
};

typedef struct lp_splice_column splice_column;

/* ---- One step ---- */

static lp_status append(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    const splice_column *column = argument;
    return lp_pq_writer_append(column->splicer->output.writer, column->leaf, vector, err);
}

/* The path without shortcuts: every value is spelled out. The writer learns only if they repeat. */
static lp_status append_decoded(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    enum { ENTRIES = 256 };
    splice_column *column = argument;
    const uint8_t defined = column->reader.column->target->definition_level;
    column->converted_pages += vector->stored != NULL;
    for (lp_pq_vector rest = *vector; rest.entries > 0;) {
        const lp_pq_vector part = lp_pq_vector_take_entries(&rest, ENTRIES, defined);
        lp_pq_vector plain = {part.entries, part.rows, part.present, part.repetition,
                              .definition = part.definition};
        if (part.indices && part.dictionary_gain > 0) {
            plain.dictionary_gain = part.dictionary_gain;
            plain.dictionary_size = lp_pq_values_bytes(&part.values, 0, part.values.count).len;
        }
        lp_pq_value_buffer_clear(&column->expanded, part.values.width);
        lp_pq_value_buffer_gather(&column->expanded, &part.values, part.indices, part.present);
        LP_TRY(lp_pq_value_buffer_view(&column->expanded, &plain.values, err));
        LP_TRY(append(column, &plain, err));
    }
    return LP_OK;
}

static lp_status move_column(void *argument, size_t index, lp_error *err)
{
    const lp_splicer *splicer = argument;
    splice_column *column = &splicer->columns[index];
    const piece *pieces = (const void *)splicer->pieces.data;
    const size_t count = splicer->pieces.len / sizeof *pieces;
    const lp_vector_visitor visit = splicer->rewriter->decode_all ? append_decoded : append;
    for (size_t i = 0; i < count; i++) {
        const piece *next = &pieces[i];
        if (next->offset == 0) {
            LP_TRY(lp_column_start(&column->reader, splicer->spec, next->source, next->group,
                                   next->group_start, column->leaf, err));
        }
        LP_TRY(lp_column_read(&column->reader, next->rows, visit, column, err));
    }
    column->converted_pages += column->reader.converted_pages;
    column->reader.converted_pages = 0;
    if (pieces[count - 1].ends_group && splicer->target->leaf_count > FEW_COLUMNS) {
        lp_column_release(&column->reader);
    }
    return LP_OK;
}

static lp_status move_columns(lp_splicer *splicer, lp_error *err)
{
    lp_context *context = splicer->rewriter->context;
    const size_t columns = splicer->target->leaf_count;
    const piece *pieces = (const void *)splicer->pieces.data;
    const size_t count = splicer->pieces.len / sizeof *pieces;
    bool waits = false;
    for (size_t i = 0; i < count; i++) {
        waits |= lp_pq_group_waits(&pieces[i].source->file, pieces[i].group);
    }
    if (waits) {
        /* Columns that mostly wait move many at once. */
        lp_batch batch;
        lp_batch_start(&batch, context->io, columns, FEW_COLUMNS, move_column, splicer);
        LP_TRY(lp_batch_wait(&batch, err));
    } else {
        LP_TRY(lp_rota_run(&splicer->rota, context->compute, columns, move_column, splicer, err));
    }
    for (size_t i = 0; i < count; i++) {
        lp_pq_read_ahead_pass(&pieces[i].source->file, pieces[i].group + pieces[i].ends_group);
    }
    return LP_OK;
}

static lp_status open_output(lp_splicer *splicer, lp_error *err)
{
    const size_t count = splicer->target->leaf_count;
    if (!splicer->columns) {
        LP_TRY_ALLOC(splicer->columns = lp_alloc_zeroed(count, sizeof *splicer->columns), err);
        for (size_t i = 0; i < count; i++) {
            splicer->columns[i].splicer = splicer;
            splicer->columns[i].leaf = i;
        }
    }
    return lp_output_open(&splicer->output, splicer->rewriter->context, splicer->sink,
                          splicer->spec, splicer->target, splicer->partition, splicer->compression,
                          err);
}

lp_status lp_splicer_drain(lp_splicer *splicer, lp_error *err)
{
    lp_context *context = splicer->rewriter->context;
    LP_TRY(lp_buffer_check(&splicer->pieces, err));
    LP_TRY(lp_check_cancelled(context, err));
    if (splicer->pieces.len == 0) {
        return LP_OK;
    }
    if (!splicer->output.writer) {
        LP_TRY(open_output(splicer, err));
    }
    LP_TRY(move_columns(splicer, err));
    if (splicer->sink) {
        context->progress.bytes_done += (int64_t)splicer->queued;
    }
    splicer->pace.input_done += splicer->queued;
    splicer->pace.input_left -= splicer->queued;
    splicer->queued = 0;
    splicer->pieces.len = 0;
    splicer->buffered = lp_pq_writer_buffered(splicer->output.writer);
    splicer->measured = false;
    return LP_OK;
}

/* ---- Ending row groups and files ---- */

static lp_status end_file(lp_splicer *splicer, lp_error *err)
{
    /* The entry has its place first: a finished file that is in no list could not be deleted. */
    lp_data_file *file = NULL;
    LP_TRY_ALLOC(LP_PUSH(splicer->arena, &splicer->outputs, file), err);
    splicer->outputs.count--;
    LP_TRY(lp_output_finish(&splicer->output, splicer->marks, splicer->arena, &file, err));
    splicer->outputs.items[splicer->outputs.count++] = file;
    splicer->pace.finished_bytes += file->size;
    for (size_t i = 0; i < splicer->target->leaf_count; i++) {
        const lp_page_counts *moved = &lp_pq_writer_column(splicer->output.writer, i)->moved;
        splicer->pages.copied += moved->copied;
        splicer->pages.remapped += moved->remapped;
        splicer->pages.repacked += moved->repacked;
    }
    lp_output_close(&splicer->output);
    splicer->buffered = 0;
    return LP_OK;
}

static lp_status end_row_group(lp_splicer *splicer, lp_error *err)
{
    splicer->buffered = 0;
    return lp_pq_writer_end_row_group(splicer->output.writer, err);
}

static lp_goal goal_of(const lp_splicer *splicer)
{
    const lp_pq_writer *writer = splicer->output.writer;
    return lp_pace_goal(&splicer->pace, writer ? lp_pq_writer_written(writer) : 0,
                        splicer->buffered);
}

/* The open row group looks full. Estimates are checked before anything ends on their word. */
static lp_status settle(lp_splicer *splicer, const lp_goal *goal, lp_error *err)
{
    if (splicer->measured) {
        return goal->ends_file ? end_file(splicer, err) : end_row_group(splicer, err);
    }
    LP_TRY(lp_pq_writer_measure(splicer->output.writer, err));
    splicer->buffered = lp_pq_writer_buffered(splicer->output.writer);
    splicer->measured = true;
    return LP_OK;
}

/* A chunk that has given up its dictionary would spell out every repeat of this input. */
static lp_status protect_dictionaries(lp_splicer *splicer, const piece *next, lp_error *err)
{
    for (size_t i = 0; i < splicer->target->leaf_count; i++) {
        const lp_column_binding *column = &next->source->binding->columns[i];
        size_t size = 0;
        if (column->is_stored) {
            LP_TRY(lp_pq_vital_dictionary_size(&next->source->file, next->group, column->leaf,
                                               &size, err));
        }
        if (size > 0) {
            LP_TRY(lp_splicer_drain(splicer, err));
            if (splicer->buffered > 0 &&
                !lp_pq_dictionary_admits(lp_pq_writer_column(splicer->output.writer, i), size)) {
                return end_row_group(splicer, err);
            }
        }
    }
    return LP_OK;
}

static bool is_short_of_memory(const lp_splicer *splicer)
{
    return splicer->buffered > splicer->pace.row_group_size / 8 &&
           lp_memory_available() < lp_memory_limit() / 8;
}

/* ---- Queueing ---- */

/* Queues as much of `rest` as belongs in this step, or else makes room. */
static lp_status advance(lp_splicer *splicer, piece *rest, double row_weight, lp_error *err)
{
    const lp_goal goal = goal_of(splicer);
    const double weight = (double)rest->rows * row_weight;
    const double slack = goal.group_size * TOLERANCE / goal.ratio;
    const double room =
        goal.takes_rest ? INFINITY : (goal.group_size - (double)splicer->buffered) / goal.ratio;
    const double step = fmin(fmax(FIRST_STEP, 4 * splicer->pace.input_done), LARGEST_STEP);
    const bool fits = splicer->queued + weight <= fmin(room + slack, step);
    if (splicer->pieces.len == 0 && is_short_of_memory(splicer)) {
        return end_row_group(splicer, err);
    }
    if (!fits && splicer->pieces.len > 0) {
        return lp_splicer_drain(splicer, err);
    }
    if (!fits && splicer->buffered > 0 && room < slack) {
        return settle(splicer, &goal, err);
    }
    piece front = *rest;
    if (!fits) {
        const double rows = fmin(fmax(fmin(room, step) / row_weight, 1), (double)rest->rows);
        front.rows = (int64_t)rows;
    }
    front.ends_group = front.rows == rest->rows;
    rest->offset += front.rows;
    rest->rows -= front.rows;
    lp_buffer_append(&splicer->pieces, &front, sizeof front);
    splicer->queued += (double)front.rows * row_weight;
    return fits ? LP_OK : lp_splicer_drain(splicer, err);
}

double lp_splicer_weight(const lp_data_file *entry, const lp_deleted_rows *deleted)
{
    const double live = entry->rows > 0 ? 1 - (double)deleted->count / (double)entry->rows : 1;
    return (double)LP_MAX(entry->size, 1) * live;
}

lp_status lp_splicer_add(lp_splicer *splicer, lp_source *source, lp_error *err)
{
    const lp_pq_footer *footer = &source->file.footer;
    double data_size = 0;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        data_size += (double)footer->row_groups[i].size + 1;
    }
    /* From here on the source counts by its true size, shared out among its row groups. */
    splicer->pace.input_left -= lp_splicer_weight(source->entry, &source->deleted);
    const double overhead = (double)source->file.size / fmax(data_size, 1);
    double unqueued = (double)source->file.size *
                      (1 - (double)source->deleted.count / (double)LP_MAX(footer->rows, 1));
    splicer->pace.input_left += unqueued;

    int64_t position = 0;
    for (size_t i = 0; i < footer->row_group_count; position += footer->row_groups[i++].rows) {
        const lp_pq_row_group *group = &footer->row_groups[i];
        const int64_t live =
            group->rows - lp_count_deleted(&source->deleted, position, group->rows);
        if (live == 0) {
            continue;
        }
        const double weight =
            ((double)group->size + 1) * overhead * (double)live / (double)group->rows;
        piece rest = {.source = source, .group = i, .group_start = position, .rows = group->rows};
        LP_TRY(lp_pq_read_ahead_hold(&source->file, i, err));
        LP_TRY(protect_dictionaries(splicer, &rest, err));
        while (rest.rows > 0) {
            LP_TRY(advance(splicer, &rest, weight / (double)group->rows, err));
        }
        unqueued -= weight;
    }
    splicer->pace.input_left -= unqueued;
    return LP_OK;
}

lp_status lp_splicer_finish(lp_splicer *splicer, lp_error *err)
{
    LP_TRY(lp_splicer_drain(splicer, err));
    const lp_pq_writer *writer = splicer->output.writer;
    if (writer && (splicer->buffered > 0 || lp_pq_writer_row_groups(writer)->count > 0)) {
        LP_TRY(end_file(splicer, err));
    }
    for (size_t i = 0; splicer->columns && i < splicer->target->leaf_count; i++) {
        splicer->pages.converted += splicer->columns[i].converted_pages;
    }
    return LP_OK;
}

bool lp_splicer_reused_half_a_row(const lp_splicer *splicer)
{
    bool found = false;
    for (size_t i = 0; splicer->output.writer && i < splicer->target->leaf_count; i++) {
        found |= lp_pq_writer_column(splicer->output.writer, i)->reused_half_a_row;
    }
    return found;
}

void lp_splicer_close(lp_splicer *splicer)
{
    lp_output_close(&splicer->output);
    for (size_t i = 0; splicer->columns && i < splicer->target->leaf_count; i++) {
        lp_column_release(&splicer->columns[i].reader);
        lp_pq_value_buffer_release(&splicer->columns[i].expanded);
    }
    lp_free(splicer->columns);
    splicer->columns = NULL;
    lp_rota_release(&splicer->rota);
    lp_buffer_release(&splicer->pieces);
}
