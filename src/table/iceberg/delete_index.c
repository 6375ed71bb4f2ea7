#include "table/iceberg/delete_index.h"

static bool is_unpartitioned(const lp_partition_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].transform.kind != LP_TRANSFORM_VOID) {
            return false;
        }
    }
    return true;
}

static lp_cursor partition_key(const lp_ice_file *file)
{
    return lp_cursor_of(&file->partition->index, sizeof file->partition->index);
}

/* The list that a delete file belongs in; NULL when out of memory. */
static lp_ice_file_list *find_scope(lp_ice_delete_index *index, const lp_ice_file *file)
{
    const lp_ice_delete *delete = file->delete;
    if (delete->file.kind == LP_DELETE_EQUALITY && is_unpartitioned(file->partition->spec)) {
        return &index->global;
    }
    lp_map_entry *entry = delete->target
                              ? lp_map_insert(&index->by_target, lp_cursor_of_text(delete->target))
                              : lp_map_insert(&index->by_partition, partition_key(file));
    if (entry && !entry->value) {
        entry->value = LP_NEW(&index->arena, lp_ice_file_list, 1);
    }
    return entry ? entry->value : NULL;
}

lp_status lp_ice_delete_index_build(lp_ice_delete_index *index, const lp_ice_metadata *metadata,
                                    const lp_ice_contents *contents, lp_error *err)
{
    *index = (lp_ice_delete_index){.metadata = metadata};
    for (size_t m = 0; m < contents->count; m++) {
        const lp_ice_listing *listing = contents->items[m];
        for (size_t i = 0; listing->manifest.holds_deletes && i < listing->file_count; i++) {
            lp_ice_file_list *scope = find_scope(index, &listing->files[i]);
            LP_TRY_ALLOC(scope && LP_PUSH(&index->arena, scope, &listing->files[i]), err);
        }
    }
    return LP_OK;
}

static const lp_ice_file_list *scope_of(const lp_map *scopes, lp_cursor key)
{
    static const lp_ice_file_list none = {0};
    const lp_map_entry *entry = lp_map_find(scopes, key);
    return entry && entry->value ? entry->value : &none;
}

/*
 * The least sequence number of a position delete that can name the file. A compaction's output
 * keeps an earlier data sequence number, but ours have names that did not exist before their
 * commit. Knowing so lets a partition's old position deletes go with the last file they name.
 */
static int64_t nameable_from(const lp_ice_metadata *metadata, const lp_ice_file *data)
{
    if (data->file_sequence <= data->sequence) {
        return data->sequence;
    }
    const lp_ice_snapshot *added_by = lp_ice_find_snapshot(metadata, data->snapshot_id);
    return added_by && added_by->is_ours ? data->file_sequence : data->sequence;
}

static bool may_name(const lp_ice_delete *delete, lp_cursor path)
{
    return lp_cursor_compare(delete->lower_path, path) <= 0 &&
           (delete->upper_path.len == 0 || lp_cursor_compare(path, delete->upper_path) <= 0);
}

static lp_status match_vector(lp_ice_delete_index *index, const lp_ice_file_list *own,
                              const lp_ice_file *data, lp_error *err)
{
    for (size_t i = 0; i < own->count; i++) {
        const lp_ice_file *file = own->items[i];
        if (file->delete->file.kind == LP_DELETE_VECTOR && file->sequence >= data->sequence) {
            LP_TRY_ALLOC(LP_PUSH(&index->arena, &index->matched, file), err);
        }
    }
    if (index->matched.count > 1) {
        return lp_fail(err, LP_CORRUPT, "%s has several deletion vectors", data->location);
    }
    return LP_OK;
}

static lp_status match_positions(lp_ice_delete_index *index, const lp_ice_file_list *scope,
                                 lp_cursor path, int64_t least_sequence, lp_error *err)
{
    for (size_t i = 0; i < scope->count; i++) {
        const lp_ice_file *file = scope->items[i];
        if (file->delete->file.kind == LP_DELETE_POSITIONS && file->sequence >= least_sequence &&
            may_name(file->delete, path)) {
            LP_TRY_ALLOC(LP_PUSH(&index->arena, &index->matched, file), err);
        }
    }
    return LP_OK;
}

static lp_status match_equality(lp_ice_delete_index *index, const lp_ice_file_list *scope,
                                const lp_ice_file *data, lp_error *err)
{
    for (size_t i = 0; i < scope->count; i++) {
        const lp_ice_file *file = scope->items[i];
        if (file->delete->file.kind == LP_DELETE_EQUALITY && file->sequence > data->sequence) {
            LP_TRY_ALLOC(LP_PUSH(&index->arena, &index->matched, file), err);
        }
    }
    return LP_OK;
}

lp_status lp_ice_delete_index_match(lp_ice_delete_index *index, const lp_ice_file *data,
                                    lp_error *err)
{
    const lp_cursor path = lp_cursor_of_text(data->location);
    const lp_ice_file_list *own = scope_of(&index->by_target, path);
    const lp_ice_file_list *shared = scope_of(&index->by_partition, partition_key(data));
    index->matched.count = 0;
    LP_TRY(match_vector(index, own, data, err));
    if (index->matched.count == 0) { /* a vector holds all earlier position deletes */
        LP_TRY(match_positions(index, own, path, data->sequence, err));
        LP_TRY(match_positions(index, shared, path, nameable_from(index->metadata, data), err));
    }
    LP_TRY(match_equality(index, shared, data, err));
    return match_equality(index, &index->global, data, err);
}

const lp_ice_file *lp_ice_delete_index_find_confined(const lp_ice_delete_index *index,
                                                     const lp_partition *partition,
                                                     int64_t sequence)
{
    const lp_ice_file_list *scope =
        scope_of(&index->by_partition, partition_key(&(lp_ice_file){.partition = partition}));
    for (size_t i = 0; i < scope->count; i++) {
        const lp_ice_file *file = scope->items[i];
        if (file->delete->file.kind == LP_DELETE_EQUALITY && file->sequence > sequence) {
            return file;
        }
    }
    return NULL;
}

void lp_ice_delete_index_release(lp_ice_delete_index *index)
{
    lp_map_release(&index->by_target);
    lp_map_release(&index->by_partition);
    lp_arena_release(&index->arena);
    *index = (lp_ice_delete_index){0};
}
