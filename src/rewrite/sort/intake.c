/*
 * A block is planned from the footers and from the block before it, and both can mislead: long
 * values may follow short ones. So its peak memory is counted while it is read, and a block that
 * overruns its plan is dropped and read again with fewer rows.
 */
#include "rewrite/sort/intake.h"

#include <math.h>

#include "parquet/read_ahead.h"

/* Blocks start small, since only decoding shows how large rows are. */
enum { FIRST_ROWS = 16, GROWTH = 8 };

/* Beside a column's part: its builder's buffers, which grow by halves, and the making of keys. */
#define BUILDER_COPIES 1.5
#define KEY_COPIES 4

#define OVERRUN_ALLOWED 1.25
#define SMALLEST_PEAK (1.0 * LP_MB)

/* What is left of one row group. */
typedef struct {
    const lp_source *source;
    size_t group;
    int64_t group_start; /* the row group's position in the file */
    int64_t offset;
    int64_t rows;
    double row_size; /* as far as the footer tells */
    bool readers_fit;
} piece;

typedef struct lp_intake_column {
    lp_intake *intake;
    lp_column_reader reader;
    lp_part_builder builder;
    bool is_resting; /* its reader is where the next piece starts */
    bool may_rest;
    bool makes_long_keys;

    /* In the block being read. */
    size_t counted;
    size_t rows_collected;
    bool has_overrun;
} intake_column;

static piece *pieces_of(const lp_intake *intake)
{
    return (void *)intake->pieces.data;
}

static bool is_wanted(const lp_intake *intake, size_t leaf)
{
    return !intake->wanted || intake->wanted[leaf];
}

/* NULL if the column is read from nowhere. */
static const lp_pq_chunk *chunk_of(const lp_source *source, size_t group, size_t leaf)
{
    const size_t stored = source->binding->columns[leaf].leaf;
    return stored == LP_NO_LEAF ? NULL : &source->file.footer.row_groups[group].chunks[stored];
}

/* ---- Estimates ---- */

/* Fetched bytes, a dictionary and a page, and that page's levels and indices. */
static size_t reader_memory(const lp_pq_chunk *chunk)
{
    return !chunk ? 0
                  : (size_t)(2 * LP_MIN(chunk->size, LP_MB) +
                             2 * LP_MIN(chunk->uncompressed_size, LP_MB) +
                             8 * LP_MIN(chunk->entries, 64 * LP_KB) + 2 * LP_KB);
}

static size_t readers_memory(const lp_source *source, size_t group, size_t leaf_count)
{
    size_t sum = 0;
    for (size_t leaf = 0; leaf < leaf_count; leaf++) {
        sum += reader_memory(chunk_of(source, group, leaf));
    }
    return sum;
}

size_t lp_intake_reader_memory(const lp_source *source, size_t leaf_count)
{
    size_t most = 0;
    for (size_t group = 0; group < source->file.footer.row_group_count; group++) {
        const size_t memory = readers_memory(source, group, leaf_count);
        most = LP_MAX(most, memory);
    }
    return most;
}

static double row_size_of(const lp_intake *intake, const piece *group)
{
    double size = 0;
    for (size_t leaf = 0; leaf < intake->set->leaf_count; leaf++) {
        const lp_pq_chunk *chunk = chunk_of(group->source, group->group, leaf);
        const double entries = (double)(chunk ? chunk->entries : group->rows);
        const double slots = entries * (double)LP_MAX(intake->set->columns[leaf].width, 4);
        if (is_wanted(intake, leaf)) {
            size += fmax(slots, chunk ? (double)chunk->uncompressed_size : 0) + 2 * entries;
        }
    }
    return size / (double)group->rows;
}

lp_status lp_intake_add(lp_intake *intake, const lp_source *source, lp_error *err)
{
    const lp_pq_footer *footer = &source->file.footer;
    int64_t position = 0;
    for (size_t i = 0; i < footer->row_group_count; position += footer->row_groups[i++].rows) {
        piece next = {source, i, position, .rows = footer->row_groups[i].rows};
        if (lp_count_deleted(&source->deleted, position, next.rows) < next.rows) {
            next.row_size = row_size_of(intake, &next);
            next.readers_fit =
                readers_memory(source, i, intake->set->leaf_count) <= intake->reader_memory;
            lp_buffer_append(&intake->pieces, &next, sizeof next);
        }
    }
    return lp_buffer_check(&intake->pieces, err);
}

/* ---- Planning a block ---- */

size_t lp_intake_large_block_due(const lp_intake *intake)
{
    if (intake->next_piece == intake->pieces.len / sizeof(piece)) {
        return 0;
    }
    const piece *next = &pieces_of(intake)[intake->next_piece];
    const double rows = fmin((double)next->rows, (double)LP_MAX(intake->row_limit, FIRST_ROWS));
    const double size = (rows + 1) * fmax(next->row_size, intake->row_weight);
    if (next->readers_fit || size <= (double)intake->block_size) {
        return 0;
    }
    return (size_t)fmin(fmax(size, rows * intake->row_peak), (double)intake->large_block_memory);
}

