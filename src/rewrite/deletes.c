#include "rewrite/deletes.h"

#include "base/limit.h"
#include "codec/deletion_vector.h"
#include "rewrite/delete_index.h"

#define LARGEST_VECTOR (256 * LP_MB) /* a bit for each of two billion rows */
#define MOST_ROWS (INT64_C(1) << 36) /* of a file that has deletes: each takes a bit of memory */

const char *lp_deletes_obstacle(const lp_data_file *file)
{
    for (size_t i = 0; i < file->delete_count; i++) {
        const lp_delete_file *deletes = file->deletes[i];
        if (deletes->kind != LP_DELETE_VECTOR && deletes->format != LP_FILE_PARQUET) {
            return "one of its delete files is not Parquet";
        }
    }
    return NULL;
}

bool lp_shared_delete_applies(const lp_shared_delete *shared, size_t target)
{
    size_t low = 0;
    size_t high = shared->targets.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (shared->targets.items[middle] < target) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < shared->targets.count && shared->targets.items[low] == target;
}

lp_data_file lp_delete_file_entry(const lp_delete_file *file)
{
    return (lp_data_file){
        .location = file->location,
        .size = file->size,
        .rows = LP_UNKNOWN,
        .first_row_id = LP_UNKNOWN,
        .row_version = LP_UNKNOWN,
    };
}

/* ---- Vectors ---- */

static lp_status mark_vector(lp_store *store, const lp_delete_file *file,
                             const lp_delete_target *target, lp_buffer *stored, lp_error *err)
{
    lp_cursor vector = file->inline_vector;
    if (file->location) {
        if (file->offset < 0 || file->length < 0) {
            return lp_fail(err, LP_CORRUPT, "its place in the file is negative");
        }
        LP_TRY(lp_limit_check("the deletion vector", (uint64_t)file->length, LARGEST_VECTOR, err));
        int64_t size;
        LP_TRY(store->ops->read(store, file->location, file->offset, (size_t)file->length, stored,
                                &size, err));
        LP_TRY(lp_deletion_vector_unwrap(lp_buffer_bytes(stored), &vector, err));
    }
    int64_t count;
    LP_TRY(lp_deletion_vector_mark(vector, target->bits, (uint64_t)target->rows, &count, err));
    if (file->rows != LP_UNKNOWN && count != file->rows) {
        return lp_fail(err, LP_CORRUPT, "it deletes %" PRId64 " rows, but the table says %" PRId64,
                       count, file->rows);
    }
    return LP_OK;
}

static lp_status mark_vectors(void *argument, size_t number, lp_error *err)
{
    const lp_delete_index *index = argument;
    const lp_delete_target *target = &index->targets.items[number];
    for (size_t i = 0; i < target->entry->delete_count; i++) {
        const lp_delete_file *file = target->entry->deletes[i];
        if (file->kind == LP_DELETE_VECTOR) {
            lp_buffer stored = {0};
            const lp_status status = mark_vector(index->reader->store, file, target, &stored, err);
            lp_buffer_release(&stored);
            LP_TRY_NOTE(status, err, "reading the deletion vector %s of %s",
                        file->location ? file->location : "in the log", target->entry->location);
        }
    }
    return LP_OK;
}

/* ---- The index ---- */

lp_status lp_count_rows(lp_store *store, const lp_data_file *entry, int64_t *rows, lp_error *err)
{
    *rows = entry->rows;
    if (*rows >= 0) {
        return LP_OK;
    }
    lp_pq_file file = {0};
    const lp_status status = lp_pq_file_open(&file, store, entry->location, LP_UNKNOWN, err);
    *rows = file.footer.rows;
    lp_pq_file_close(&file);
    return status;
}

