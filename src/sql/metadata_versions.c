/*
 * metadata_versions.c: the metadata tables snapshots, history, refs and manifests.
 */
#include "sql/metadata_tables.h"

static lp_status read_history(lp_row_loader *rows, lp_history *out, lp_error *err)
{
    *out = (lp_history){0};
    return rows->table->ops->history(rows->table, &(lp_history_options){0}, &rows->arena, out, err);
}

/* Iceberg shows the operation in a column of its own. */
static const lp_json *summary_of(lp_row_loader *rows, const lp_version_record *version)
{
    if (!version->summary) {
        return lp_json_null(&rows->row_arena);
    }
    lp_json *summary = lp_json_clone(&rows->row_arena, version->summary);
    if (summary && summary->kind == LP_JSON_OBJECT) {
        lp_json_remove(summary, "operation");
    }
    return summary;
}

static lp_status load_snapshots(lp_row_loader *rows, lp_error *err)
{
    lp_history history;
    LP_TRY(read_history(rows, &history, err));
    for (size_t i = 0; i < history.versions.count; i++) {
        const lp_version_record *version = &history.versions.items[i];
        lp_load_time(rows, version->time_ms);
        lp_load_known(rows, version->version);
        lp_load_known(rows, version->parent);
        lp_load_text(rows, version->operation);
        lp_load_text(rows, lp_json_text_or(version->record, "manifest-list", NULL));
        lp_load_json(rows, summary_of(rows, version));
        LP_TRY(lp_load_end_row(rows, err));
    }
    return LP_OK;
}

const lp_metadata_table lp_snapshots_table = {
    "snapshots",
    (const lp_metadata_column[]){
        {"committed_at", .type = "TEXT COLLATE by_value"},
        {"snapshot_id", .type = "INTEGER"},
        {"parent_id", .type = "INTEGER"},
        {"operation", .type = "TEXT"},
        {"manifest_list", .type = "TEXT"},
        {"summary", .type = LP_SQL_JSON_TYPE},
        {0},
    },
    load_snapshots,
};

static lp_cursor key_of(const int64_t *version)
{
    return lp_cursor_of(version, sizeof *version);
}

static lp_status load_moves(lp_row_loader *rows, lp_map *versions, lp_map *ancestors, lp_error *err)
{
    lp_history history;
    lp_version_list line;
    LP_TRY(read_history(rows, &history, err));
    LP_TRY(lp_history_ancestry(&history, rows->table->version, &rows->arena, &line, err));
    for (size_t i = 0; i < line.count; i++) {
        LP_TRY_ALLOC(lp_map_insert(ancestors, key_of(&line.items[i]->version)), err);
    }
    for (size_t i = 0; i < history.versions.count; i++) {
        lp_map_entry *entry = lp_map_insert(versions, key_of(&history.versions.items[i].version));
        LP_TRY_ALLOC(entry, err);
        entry->value = &history.versions.items[i];
    }
    for (size_t i = 0; i < history.moves.count; i++) {
        const lp_head_move *move = &history.moves.items[i];
        const lp_map_entry *entry = lp_map_find(versions, key_of(&move->version));
        lp_load_time(rows, move->time_ms);
        lp_load_known(rows, move->version);
        lp_load_known(rows, entry ? ((const lp_version_record *)entry->value)->parent : LP_UNKNOWN);
        lp_load_known(rows, lp_map_find(ancestors, key_of(&move->version)) != NULL);
        LP_TRY(lp_load_end_row(rows, err));
    }
    return LP_OK;
}

static lp_status load_history(lp_row_loader *rows, lp_error *err)
{
    lp_map versions = {0};
    lp_map ancestors = {0};
    const lp_status status = load_moves(rows, &versions, &ancestors, err);
    lp_map_release(&versions);
    lp_map_release(&ancestors);
    return status;
}

const lp_metadata_table lp_history_table = {
    "history",
    (const lp_metadata_column[]){
        {"made_current_at", .type = "TEXT COLLATE by_value"},
        {"snapshot_id", .type = "INTEGER"},
        {"parent_id", .type = "INTEGER"},
        {"is_current_ancestor", .type = LP_SQL_BOOLEAN_TYPE},
        {0},
    },
    load_history,
};