/* Sets which pieces the block takes, and gives its live rows. */
static size_t choose_pieces(lp_intake *intake)
{
    const size_t count = intake->pieces.len / sizeof(piece);
    const double large = (double)lp_intake_large_block_due(intake);
    const double peak =
        fmax(fmax((double)intake->block_size * (1 + BUILDER_COPIES), large), SMALLEST_PEAK);
    intake->most_building = (size_t)fmin(peak * OVERRUN_ALLOWED, 0x1p62);
    double room = fmax((double)intake->block_size, large);
    int64_t rows_left = (int64_t)fmin((double)LP_MAX(intake->row_limit, FIRST_ROWS),
                                      peak / fmax(intake->row_peak, 1));
    int64_t live = 0;
    bool is_full = false;
    for (intake->piece_end = intake->next_piece; intake->piece_end < count && !is_full;) {
        const piece *next = &pieces_of(intake)[intake->piece_end++];
        const double row_size = fmax(next->row_size, intake->row_weight);
        const int64_t fitting = (int64_t)fmax(fmin(room / row_size, (double)rows_left), 1);
        const int64_t rows = LP_MIN(next->rows, fitting);
        live +=
            rows - lp_count_deleted(&next->source->deleted, next->group_start + next->offset, rows);
        room -= (double)rows * row_size;
        rows_left -= rows;
        intake->last_rows = rows;
        is_full = rows == fitting;
    }
    return (size_t)live;
}

/* Long chunks come first, since they would cost most to decode again. */
static void choose_resting_readers(lp_intake *intake)
{
    const piece *last = &pieces_of(intake)[intake->piece_end - 1];
    size_t room = intake->last_rows < last->rows ? intake->reader_memory : 0;
    for (int round = 0; round < 2; round++) {
        for (size_t leaf = 0; leaf < intake->set->leaf_count; leaf++) {
            const lp_pq_chunk *chunk = chunk_of(last->source, last->group, leaf);
            const size_t memory = reader_memory(chunk) + 1;
            const bool is_long = chunk && (size_t)chunk->uncompressed_size > 4 * memory;
            if (is_long == (round == 0) && is_wanted(intake, leaf)) {
                intake->columns[leaf].may_rest = memory <= room;
                room -= memory <= room ? memory : 0;
            }
        }
    }
}

static void pass_pieces(lp_intake *intake)
{
    piece *last = &pieces_of(intake)[intake->piece_end - 1];
    last->offset += intake->last_rows;
    last->rows -= intake->last_rows;
    for (const piece *done = &pieces_of(intake)[intake->next_piece]; done <= last; done++) {
        if (!intake->wanted) {
            lp_pq_read_ahead_pass(&done->source->file,
                                  done->group + (done < last || done->rows == 0));
        }
    }
    intake->next_piece = intake->piece_end - (last->rows > 0);
}

/* ---- Counting a block's peak ---- */

static size_t builder_copies(size_t size)
{
    return (size_t)((double)size * BUILDER_COPIES);
}

static void count_bytes(intake_column *column, size_t bytes)
{
    lp_intake *intake = column->intake;
    const size_t now = atomic_fetch_add(&intake->building, bytes) + bytes;
    column->counted += bytes;
    size_t peak = intake->peak;
    while (now > peak && !atomic_compare_exchange_weak(&intake->peak, &peak, now)) {
    }
}

static bool has_overrun(const lp_intake *intake)
{
    return intake->peak > intake->most_building && intake->block->rows > FIRST_ROWS;
}

static lp_status collect(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    intake_column *column = argument;
    const size_t before = lp_part_builder_size(&column->builder);
    LP_TRY(lp_part_builder_add(&column->builder, vector, err));
    const size_t added = lp_part_builder_size(&column->builder) - before;
    const size_t keys = column->makes_long_keys ? KEY_COPIES * lp_pq_vector_plain_size(vector) : 0;
    count_bytes(column, added + builder_copies(before + added) - builder_copies(before) + keys);
    column->has_overrun = has_overrun(column->intake);
    return column->has_overrun ? lp_no_memory(err) : LP_OK;
}

/* If one column overran alone, it knows where. The readers are somewhere in the dropped block. */
static void plan_fewer_rows(lp_intake *intake)
{
    intake->row_limit = intake->block->rows / 2;
    for (size_t leaf = 0; leaf < intake->set->leaf_count; leaf++) {
        intake_column *column = &intake->columns[leaf];
        if (column->has_overrun && column->counted > intake->most_building / 2) {
            const double share = fmin((double)intake->most_building / (double)column->counted, 1);
            const size_t rows = LP_MIN(column->rows_collected, intake->block->rows);
            intake->row_limit = (size_t)((double)rows * share / OVERRUN_ALLOWED);
        }
        lp_column_release(&column->reader);
        column->is_resting = false;
    }
}

/* ---- Reading a block ---- */

static lp_status ignore(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    (void)argument, (void)vector, (void)err;
    return LP_OK;
}

