/*
 * Iceberg's equality delete files: a row goes if its key equals one of theirs, null matching null.
 *
 * Delete files with the same key columns are loaded into one table of keys, and the key columns of
 * the data files are probed against it. When the keys outgrow their memory, the probing happens
 * early and the table starts afresh. The bitmaps only ever gain bits, so any number of such rounds
 * gives the same rows, and nothing has to be written to disk.
 */
#include "rewrite/delete_index.h"
#include "rewrite/rows.h"

/* What a key costs beside its bytes: the map's entry and slots, as they double, and a holder. */
enum { KEY_OVERHEAD = 128 };

/* The delete files that hold a key. */
typedef struct holder {
    const lp_shared_delete *file;
    const struct holder *next;
} holder;

typedef struct {
    const lp_delete_index *index;
    lp_write_spec spec;
    size_t key_count;

    lp_map keys;
    lp_arena key_arena;
    int64_t key_bytes;
    bool *affected; /* for each target: a file with keys in the table applies to it */

    const lp_shared_delete *loading;
    lp_buffer key;
} key_table;

typedef struct {
    const key_table *table;
    size_t target;
    lp_buffer key;
} probe;

static lp_status encode_key(const lp_cursor *values, size_t count, lp_buffer *key, lp_error *err)
{
    key->len = 0;
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = values[i];
        lp_buffer_varint(key, value.data ? value.len + 1 : 0);
        if (value.data) {
            lp_buffer_append(key, value.data, value.len);
        }
    }
    return lp_buffer_check(key, err);
}

static lp_row_reader row_reader(const key_table *table, bool must_be_stored)
{
    const lp_delete_reader *reader = table->index->reader;
    return (lp_row_reader){reader->context, reader->store, &table->spec, must_be_stored};
}

/* ---- Probing ---- */

static lp_status probe_row(void *argument, int64_t row, const lp_cursor *values, lp_error *err)
{
    probe *self = argument;
    LP_TRY(encode_key(values, self->table->key_count, &self->key, err));
    const lp_map_entry *found = lp_map_find(&self->table->keys, lp_buffer_bytes(&self->key));
    const lp_delete_target *target = &self->table->index->targets.items[self->target];
    for (const holder *held = found ? found->value : NULL; held; held = held->next) {
        if (row < target->rows && lp_shared_delete_applies(held->file, self->target)) {
            target->bits[row / 64] |= UINT64_C(1) << (row % 64);
            break;
        }
    }
    return LP_OK;
}

static lp_status probe_file(void *argument, size_t target, lp_error *err)
{
    probe self = {.table = argument, .target = target};
    if (!self.table->affected[target]) {
        return LP_OK;
    }
    const lp_row_reader reader = row_reader(self.table, false);
    const lp_data_file *entry = self.table->index->targets.items[target].entry;
    const lp_status status = lp_read_rows(&reader, entry, probe_row, &self, err);
    lp_buffer_release(&self.key);
    return status;
}

static void forget_keys(key_table *table)
{
    lp_map_release(&table->keys);
    lp_arena_release(&table->key_arena);
    table->key_bytes = 0;
}

static lp_status probe_and_forget(key_table *table, lp_error *err)
{
    const size_t count = table->index->targets.count;
    const lp_delete_reader *reader = table->index->reader;
    const lp_data_file *largest = NULL;
    for (size_t i = 0; i < count; i++) {
        largest = lp_larger_file(largest, table->index->targets.items[i].entry);
    }
    LP_TRY(
        lp_parallel_read(reader->context, reader->store, largest, count, probe_file, table, err));
    memset(table->affected, 0, count * sizeof *table->affected);
    forget_keys(table);
    return LP_OK;
}

/* ---- Loading ---- */

static void note_affected(key_table *table)
{
    for (size_t i = 0; i < table->loading->targets.count; i++) {
        table->affected[table->loading->targets.items[i]] = true;
    }
}

