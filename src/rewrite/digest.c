/*
 * A row's hash is the sum of what its columns contribute, each salted by its name. The digest sums
 * two different mixes of the row hashes, so it sees a value that moved to another row.
 * It guards against accidents, not against an adversary.
 */
#include "rewrite/digest.h"

#include <pthread.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "parquet/read_ahead.h"
#include "rewrite/column.h"
#include "rewrite/deletes.h"

enum { BATCH_ROWS = 8192, FILES_PER_JOB = 16 };

typedef struct {
    lp_delete_reader reader;
    const lp_file_list *files;
    const lp_deleted_rows *deleted;
    size_t files_per_job;
    bool report_progress;

    pthread_mutex_t lock;
    lp_digest *total;
} digest_run;

typedef struct {
    lp_column_reader reader;
    uint64_t salt;
    uint8_t counts_from; /* entries below this level contribute nothing */
    uint8_t defined;

    uint64_t *rows;  /* the batch's hashes */
    size_t started;  /* rows of the batch met so far */
    uint64_t offset; /* of the next entry in its row */

    uint64_t hashed_dictionary;
    lp_buffer dictionary_hashes;
    lp_buffer value_hashes;
} column_hasher;

/* The hashers of one thread, which keep their memory from one row group to the next. */
typedef struct {
    column_hasher *columns;
    size_t count;
} hasher_set;

static inline uint64_t mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 32)) * XXH_PRIME64_1;
    bits = (bits ^ (bits >> 29)) * XXH_PRIME64_2;
    return bits ^ (bits >> 32);
}

static const uint64_t *hash_values(const lp_pq_values *values, uint64_t salt, lp_buffer *space)
{
    uint64_t *hashes = lp_buffer_resize(space, values->count, sizeof *hashes);
    const size_t count = hashes ? values->count : 0;
    if (values->width == 8) {
        for (size_t i = 0; i < count; i++) {
            hashes[i] = mix(lp_load_u64(values->data + 8 * i) + salt);
        }
        return hashes;
    }
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = lp_pq_value_at(values, i);
        hashes[i] = XXH3_64bits_withSeed(value.data, value.len, salt);
    }
    return hashes;
}

/* A hash for each value that is present. */
static const uint64_t *hash_present(column_hasher *self, const lp_pq_vector *vector)
{
    if (!vector->indices) {
        return hash_values(&vector->values, self->salt, &self->value_hashes);
    }
    if (self->hashed_dictionary != vector->dictionary_id) {
        if (!hash_values(&vector->values, self->salt, &self->dictionary_hashes)) {
            return NULL;
        }
        self->hashed_dictionary = vector->dictionary_id;
    }
    const uint64_t *entries = (const void *)self->dictionary_hashes.data;
    uint64_t *hashes = lp_buffer_resize(&self->value_hashes, vector->present, sizeof *hashes);
    for (size_t i = 0, count = hashes ? vector->present : 0; i < count; i++) {
        hashes[i] = entries[vector->indices[i]];
    }
    return hashes;
}