static lp_status read_pieces(const lp_intake *intake, size_t leaf, lp_error *err)
{
    intake_column *column = &intake->columns[leaf];
    for (size_t i = intake->next_piece; i < intake->piece_end; i++) {
        const piece *next = &pieces_of(intake)[i];
        if (next->offset == 0 || !column->is_resting) {
            LP_TRY(lp_column_start(&column->reader, intake->spec, next->source, next->group,
                                   next->group_start, leaf, err));
            LP_TRY(lp_column_read(&column->reader, next->offset, ignore, NULL, err));
        }
        const int64_t rows = i + 1 == intake->piece_end ? intake->last_rows : next->rows;
        LP_TRY(lp_column_read(&column->reader, rows, collect, column, err));
    }
    return LP_OK;
}

static lp_status read_column(void *argument, size_t leaf, lp_error *err)
{
    lp_intake *intake = argument;
    intake_column *column = &intake->columns[leaf];
    column->counted = 0;
    column->has_overrun = false;
    if (!is_wanted(intake, leaf) || has_overrun(intake)) {
        return LP_OK;
    }
    column->builder = (lp_part_builder){.column = &intake->set->columns[leaf]};
    lp_status status = read_pieces(intake, leaf, err);
    column->is_resting = column->may_rest;
    if (!column->is_resting) {
        lp_column_release(&column->reader);
    }
    if (status == LP_OK && column->builder.rows != intake->block->rows) {
        status = lp_fail(err, LP_CORRUPT, "the columns of %s differ in their number of rows",
                         pieces_of(intake)[intake->next_piece].source->entry->location);
    }
    if (status == LP_OK) {
        status = lp_part_builder_finish(&column->builder, &intake->block->parts[leaf], err);
    }
    intake->building -= builder_copies(lp_part_builder_size(&column->builder));
    column->rows_collected = column->builder.rows;
    lp_part_builder_release(&column->builder);
    return column->has_overrun ? LP_OK : status;
}

/* Whole row groups are not worth fetching for a few of their columns. */
static lp_status fetch_pieces(const lp_intake *intake, bool *waits, lp_error *err)
{
    for (size_t i = intake->next_piece; i < intake->piece_end; i++) {
        const piece *next = &pieces_of(intake)[i];
        const lp_pq_file *file = &next->source->file;
        LP_TRY(intake->wanted ? LP_OK : lp_pq_read_ahead_hold(file, next->group, err));
        *waits |= lp_pq_group_waits(file, next->group);
    }
    return LP_OK;
}

static lp_status make_columns(lp_intake *intake, lp_error *err)
{
    const lp_block_set *set = intake->set;
    LP_TRY_ALLOC(intake->columns = lp_alloc_zeroed(set->leaf_count, sizeof *intake->columns), err);
    for (size_t leaf = 0; leaf < set->leaf_count; leaf++) {
        intake->columns[leaf].intake = intake;
        intake->columns[leaf].makes_long_keys =
            intake->is_key[leaf] && set->columns[leaf].width == 0;
    }
    return LP_OK;
}

static lp_status read_block(lp_intake *intake, lp_block *out, lp_error *err)
{
    LP_TRY(intake->columns ? LP_OK : make_columns(intake, err));
    LP_TRY(lp_check_cancelled(intake->context, err));
    LP_TRY(lp_block_start(out, intake->set, choose_pieces(intake), err));
    choose_resting_readers(intake);
    intake->block = out;
    intake->building = intake->peak = 0;
    bool waits = false;
    LP_TRY(fetch_pieces(intake, &waits, err));
    /* Columns that mostly wait are read all at once, if their readers fit. */
    const bool all_at_once = waits && pieces_of(intake)[intake->next_piece].readers_fit;
    lp_pool *pool = all_at_once ? intake->context->io : intake->context->compute;
    return lp_rota_run(&intake->rota, pool, intake->set->leaf_count, read_column, intake, err);
}

lp_status lp_intake_next(lp_intake *intake, lp_block *out, lp_error *err)
{
    *out = (lp_block){0};
    while (intake->next_piece < intake->pieces.len / sizeof(piece)) {
        LP_TRY(read_block(intake, out, err));
        if (has_overrun(intake)) {
            plan_fewer_rows(intake);
            lp_block_release(out, intake->set);
            continue;
        }
        pass_pieces(intake);
        intake->row_limit = LP_MIN(LP_MAX(intake->row_limit, FIRST_ROWS) * GROWTH, LP_BLOCK_ROWS);
        if (out->rows > 0) {
            LP_TRY(lp_block_weigh(out, intake->set, err));
            intake->row_weight = (double)out->weight / (double)out->rows;
            intake->row_peak = (double)intake->peak / (double)out->rows;
            return LP_OK;
        }
        lp_block_release(out, intake->set);
    }
    intake->pieces.len = intake->next_piece = 0;
    return LP_OK;
}

void lp_intake_close(lp_intake *intake)
{
    for (size_t i = 0; intake->columns && i < intake->set->leaf_count; i++) {
        lp_column_release(&intake->columns[i].reader);
    }
    lp_free(intake->columns);
    intake->columns = NULL;
    lp_rota_release(&intake->rota);
    lp_buffer_release(&intake->pieces);
}
