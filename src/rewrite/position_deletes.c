/*
 * Iceberg's position delete files: rows of (file_path, pos).
 */
#include "rewrite/delete_index.h"
#include "rewrite/rows.h"

enum { FILE_PATH_ID = 2147483546, POSITION_ID = 2147483545 };

typedef struct {
    const lp_delete_index *index;
    lp_row_reader reader;
    lp_map by_location; /* of the targets */
} marking;

/* One delete file being applied. Its rows are sorted by path, so the last path is remembered. */
typedef struct {
    const marking *all;
    const lp_shared_delete *shared;
    const lp_map_entry *last;
    bool last_applies;
} position_file;

static lp_status mark_row(void *argument, int64_t row, const lp_cursor *values, lp_error *err)
{
    (void)row;
    (void)err;
    position_file *self = argument;
    if (!self->last || !lp_cursor_equal(self->last->key, values[0])) {
        self->last = lp_map_find(&self->all->by_location, values[0]);
        if (!self->last) {
            return LP_OK;
        }
        const lp_delete_target *found = self->last->value;
        self->last_applies = lp_shared_delete_applies(
            self->shared, (size_t)(found - self->all->index->targets.items));
    }
    /* Readers ignore a position that the file does not have. Other threads mark the same words. */
    const lp_delete_target *target = self->last->value;
    const uint64_t position = lp_load_u64(values[1].data);
    if (self->last_applies && position < (uint64_t)target->rows) {
        __atomic_fetch_or(&target->bits[position / 64], UINT64_C(1) << (position % 64),
                          __ATOMIC_RELAXED);
    }
    return LP_OK;
}

static lp_status mark_file(void *argument, size_t number, lp_error *err)
{
    const marking *all = argument;
    position_file self = {.all = all, .shared = all->index->positions.items[number]};
    const lp_data_file entry = lp_delete_file_entry(self.shared->file);
    return lp_read_rows(&all->reader, &entry, mark_row, &self, err);
}

static lp_status mark_all(marking *all, lp_error *err)
{
    const lp_delete_index *index = all->index;
    for (size_t i = 0; i < index->targets.count; i++) {
        lp_delete_target *target = &index->targets.items[i];
        lp_map_entry *entry =
            lp_map_insert(&all->by_location, lp_cursor_of_text(target->entry->location));
        LP_TRY_ALLOC(entry, err);
        if (entry->value) {
            return lp_fail(err, LP_REFUSED, "the table lists %s twice, and deletes rows from it",
                           target->entry->location);
        }
        entry->value = target;
    }
    lp_pool *pool = lp_store_pool(all->reader.store, index->positions.items[0]->file->location,
                                  all->reader.context);
    return lp_parallel_for(pool, index->positions.count, mark_file, all, err);
}

static lp_field required_field(const char **name, int32_t id, lp_type_kind kind)
{
    return (lp_field){
        .name = *name,
        .id = id,
        .stored_id = id,
        .type = {.kind = kind},
        .required = true,
        .aliases = {.items = name, .count = 1},
    };
}

lp_status lp_mark_positions(const lp_delete_index *index, lp_error *err)
{
    if (index->positions.count == 0) {
        return LP_OK;
    }
    const char *names[] = {"file_path", "pos"};
    lp_field columns[] = {
        required_field(&names[0], FILE_PATH_ID, LP_TYPE_STRING),
        required_field(&names[1], POSITION_ID, LP_TYPE_INT64),
    };
    const lp_field schema = {
        .type = {.kind = LP_TYPE_STRUCT}, .children = columns, .child_count = LP_COUNT(columns)};
    const lp_write_spec spec = {.schema = &schema,
                                .matching = LP_MATCH_BY_ID,
                                .row_id_field = LP_NO_ID,
                                .row_version_field = LP_NO_ID};
    marking all = {
        .index = index,
        .reader = {index->reader->context, index->reader->store, &spec, .must_be_stored = true},
    };
    const lp_status status = mark_all(&all, err);
    lp_map_release(&all.by_location);
    return status;
}
