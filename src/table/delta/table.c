#include "table/delta/table.h"

#include "table/delta/clustering.h"
#include "table/delta/delta.h"
#include "table/delta/history.h"
#include "table/delta/stamp.h"
#include "table/delta/vacuum.h"

/* Spark's optimize.maxDeletedRowsRatio. */
#define PURGE_RATIO 0.05

static lp_status open_version(lp_context *context, lp_store *store, const char *root,
                              int64_t version, lp_table **out, lp_error *err);

static lp_status reopen(lp_table *base, int64_t version, lp_table **out, lp_error *err)
{
    if (version < 0 && version != LP_VERSION_HEAD) {
        return lp_fail(err, LP_NOT_FOUND, "%s has no version %" PRId64, base->location, version);
    }
    return open_version(base->context, base->store, base->location, version, out, err);
}

static lp_status check_writable(lp_table *base, lp_error *err)
{
    const lp_delta_table *table = (lp_delta_table *)base;
    lp_delta_settings settings;
    LP_TRY(lp_delta_settings_read(&table->metadata, &settings, err));
    return lp_delta_check_storable(table, err);
}

static lp_status commit(lp_table *base, lp_change *change, lp_commit_result *out, lp_error *err)
{
    lp_delta_table *table = (lp_delta_table *)base;
    *out = (lp_commit_result){.version = base->version};
    LP_TRY(check_writable(base, err));
    LP_TRY(lp_table_check_commits(base, err));
    switch (change->kind) {
    case LP_CHANGE_APPEND:
        return lp_delta_append(table, change, out, err);
    case LP_CHANGE_RESTORE:
        return lp_delta_restore(table, change, out, err);
    case LP_CHANGE_REPLACE:
    case LP_CHANGE_DROP:
        return lp_delta_replace(table, change, out, err);
    case LP_CHANGE_ALTER:
        return lp_delta_alter(table, change, out, err);
    case LP_CHANGE_EXPIRE:
    case LP_CHANGE_VACUUMED:
        return lp_delta_record_vacuum(table, change, out, err);
    case LP_CHANGE_TIDY:
        return lp_delta_tidy(table, out, err);
    }
    return lp_fail(err, LP_REFUSED, "a Delta table cannot be changed in that way");
}

static void close_table(lp_table *base)
{
    lp_delta_table *table = (lp_delta_table *)base;
    lp_partition_set_release(&base->partitions);
    lp_delta_snapshot_release(&table->snapshot);
    lp_arena_release(&table->arena);
    lp_free(table);
}

static const lp_table_ops OPS = {
    .reopen = reopen,
    .scan = lp_delta_scan,
    .summarize = lp_delta_summarize,
    .check_writable = check_writable,
    .write_spec = lp_delta_write_spec,
    .commit = commit,
    .check_alteration = lp_delta_check_alteration,
    .history = lp_delta_history,
    .check_restore = lp_delta_check_restore,
    .retention = lp_delta_retention,
    .survey = lp_delta_survey,
    .read_stamp = lp_delta_read_stamp,
    .close = close_table,
};

static int64_t commit_time(const lp_delta_table *table)
{
    const lp_delta_entry *entry = table->snapshot.commit;
    if (!entry) {
        return LP_UNKNOWN;
    }
    return table->settings.in_commit_timestamps && entry->in_commit_ms != LP_UNKNOWN
               ? entry->in_commit_ms
               : entry->file.modified_ms;
}

static lp_status load(lp_delta_table *table, const char *root, int64_t version, lp_error *err)
{
    lp_table *base = &table->base;
    lp_delta_snapshot *snapshot = &table->snapshot;
    lp_delta_metadata *metadata = &table->metadata;
    LP_TRY_ALLOC(base->location = lp_arena_text(&table->arena, root), err);
    LP_TRY(
        lp_delta_snapshot_load(base->context, base->store, base->location, version, snapshot, err));
    LP_TRY_NOTE(lp_delta_metadata_parse(snapshot->protocol, snapshot->metadata, &table->arena,
                                        metadata, err),
                err, "opening %s", root);
    /* A table that we may not change can still be read; check_writable reports the reason. */
    (void)lp_delta_settings_read(metadata, &table->settings, &(lp_error){0});

    base->format_version =
        lp_arena_format(&table->arena, "reader %" PRId64 ", writer %" PRId64,
                        metadata->protocol.reader_version, metadata->protocol.writer_version);
    base->features = metadata->protocol.features;
    base->id = metadata->id;
    base->description = lp_json_text_or(snapshot->metadata, "description", NULL);
    base->created_ms = lp_json_integer_or(snapshot->metadata, "createdTime", 0);
    base->reader_version = metadata->protocol.reader_version;
    base->writer_version = metadata->protocol.writer_version;
    base->version = snapshot->version;
    base->committed_ms = commit_time(table);
    base->schema = &metadata->schema.root;
    base->spec = &metadata->spec;
    base->properties = metadata->properties;
    base->rules = metadata->schema.rules;
    base->target_file_size = table->settings.target_file_size;
    if (lp_delta_is_enabled(metadata, "appendOnly", "delta.appendOnly")) {
        base->append_only = "delta.appendOnly is true, which forbids removing rows";
    }
    LP_TRY_ALLOC(base->format_version && LP_PUSH(&table->arena, &base->specs, base->spec), err);
    return lp_delta_layout_read(table, err);
}

/* Opens a version, or the newest for a negative one, of the table at a resolved root. */
static lp_status open_version(lp_context *context, lp_store *store, const char *root,
                              int64_t version, lp_table **out, lp_error *err)
{
    lp_delta_table *table = lp_alloc_zeroed(1, sizeof *table);
    LP_TRY_ALLOC(table, err);
    table->base = (lp_table){.ops = &OPS,
                             .context = context,
                             .store = store,
                             .format = "delta",
                             .commits_by_file = true,
                             .purge_ratio = PURGE_RATIO,
                             .writer_properties = "'delta.autoOptimize.optimizeWrite' = 'true', "
                                                  "'delta.autoOptimize.autoCompact' = 'true'"};
    const lp_status status = load(table, root, version, err);
    if (status != LP_OK) {
        close_table(&table->base);
        return status;
    }
    *out = &table->base;
    return LP_OK;
}

lp_status lp_delta_open(lp_context *context, lp_store *store, const char *location, lp_table **out,
                        lp_error *err)
{
    lp_arena scratch = {0};
    const char *root;
    lp_status status = store->ops->resolve(store, location, &scratch, &root, err);
    if (status == LP_OK) {
        status = open_version(context, store, root, LP_VERSION_HEAD, out, err);
    }
    lp_arena_release(&scratch);
    return status;
}