/* The loops choose by masks, since nulls and the ends of lists are not predictable. */
static void add_flat(column_hasher *self, const lp_pq_vector *vector, const uint64_t *hashes)
{
    uint64_t *rows = self->rows + self->started;
    const size_t count = vector->entries;
    self->started += count;
    if (vector->present == count) {
        for (size_t i = 0; i < count; i++) {
            rows[i] += hashes[i];
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t level = vector->definition[i];
        const uint64_t has_value = level == self->defined;
        const uint64_t null = (self->salt | 1) * level & -(uint64_t)(level >= self->counts_from);
        rows[i] += (*hashes & -has_value) | (null & (has_value - 1));
        hashes += has_value;
    }
}

static void add_repeated(column_hasher *self, const lp_pq_vector *vector, const uint64_t *hashes)
{
    size_t started = self->started;
    uint64_t offset = self->offset;
    for (size_t i = 0; i < vector->entries; i++) {
        const uint64_t repeats = vector->repetition[i];
        const uint64_t level = vector->definition[i];
        const uint64_t has_value = level == self->defined;
        started += repeats == 0;
        offset = (offset + 1) & -(uint64_t)(repeats != 0);
        const uint64_t place = offset << 16 | repeats << 8 | level;
        const uint64_t entry = mix((*hashes & -has_value) + self->salt + place * XXH_PRIME64_3);
        self->rows[started - 1] += entry & -(uint64_t)(level >= self->counts_from);
        hashes += has_value;
    }
    self->started = started;
    self->offset = offset;
}

static lp_status add_vector(void *argument, const lp_pq_vector *vector, lp_error *err)
{
    column_hasher *self = argument;
    const uint64_t *hashes = hash_present(self, vector);
    LP_TRY_ALLOC(hashes, err);
    (vector->repetition ? add_repeated : add_flat)(self, vector, hashes);
    return LP_OK;
}

/*
 * A null at the top contributes nothing, so adding a column leaves the digest alone. Neither does
 * a null variant, but through its metadata: how many leaves it has depends on the file.
 */
static void aim_at(column_hasher *self, const lp_pq_node *leaf)
{
    self->salt = 0;
    self->defined = leaf->definition_level;
    self->counts_from = 1;
    self->hashed_dictionary = 0;
    for (const lp_pq_node *node = leaf; node->parent; node = node->parent) {
        self->salt = XXH3_64bits_withSeed(node->name, strlen(node->name), self->salt);
        if (node->field && node->field->type.kind == LP_TYPE_VARIANT &&
            leaf != lp_pq_node_child(node, "metadata")) {
            self->counts_from = node->definition_level;
        }
    }
}

static lp_status grow_hashers(hasher_set *set, size_t count, lp_error *err)
{
    if (count > set->count) {
        column_hasher *columns = lp_realloc(set->columns, count * sizeof *columns);
        LP_TRY_ALLOC(columns, err);
        memset(columns + set->count, 0, (count - set->count) * sizeof *columns);
        *set = (hasher_set){columns, count};
    }
    return LP_OK;
}

static void release_hashers(hasher_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        lp_column_release(&set->columns[i].reader);
        lp_buffer_release(&set->columns[i].dictionary_hashes);
        lp_buffer_release(&set->columns[i].value_hashes);
    }
    lp_free(set->columns);
}

/* ---- Row groups and files ---- */

typedef struct {
    digest_run *run;
    lp_source source;
    lp_pq_schema target;
    int64_t *first_rows; /* of each row group */
} open_file;

static void add_rows(digest_run *run, const uint64_t *rows, int64_t count)
{
    uint64_t sums[2] = {0};
    for (int64_t i = 0; i < count; i++) {
        sums[0] += mix(rows[i] + XXH_PRIME64_4);
        sums[1] += mix(rows[i] ^ XXH_PRIME64_5);
    }
    pthread_mutex_lock(&run->lock);
    run->total->rows += count;
    run->total->sum[0] += sums[0];
    run->total->sum[1] += sums[1];
    pthread_mutex_unlock(&run->lock);
}

static lp_status digest_row_group(const open_file *file, size_t group, hasher_set *set,
                                  lp_error *err)
{
    const lp_source *source = &file->source;
    const size_t leaves = file->target.leaf_count;
    int64_t position = file->first_rows[group];
    const int64_t end = position + source->file.footer.row_groups[group].rows;
    LP_TRY(grow_hashers(set, leaves, err));
    for (size_t i = 0; i < leaves; i++) {
        aim_at(&set->columns[i], file->target.leaves[i]);
        LP_TRY(lp_column_start(&set->columns[i].reader, file->run->reader.spec, source, group,
                               position, i, err));
    }
    uint64_t rows[BATCH_ROWS];
    while (position < end) {
        const int64_t count = LP_MIN(end - position, BATCH_ROWS);
        memset(rows, 0, (size_t)count * sizeof *rows);
        for (size_t i = 0; i < leaves; i++) {
            column_hasher *column = &set->columns[i];
            column->rows = rows;
            column->started = 0;
            LP_TRY(lp_column_read(&column->reader, count, add_vector, column, err));
        }
        add_rows(file->run, rows, count - lp_count_deleted(&source->deleted, position, count));
        position += count;
        LP_TRY(lp_check_cancelled(file->run->reader.context, err));
    }
    return LP_OK;
}

static lp_status digest_row_group_apart(void *argument, size_t group, lp_error *err)
{
    hasher_set set = {0};
    const lp_status status = digest_row_group(argument, group, &set, err);
    release_hashers(&set);
    return status;
}