static lp_status load_row(void *argument, int64_t row, const lp_cursor *values, lp_error *err)
{
    (void)row;
    key_table *table = argument;
    if (table->key_bytes > table->index->reader->memory) {
        LP_TRY(probe_and_forget(table, err));
        note_affected(table);
    }
    LP_TRY(encode_key(values, table->key_count, &table->key, err));
    lp_map_entry *entry = lp_map_insert(&table->keys, lp_buffer_bytes(&table->key));
    LP_TRY_ALLOC(entry, err);
    const holder *others = entry->value;
    if (others && others->file == table->loading) {
        return LP_OK;
    }
    if (!others) {
        entry->key.data = (const uint8_t *)lp_arena_copy(&table->key_arena, entry->key);
    }
    holder *added = LP_NEW(&table->key_arena, holder, 1);
    LP_TRY_ALLOC(added && entry->key.data, err);
    *added = (holder){.file = table->loading, .next = others};
    entry->value = added;
    table->key_bytes += others ? (int64_t)sizeof *added : KEY_OVERHEAD + (int64_t)table->key.len;
    return LP_OK;
}

/* ---- Key columns ---- */

static bool is_key(const lp_delete_file *file, int32_t id)
{
    for (size_t i = 0; i < file->key_count; i++) {
        if (file->key_ids[i] == id) {
            return true;
        }
    }
    return false;
}

static bool same_keys(const lp_delete_file *a, const lp_delete_file *b)
{
    bool same = true;
    for (size_t i = 0; i < a->key_count; i++) {
        same &= is_key(b, a->key_ids[i]);
    }
    for (size_t i = 0; i < b->key_count; i++) {
        same &= is_key(a, b->key_ids[i]);
    }
    return same;
}

/* Copies a struct with only the key fields and the structs that lead to them, all optional. */
static lp_status select_keys(const lp_field *from, const lp_delete_file *file, lp_arena *arena,
                             lp_field *out, size_t *found, lp_error *err)
{
    *out = *from;
    out->required = false;
    if (from->type.kind != LP_TYPE_STRUCT) {
        *found += lp_type_value_kind(&from->type) != LP_VALUE_NULL && is_key(file, from->id);
        return LP_OK;
    }
    LP_TRY_ALLOC(out->children = LP_NEW(arena, lp_field, from->child_count), err);
    out->child_count = 0;
    for (size_t i = 0; i < from->child_count; i++) {
        const size_t before = *found;
        LP_TRY(select_keys(&from->children[i], file, arena, &out->children[out->child_count], found,
                           err));
        out->child_count += *found > before;
    }
    return LP_OK;
}

static lp_status use_keys_of(key_table *table, const lp_delete_file *file, lp_arena *arena,
                             lp_error *err)
{
    const lp_write_spec *spec = table->index->reader->spec;
    lp_field *schema = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(schema, err);
    table->key_count = 0;
    LP_TRY(select_keys(spec->key_schema ? spec->key_schema : spec->schema, file, arena, schema,
                       &table->key_count, err));
    if (table->key_count == 0 || table->key_count != file->key_count) {
        return lp_fail(
            err, LP_REFUSED,
            "the keys of the equality delete file %s are not all plain columns of the table",
            file->location);
    }
    table->spec = *spec;
    table->spec.schema = schema;
    return LP_OK;
}

static lp_status mark_all(key_table *table, lp_arena *arena, lp_error *err)
{
    const lp_shared_deletes *files = &table->index->equalities;
    bool *done = LP_NEW(arena, bool, files->count);
    table->affected = LP_NEW(arena, bool, table->index->targets.count);
    LP_TRY_ALLOC(done && table->affected, err);
    const lp_row_reader reader = row_reader(table, true);
    for (size_t first = 0; first < files->count; first++) {
        if (done[first]) {
            continue;
        }
        LP_TRY(use_keys_of(table, files->items[first]->file, arena, err));
        for (size_t i = first; i < files->count; i++) {
            if (same_keys(files->items[first]->file, files->items[i]->file)) {
                const lp_data_file entry = lp_delete_file_entry(files->items[i]->file);
                done[i] = true;
                table->loading = files->items[i];
                note_affected(table);
                LP_TRY(lp_read_rows(&reader, &entry, load_row, table, err));
            }
        }
        LP_TRY(probe_and_forget(table, err));
    }
    return LP_OK;
}

lp_status lp_mark_equalities(const lp_delete_index *index, lp_error *err)
{
    key_table table = {.index = index};
    lp_arena arena = {0};
    const lp_status status = mark_all(&table, &arena, err);
    forget_keys(&table);
    lp_buffer_release(&table.key);
    lp_arena_release(&arena);
    return status;
}
