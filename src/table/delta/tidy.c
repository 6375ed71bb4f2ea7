/*
 * tidy.c: when a checkpoint is due, and publishing it.
 */
#include "store/location.h"
#include "table/delta/checkpoint.h"

/* After our own compaction it is always due: until then readers replay every file that it removed.
 */
static bool is_due(const lp_delta_table *table)
{
    const lp_delta_snapshot *snapshot = &table->snapshot;
    bool due = (int64_t)snapshot->commit_count >= LP_MAX(table->settings.checkpoint_interval, 1);
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        due = due || snapshot->entries.items[i]->is_our_compaction;
    }
    return due;
}

static const char *tidy_note(lp_delta_table *table)
{
    const size_t commits = table->snapshot.commit_count;
    const char *plural = commits == 1 ? "" : "s";
    if (commits == 0) {
        return "the newest version has a checkpoint";
    }
    return is_due(table)
               ? lp_arena_format(&table->arena, "a checkpoint saves readers replaying %zu commit%s",
                                 commits, plural)
               : lp_arena_format(&table->arena,
                                 "%zu commit%s to replay; a checkpoint is due from %" PRId64,
                                 commits, plural, table->settings.checkpoint_interval);
}

lp_status lp_delta_summarize(lp_table *base, lp_metadata_summary *out, lp_error *err)
{
    lp_delta_table *table = (lp_delta_table *)base;
    const lp_delta_snapshot *snapshot = &table->snapshot;
    *out = (lp_metadata_summary){.kind = "log files",
                                 .files = (int64_t)snapshot->entries.count,
                                 .versions = (int64_t)snapshot->log.commits.count,
                                 .checkpoint_version = snapshot->checkpoint_version,
                                 .tidy_note = tidy_note(table)};
    out->files_to_tidy = is_due(table) ? out->files : 0;
    for (size_t i = 0; i < snapshot->entries.count; i++) {
        out->bytes += snapshot->entries.items[i]->file.size;
    }
    LP_TRY_ALLOC(out->tidy_note, err);
    return LP_OK;
}

static bool has_newer_checkpoint(const lp_table *base)
{
    lp_delta_log log = {0};
    const bool listed =
        lp_delta_log_list(base->store, base->location, &log, &(lp_error){0}) == LP_OK;
    const bool found = listed && lp_delta_log_newest_checkpoint(&log) > base->version;
    lp_delta_log_release(&log);
    return found;
}

/* Hadoop keeps a checksum beside each local file, and would take our hint for a corrupt one. */
static void drop_hint_checksum(const lp_table *base, lp_arena *arena)
{
    lp_store *store = base->store;
    const char *location = lp_delta_log_location(arena, base->location, "._last_checkpoint.crc");
    lp_object object;
    lp_error ignored;
    if (location && lp_location_local_path(location) &&
        store->ops->stat(store, location, &object, &ignored) == LP_OK) {
        (void)store->ops->remove(store, &location, 1, NULL, &ignored);
    }
}

/* The checkpoint stands without its hint, so a failure here is no failure. */
static void write_hint(const lp_table *base, const lp_delta_checkpoint_file *file, lp_arena *arena)
{
    const char *location = lp_delta_log_location(arena, base->location, "_last_checkpoint");
    const char *hint = lp_arena_format(arena,
                                       "{\"version\":%" PRId64 ",\"size\":%" PRId64
                                       ",\"sizeInBytes\":%zu,\"numOfAddFiles\":%" PRId64 "}\n",
                                       base->version, file->actions, file->bytes.len, file->adds);
    if (location && hint && !has_newer_checkpoint(base)) {
        drop_hint_checksum(base, arena);
        (void)base->store->ops->replace(base->store, location, lp_cursor_of_text(hint),
                                        &(lp_error){0});
    }
}

/* `*ours` is false if another writer's checkpoint of this version came first. */
static lp_status create_checkpoint(lp_store *store, const char *location, lp_cursor bytes,
                                   bool *ours, lp_error *err)
{
    const lp_status status = store->ops->create(store, location, bytes, err);
    *ours = status == LP_OK;
    if (status != LP_CONFLICT && status != LP_OUTCOME_UNKNOWN) {
        return status;
    }
    lp_buffer stored = {0};
    const bool exists = store->ops->get(store, location, &stored, &(lp_error){0}) == LP_OK;
    *ours = exists && lp_cursor_equal(lp_buffer_bytes(&stored), bytes);
    lp_buffer_release(&stored);
    /* Whether a checkpoint lands changes no row, so doubt about it is a plain failure. */
    return exists ? LP_OK : LP_IO;
}

static lp_status publish(lp_delta_table *table, lp_delta_checkpoint_file *file, lp_delta_log *log,
                         lp_commit_result *out, lp_error *err)
{
    const lp_table *base = &table->base;
    LP_TRY(lp_delta_checkpoint_encode(table, file, err));
    LP_TRY(lp_delta_log_list(base->store, base->location, log, err));
    LP_TRY(lp_delta_snapshot_check_origin(&table->snapshot, log, err));
    const char *location = lp_delta_checkpoint_location(&log->arena, base->location, base->version);
    LP_TRY_ALLOC(location, err);
    out->attempts = 1;
    LP_TRY(create_checkpoint(base->store, location, lp_buffer_bytes(&file->bytes), &out->changed,
                             err));
    if (out->changed) {
        out->metadata_files_added = 1;
        out->metadata_files_removed = (int64_t)table->snapshot.entries.count;
        write_hint(base, file, &log->arena);
    }
    return LP_OK;
}

static lp_status checkpoint_if_due(lp_delta_table *table, lp_commit_result *out, lp_error *err)
{
    out->version = table->base.version;
    LP_TRY(table->base.ops->check_writable(&table->base, err));
    if (!is_due(table)) {
        return LP_OK;
    }
    lp_delta_checkpoint_file file = {0};
    lp_delta_log log = {0};
    const lp_status status = publish(table, &file, &log, out, err);
    if (status != LP_OK) {
        lp_error_note(err, "writing a checkpoint of version %" PRId64, table->base.version);
    }
    lp_delta_log_release(&log);
    lp_buffer_release(&file.bytes);
    return status;
}

lp_status lp_delta_tidy(lp_delta_table *table, lp_commit_result *out, lp_error *err)
{
    lp_table *base = &table->base;
    lp_delta_log log = {0};
    lp_status status = lp_delta_log_list(base->store, base->location, &log, err);
    const bool is_newest = log.head == base->version;
    lp_delta_log_release(&log);
    LP_TRY(status);
    if (is_newest) {
        return checkpoint_if_due(table, out, err);
    }
    lp_table *newest;
    LP_TRY(base->ops->reopen(base, LP_VERSION_HEAD, &newest, err));
    status = checkpoint_if_due((lp_delta_table *)newest, out, err);
    newest->ops->close(newest);
    return status;
}