typedef struct {
    const open_file *file;
    size_t group;
    hasher_set *set;
} turn;

static lp_status take_turn(void *argument, size_t index, lp_error *err)
{
    (void)index;
    const turn *next = argument;
    return digest_row_group(next->file, next->group, next->set, err);
}

/* A row group that has arrived takes its turn on the compute threads. */
static lp_status digest_in_order(open_file *file, hasher_set *set, lp_error *err)
{
    lp_context *context = file->run->reader.context;
    lp_pq_file *parquet = &file->source.file;
    const int64_t ahead = LP_MIN((int64_t)lp_memory_available() / 4, LP_MOST_READ_FOR_A_FILE);
    LP_TRY(lp_pq_read_ahead_start(parquet, context->io, ahead, err));
    for (turn next = {file, 0, set}; next.group < parquet->footer.row_group_count; next.group++) {
        LP_TRY(lp_pq_read_ahead_hold(parquet, next.group, err));
        lp_pool *pool = lp_pq_group_waits(parquet, next.group) ? NULL : context->compute;
        LP_TRY(lp_parallel_for(pool, 1, take_turn, &next, err));
        lp_pq_read_ahead_pass(parquet, next.group + 1);
    }
    return LP_OK;
}

static lp_status digest_file(open_file *file, size_t number, hasher_set *set, lp_error *err)
{
    digest_run *run = file->run;
    lp_source *source = &file->source;
    LP_TRY(lp_source_open(source, run->reader.store, run->files->items[number], err));
    LP_TRY(lp_source_bind_alone(source, run->reader.spec, &file->target, err));
    source->deleted = run->deleted[number];
    const lp_pq_footer *footer = &source->file.footer;
    const size_t groups = footer->row_group_count;
    LP_TRY_ALLOC(file->first_rows = LP_NEW(&source->file.arena, int64_t, groups), err);
    for (size_t i = 1; i < groups; i++) {
        file->first_rows[i] = file->first_rows[i - 1] + footer->row_groups[i - 1].rows;
    }
    if (source->file.size > LP_PQ_SMALL_FILE && !lp_pq_file_waits(&source->file)) {
        LP_TRY(lp_parallel_for(run->reader.context->compute, groups, digest_row_group_apart, file,
                               err));
    } else {
        LP_TRY(digest_in_order(file, set, err));
    }
    if (run->report_progress) {
        run->reader.context->progress.bytes_done += source->entry->size;
    }
    return LP_OK;
}

static lp_status digest_job(void *argument, size_t job, lp_error *err)
{
    open_file file = {.run = argument};
    hasher_set set = {0};
    const size_t first = job * file.run->files_per_job;
    const size_t end = LP_MIN(first + file.run->files_per_job, file.run->files->count);
    lp_status status = LP_OK;
    for (size_t i = first; i < end && status == LP_OK; i++) {
        status = digest_file(&file, i, &set, err);
    }
    release_hashers(&set);
    lp_source_close(&file.source);
    return status;
}

lp_status lp_digest_files(lp_context *context, lp_store *store, const lp_write_spec *spec,
                          const lp_file_list *files, bool report_progress, lp_digest *digest,
                          lp_error *err)
{
    const size_t threads = lp_pool_threads(context->compute);
    const lp_data_file *largest = NULL;
    for (size_t i = 0; i < files->count; i++) {
        largest = lp_larger_file(largest, files->items[i]);
    }
    const size_t readers =
        largest ? lp_pool_threads(lp_store_pool(store, largest->location, context)) : 1;
    digest_run run = {
        .reader = {context, store, spec, (int64_t)(lp_memory_available() / 2 / threads)},
        .files = files,
        .files_per_job = LP_MIN(files->count / (8 * readers) + 1, FILES_PER_JOB),
        .report_progress = report_progress,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .total = digest,
    };
    lp_arena arena = {0};
    lp_deleted_rows *deleted;
    lp_status status = lp_deletes_resolve(&run.reader, files, &arena, &deleted, err);
    if (status == LP_OK) {
        const size_t jobs = (files->count + run.files_per_job - 1) / run.files_per_job;
        run.deleted = deleted;
        status = lp_parallel_read(context, store, largest, jobs, digest_job, &run, err);
    }
    lp_arena_release(&arena);
    return status;
}