/* A table without references has one line of versions, which is shown as main. */
static lp_status load_refs(lp_row_loader *rows, lp_error *err)
{
    lp_history history;
    LP_TRY(read_history(rows, &history, err));
    if (history.refs.count == 0 && rows->table->version != LP_VERSION_NONE) {
        const lp_ref only = {"main",     rows->table->version, true,
                             LP_UNKNOWN, LP_UNKNOWN,           LP_UNKNOWN};
        LP_TRY_ALLOC(LP_PUSH(&rows->arena, &history.refs, only), err);
    }
    for (size_t i = 0; i < history.refs.count; i++) {
        const lp_ref *ref = &history.refs.items[i];
        lp_load_text(rows, ref->name);
        lp_load_text(rows, ref->is_branch ? "BRANCH" : "TAG");
        lp_load_known(rows, ref->version);
        lp_load_known(rows, ref->max_age_ms);
        lp_load_known(rows, ref->min_versions);
        lp_load_known(rows, ref->max_version_age_ms);
        LP_TRY(lp_load_end_row(rows, err));
    }
    return LP_OK;
}

const lp_metadata_table lp_refs_table = {
    "refs",
    (const lp_metadata_column[]){
        {"name", .type = "TEXT"},
        {"type", .type = "TEXT"},
        {"snapshot_id", .type = "INTEGER"},
        {"max_reference_age_in_ms", .type = "INTEGER"},
        {"min_snapshots_to_keep", .type = "INTEGER"},
        {"max_snapshot_age_in_ms", .type = "INTEGER"},
        {0},
    },
    load_refs,
};

static lp_json *bound_text(lp_row_loader *rows, const lp_partition_spec *spec, size_t field,
                           lp_value bound)
{
    if (bound.kind == LP_VALUE_NULL) {
        return lp_json_null(&rows->row_arena);
    }
    const lp_partition_spec single = {.fields = &spec->fields[field], .field_count = 1};
    rows->text.len = 0;
    lp_partition_format_value(&(lp_partition){.spec = &single, .values = &bound}, 0, &rows->text);
    return lp_json_string(&rows->row_arena, lp_buffer_bytes(&rows->text));
}

static lp_json *summarize_partitions(lp_row_loader *rows, const lp_manifest_record *manifest)
{
    lp_arena *arena = &rows->row_arena;
    lp_json *list = lp_json_array(arena);
    for (size_t i = 0; i < manifest->ranges.count; i++) {
        const lp_partition_range *range = &manifest->ranges.items[i];
        lp_json *item = lp_json_push(arena, list, lp_json_object(arena));
        lp_json_set_boolean(arena, item, "contains_null", range->contains_null);
        lp_json_set(arena, item, "contains_nan",
                    range->contains_nan == LP_UNKNOWN
                        ? lp_json_null(arena)
                        : lp_json_boolean(arena, range->contains_nan));
        lp_json_set(arena, item, "lower_bound", bound_text(rows, manifest->spec, i, range->lower));
        lp_json_set(arena, item, "upper_bound", bound_text(rows, manifest->spec, i, range->upper));
    }
    return list;
}

static lp_status load_manifests(lp_row_loader *rows, lp_error *err)
{
    lp_table *table = rows->table;
    lp_manifest_records manifests = {0};
    if (!table->ops->list_manifests) {
        return lp_fail(err, LP_REFUSED, "a %s table has no manifests", table->format);
    }
    LP_TRY(table->ops->list_manifests(table, &rows->arena, &manifests, err));
    for (size_t i = 0; i < manifests.count; i++) {
        const lp_manifest_record *manifest = &manifests.items[i];
        lp_load_known(rows, manifest->holds_deletes);
        lp_load_text(rows, manifest->location);
        lp_load_known(rows, manifest->length);
        lp_load_known(rows, manifest->spec->id);
        lp_load_known(rows, manifest->version);
        for (int of_deletes = 0; of_deletes <= 1; of_deletes++) {
            const bool counts = of_deletes == manifest->holds_deletes;
            lp_load_known(rows, counts ? manifest->files_added : 0);
            lp_load_known(rows, counts ? manifest->files_existing : 0);
            lp_load_known(rows, counts ? manifest->files_deleted : 0);
        }
        lp_load_json(rows, summarize_partitions(rows, manifest));
        LP_TRY(lp_load_end_row(rows, err));
    }
    return LP_OK;
}

const lp_metadata_table lp_manifests_table = {
    "manifests",
    (const lp_metadata_column[]){
        {"content", .type = "INTEGER"},
        {"path", .type = "TEXT"},
        {"length", .type = "INTEGER"},
        {"partition_spec_id", .type = "INTEGER"},
        {"added_snapshot_id", .type = "INTEGER"},
        {"added_data_files_count", .type = "INTEGER"},
        {"existing_data_files_count", .type = "INTEGER"},
        {"deleted_data_files_count", .type = "INTEGER"},
        {"added_delete_files_count", .type = "INTEGER"},
        {"existing_delete_files_count", .type = "INTEGER"},
        {"deleted_delete_files_count", .type = "INTEGER"},
        {"partition_summaries", .type = LP_SQL_JSON_TYPE},
        {0},
    },
    load_manifests,
};