/* `seen` finds a delete file's entry by its address, which is its identity. */
static lp_status add_target(lp_delete_index *index, lp_delete_target target, lp_map *seen,
                            lp_arena *scratch, lp_error *err)
{
    for (size_t i = 0; i < target.entry->delete_count; i++) {
        const lp_delete_file *const *file = &target.entry->deletes[i];
        if ((*file)->kind == LP_DELETE_VECTOR) {
            continue;
        }
        lp_map_entry *known = lp_map_insert(seen, lp_cursor_of(file, sizeof *file));
        LP_TRY_ALLOC(known, err);
        if (!known->value) {
            lp_shared_deletes *kind =
                (*file)->kind == LP_DELETE_POSITIONS ? &index->positions : &index->equalities;
            lp_shared_delete *added = LP_NEW(scratch, lp_shared_delete, 1);
            LP_TRY_ALLOC(added && LP_PUSH(scratch, kind, added), err);
            added->file = *file;
            known->value = added;
        }
        lp_shared_delete *shared = known->value;
        LP_TRY_ALLOC(LP_PUSH(scratch, &shared->targets, index->targets.count), err);
    }
    LP_TRY_ALLOC(LP_PUSH(scratch, &index->targets, target), err);
    return LP_OK;
}

static lp_status resolve(const lp_delete_reader *reader, const lp_file_list *files, lp_map *seen,
                         lp_arena *scratch, lp_arena *arena, lp_deleted_rows *out, lp_error *err)
{
    lp_delete_index index = {.reader = reader};
    for (size_t i = 0; i < files->count; i++) {
        lp_delete_target target = {.entry = files->items[i]};
        if (target.entry->delete_count == 0) {
            continue;
        }
        const char *obstacle = lp_deletes_obstacle(target.entry);
        if (obstacle) {
            return lp_fail(err, LP_REFUSED, "cannot read %s: %s", target.entry->location, obstacle);
        }
        LP_TRY(lp_count_rows(reader->store, target.entry, &target.rows, err));
        if (target.rows > MOST_ROWS) {
            return lp_fail(err, LP_REFUSED, "%s has deletes, and more than %" PRId64 " rows",
                           target.entry->location, MOST_ROWS);
        }
        LP_TRY_ALLOC(target.bits = LP_NEW(arena, uint64_t, (size_t)target.rows / 64 + 1), err);
        LP_TRY(add_target(&index, target, seen, scratch, err));
        out[i].bits = target.bits;
    }
    if (index.targets.count == 0) {
        return LP_OK;
    }
    lp_pool *pool = lp_store_pool(reader->store, files->items[0]->location, reader->context);
    LP_TRY(lp_parallel_for(pool, index.targets.count, mark_vectors, &index, err));
    LP_TRY(lp_mark_positions(&index, err));
    LP_TRY(lp_mark_equalities(&index, err));
    for (size_t i = 0, next = 0; i < files->count; i++) {
        if (out[i].bits) {
            const int64_t rows = index.targets.items[next++].rows;
            for (int64_t word = 0; word <= rows / 64; word++) {
                out[i].count += __builtin_popcountll(out[i].bits[word]);
            }
        }
    }
    return LP_OK;
}

lp_status lp_deletes_resolve(const lp_delete_reader *reader, const lp_file_list *files,
                             lp_arena *arena, lp_deleted_rows **out, lp_error *err)
{
    LP_TRY_ALLOC(*out = LP_NEW(arena, lp_deleted_rows, files->count), err);
    lp_map seen = {0};
    lp_arena scratch = {0};
    /* Deletes name the columns of the table that they belong to. */
    lp_delete_reader owner = *reader;
    owner.spec = reader->spec->origin ? reader->spec->origin : reader->spec;
    const lp_status status = resolve(&owner, files, &seen, &scratch, arena, *out, err);
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i]->excluded) {
            (*out)[i] = (lp_deleted_rows){files->items[i]->excluded, files->items[i]->deleted_rows};
        }
    }
    lp_map_release(&seen);
    lp_arena_release(&scratch);
    return status;
}
