#include "table/iceberg/summary.h"

#include "base/version.h"

static void count_data(lp_ice_tally *tally, int64_t rows, int64_t size)
{
    tally->data_files++;
    lp_ice_add(&tally->records, rows);
    lp_ice_add(&tally->bytes, size);
}

static void count_file(lp_ice_tally *tally, const lp_ice_file *file)
{
    if (!file->delete) {
        count_data(tally, file->rows, file->size);
        return;
    }
    const lp_delete_kind kind = file->delete->file.kind;
    tally->delete_files++;
    tally->vectors += kind == LP_DELETE_VECTOR;
    tally->position_files += kind == LP_DELETE_POSITIONS;
    tally->equality_files += kind == LP_DELETE_EQUALITY;
    lp_ice_add(kind == LP_DELETE_EQUALITY ? &tally->equality_deletes : &tally->position_deletes,
               file->rows);
    /* Vectors share their Puffin file, and each counts with its own part. */
    lp_ice_add(&tally->bytes, kind == LP_DELETE_VECTOR ? file->delete->file.length : file->size);
}

static bool note_partition(lp_map *changed, const lp_partition *partition)
{
    return lp_map_insert(changed, lp_cursor_of(&partition->index, sizeof partition->index));
}

static lp_status count_edit(const lp_ice_edit *edit, lp_map *changed, lp_ice_summary *out,
                            lp_error *err)
{
    for (size_t m = 0; m < edit->manifest_count; m++) {
        const lp_ice_edited *manifest = &edit->manifests[m];
        const lp_ice_listing *listing = manifest->listing;
        const bool is_kept = !manifest->is_rewritten && listing->file_count > 0;
        out->manifests_kept += is_kept;
        out->manifests_replaced += manifest->is_rewritten;
        for (size_t i = 0; i < listing->file_count; i++) {
            const bool is_removed = lp_ice_is_removed(manifest, i);
            count_file(is_removed ? &out->removed : &out->total, &listing->files[i]);
            LP_TRY_ALLOC(!is_removed || note_partition(changed, listing->files[i].partition), err);
        }
    }
    for (size_t i = 0; i < edit->added.count; i++) {
        const lp_data_file *file = edit->added.items[i];
        count_data(&out->added, file->rows, file->size);
        count_data(&out->total, file->rows, file->size);
        LP_TRY_ALLOC(note_partition(changed, file->partition), err);
    }
    out->changed_partitions = (int64_t)changed->count;
    return LP_OK;
}

lp_status lp_ice_summary_count(const lp_ice_edit *edit, lp_ice_summary *out, lp_error *err)
{
    *out = (lp_ice_summary){0};
    lp_map changed = {0};
    const lp_status status = count_edit(edit, &changed, out, err);
    lp_map_release(&changed);
    return status;
}

lp_json *lp_ice_summary_to_json(const lp_ice_summary *summary, const char *operation,
                                size_t manifests_created, const lp_properties *parameters,
                                lp_arena *arena)
{
    const struct {
        const char *key;
        int64_t count;
        bool even_if_zero;
    } counts[] = {
        {"added-data-files", summary->added.data_files, false},
        {"added-records", summary->added.records, false},
        {"added-files-size", summary->added.bytes, false},
        {"deleted-data-files", summary->removed.data_files, false},
        {"deleted-records", summary->removed.records, false},
        {"removed-files-size", summary->removed.bytes, false},
        {"removed-delete-files", summary->removed.delete_files, false},
        {"removed-position-delete-files", summary->removed.position_files, false},
        {"removed-equality-delete-files", summary->removed.equality_files, false},
        {"removed-dvs", summary->removed.vectors, false},
        {"removed-position-deletes", summary->removed.position_deletes, false},
        {"removed-equality-deletes", summary->removed.equality_deletes, false},
        {"changed-partition-count", summary->changed_partitions, true},
        {"manifests-created", (int64_t)manifests_created, true},
        {"manifests-kept", summary->manifests_kept, true},
        {"manifests-replaced", summary->manifests_replaced, true},
        {"total-data-files", summary->total.data_files, true},
        {"total-records", summary->total.records, true},
        {"total-files-size", summary->total.bytes, true},
        {"total-delete-files", summary->total.delete_files, true},
        {"total-position-deletes", summary->total.position_deletes, true},
        {"total-equality-deletes", summary->total.equality_deletes, true},
    };
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "operation", operation);
    for (size_t i = 0; i < LP_COUNT(counts); i++) {
        if (counts[i].count > 0 || counts[i].even_if_zero) {
            const char *text = lp_arena_format(arena, "%" PRId64, counts[i].count);
            lp_json_set(arena, json, counts[i].key, text ? lp_json_text(arena, text) : NULL);
        }
    }
    lp_json_set_text(arena, json, "engine-name", LP_ICE_ENGINE);
    lp_json_set_text(arena, json, "engine-version", lp_version());
    for (size_t i = 0; i < parameters->count; i++) {
        const char *key = lp_arena_format(arena, LP_ICE_ENGINE ".%s", parameters->items[i].key);
        if (!key) {
            return NULL;
        }
        lp_json_set_text(arena, json, key, parameters->items[i].value);
    }
    return json;
}
