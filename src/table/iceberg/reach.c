/*
 * reach.c: every file that a table's metadata names.
 *
 * A snapshot hands its time down to its manifests, and those to their files; ancestry decides
 * nothing. All manifest lists are read first, so that each distinct manifest is read just once.
 */
#include <pthread.h>
#include <stdlib.h>

#include "base/calendar.h"
#include "base/units.h"
#include "catalog/updates.h"
#include "store/location.h"
#include "table/iceberg/manifest_list.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/vacuum.h"

typedef struct {
    lp_ice_manifest manifest;
    int64_t until_ms;
    bool is_live;
} reached_manifest;

typedef struct {
    const lp_ice_table *table;
    lp_ice_expiry expiry;

    pthread_mutex_t lock; /* guards the rest */
    lp_survey *survey;
    lp_arena arena;
    lp_map manifests; /* location to reached_manifest */
    int64_t longest_manifest;
    size_t unreadable;
} walker;

/* A snapshot that expires need not be readable: what only it reached is left as orphans. */
static lp_status excuse_if_expired(walker *w, int64_t until_ms, lp_status status, lp_error *err)
{
    if ((status != LP_NOT_FOUND && status != LP_CORRUPT) || lp_survey_needs(w->survey, until_ms)) {
        return status;
    }
    char text[LP_ERROR_TEXT_SIZE];
    lp_error_text(err, text);
    pthread_mutex_lock(&w->lock);
    status = w->unreadable++ > 0
                 ? LP_OK
                 : lp_survey_note(w->survey, err,
                                  "a snapshot that expires cannot be read in full, so some of its "
                                  "files may count as orphans: %s",
                                  text);
    pthread_mutex_unlock(&w->lock);
    return status;
}

/* A list that was cut between two blocks is valid Avro. Only the snapshot's totals can tell. */
static lp_status check_total(const lp_ice_snapshot *snapshot, const lp_ice_manifests *manifests,
                             bool of_deletes, lp_error *err)
{
    const char *key = of_deletes ? "total-delete-files" : "total-data-files";
    int64_t total;
    if (lp_parse_integer(lp_json_text_or(snapshot->summary, key, ""), &total, err) != LP_OK) {
        return LP_OK;
    }
    int64_t listed = 0;
    for (size_t i = 0; i < manifests->count; i++) {
        const lp_ice_manifest *manifest = &manifests->items[i];
        if (manifest->files[LP_ICE_ADDED] < 0 || manifest->files[LP_ICE_EXISTING] < 0) {
            return LP_OK;
        }
        if (manifest->holds_deletes == of_deletes) {
            lp_ice_add(&listed, manifest->files[LP_ICE_ADDED]);
            lp_ice_add(&listed, manifest->files[LP_ICE_EXISTING]);
        }
    }
    if (listed < total) {
        return lp_fail(err, LP_REFUSED,
                       "the manifest list %s may be cut short: it has %" PRId64
                       " files, but the %s of snapshot %" PRId64 " is %" PRId64,
                       snapshot->manifest_list, listed, key, snapshot->id, total);
    }
    return LP_OK;
}

static lp_status reach_manifest(walker *w, const lp_ice_manifest *manifest, int64_t until_ms,
                                bool is_live, lp_error *err)
{
    reached_manifest *reached = lp_map_get(&w->manifests, manifest->location);
    if (!reached) {
        const char *location = lp_arena_text(&w->arena, manifest->location);
        reached = LP_NEW(&w->arena, reached_manifest, 1);
        lp_map_entry *entry =
            location && reached ? lp_map_insert(&w->manifests, lp_cursor_of_text(location)) : NULL;
        LP_TRY_ALLOC(entry, err);
        entry->value = reached;
        *reached = (reached_manifest){.manifest = *manifest, .until_ms = until_ms};
        reached->manifest.location = location;
        reached->manifest.summaries = (lp_cursor){0};
        w->longest_manifest = LP_MAX(w->longest_manifest, manifest->length);
    }
    reached->until_ms = LP_MAX(reached->until_ms, until_ms);
    reached->is_live |= is_live;
    return LP_OK;
}

static lp_status walk_list(walker *w, size_t index, lp_arena *scratch, lp_error *err)
{
    const lp_ice_snapshot *snapshot = &w->table->metadata.snapshots[index];
    const int64_t until_ms = w->expiry.until_ms[index];
    lp_ice_manifests manifests = {0};
    lp_status status =
        lp_ice_manifest_list_read(w->table->base.store, snapshot, scratch, &manifests, err);
    LP_TRY(excuse_if_expired(w, until_ms, status, err));
    if (snapshot->manifest_list && lp_survey_needs(w->survey, until_ms)) {
        LP_TRY(check_total(snapshot, &manifests, false, err));
        LP_TRY(check_total(snapshot, &manifests, true, err));
    }
    status = LP_OK;
    pthread_mutex_lock(&w->lock);
    for (size_t i = 0; status == LP_OK && i < manifests.count; i++) {
        status = reach_manifest(w, &manifests.items[i], until_ms,
                                snapshot == w->table->metadata.current, err);
    }
    pthread_mutex_unlock(&w->lock);
    return status;
}

static lp_status read_list(void *argument, size_t index, lp_error *err)
{
    walker *w = argument;
    LP_TRY(lp_check_cancelled(w->table->base.context, err));
    lp_arena scratch = {0};
    const lp_status status = walk_list(w, index, &scratch, err);
    lp_arena_release(&scratch);
    return status;
}

/* Gathers the locations of live entries, each ended by a NUL. */
static lp_status gather_entry(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    lp_buffer *locations = argument;
    if (entry->is_encrypted) {
        return lp_fail(err, LP_REFUSED,
                       "encrypted tables are not supported: the file %.*s has key_metadata",
                       (int)entry->location.len, (const char *)entry->location.data);
    }
    if (entry->status != LP_ICE_DELETED) {
        lp_buffer_byte(locations, (uint8_t)entry->content);
        lp_buffer_append(locations, entry->location.data, entry->location.len);
        lp_buffer_byte(locations, '\0');
    }
    return lp_buffer_check(locations, err);
}

static lp_status add_files(lp_survey *survey, const reached_manifest *reached,
                           const lp_buffer *locations, lp_error *err)
{
    const lp_ice_manifest *manifest = &reached->manifest;
    const lp_file_kind kind = manifest->holds_deletes ? LP_KIND_DELETES : LP_KIND_DATA;
    for (size_t at = 0; at < locations->len;) {
        const lp_ice_content content = locations->data[at++];
        const char *location = (const char *)locations->data + at;
        lp_reference *file;
        LP_TRY(lp_survey_add(survey, location, kind, reached->until_ms, &file, err));
        file->is_live |= reached->is_live;
        file->holds_keys = content == LP_ICE_EQUALITY_DELETES;
        at += strlen(location) + 1;
    }
    return lp_survey_add(survey, manifest->location, LP_KIND_MANIFEST, reached->until_ms, NULL,
                         err);
}

static lp_status gather_files(const walker *w, const lp_ice_manifest *manifest,
                              lp_buffer *locations, lp_error *err)
{
    /* With no fields to fill, partitions are skipped, so their specs need not be understood. */
    static const lp_partition_spec no_fields = {0};
    if (manifest->is_encrypted) {
        return lp_fail(err, LP_REFUSED,
                       "encrypted tables are not supported: the manifest %s has key_metadata",
                       manifest->location);
    }
    return lp_ice_manifest_read(w->table->base.store, manifest, &no_fields, gather_entry, locations,
                                NULL, err);
}

static lp_status read_manifest(void *argument, size_t index, lp_error *err)
{
    walker *w = argument;
    const reached_manifest *reached = w->manifests.entries[index].value;
    LP_TRY(lp_check_cancelled(w->table->base.context, err));
    lp_buffer locations = {0};
    lp_status status = gather_files(w, &reached->manifest, &locations, err);
    status = excuse_if_expired(w, reached->until_ms, status, err);
    if (status == LP_OK) {
        pthread_mutex_lock(&w->lock);
        status = add_files(w->survey, reached, &locations, err);
        pthread_mutex_unlock(&w->lock);
    }
    lp_buffer_release(&locations);
    return status;
}

static lp_status walk_snapshots(walker *w, lp_error *err)
{
    const lp_table *base = &w->table->base;
    lp_pool *pool = lp_store_pool(base->store, base->location, base->context);
    LP_TRY(lp_parallel_for(pool, w->table->metadata.snapshot_count, read_list, w, err));
    lp_batch batch;
    lp_batch_start(&batch, pool, w->manifests.count,
                   lp_ice_manifests_in_flight(w->longest_manifest), read_manifest, w);
    return lp_batch_wait(&batch, err);
}

static int compare_times(const void *left, const void *right)
{
    const lp_surveyed_version *a = left;
    const lp_surveyed_version *b = right;
    return (a->committed_ms > b->committed_ms) - (a->committed_ms < b->committed_ms);
}

static lp_status add_snapshots(walker *w, lp_error *err)
{
    const lp_ice_metadata *metadata = &w->table->metadata;
    lp_survey *survey = w->survey;
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        const lp_ice_snapshot *snapshot = &metadata->snapshots[i];
        const int64_t until_ms = w->expiry.until_ms[i];
        const lp_surveyed_version version = {snapshot->id, snapshot->timestamp_ms,
                                             !lp_survey_needs(survey, until_ms)};
        LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->versions, version), err);
        if (snapshot->manifest_list) {
            LP_TRY(lp_survey_add(survey, snapshot->manifest_list, LP_KIND_MANIFEST_LIST, until_ms,
                                 NULL, err));
        }
    }
    if (survey->versions.count > 1) {
        qsort(survey->versions.items, survey->versions.count, sizeof(lp_surveyed_version),
              compare_times);
    }
    return LP_OK;
}

static lp_status add_statistics(walker *w, const char *key, lp_error *err)
{
    const lp_ice_metadata *metadata = &w->table->metadata;
    const lp_json *files = lp_json_get(metadata->stored.metadata, key);
    for (size_t i = 0; i < lp_json_count(files); i++) {
        const lp_json *file = lp_json_at(files, i);
        const char *location;
        LP_TRY_NOTE(lp_json_need_text(file, "statistics-path", &location, err), err,
                    "in the table's %s", key);
        const lp_ice_snapshot *snapshot =
            lp_ice_find_snapshot(metadata, lp_updates_snapshot_id(file, "snapshot-id"));
        const int64_t until_ms =
            snapshot ? w->expiry.until_ms[snapshot - metadata->snapshots] : LP_FOREVER;
        LP_TRY(lp_survey_add(w->survey, location, LP_KIND_STATISTICS, until_ms, NULL, err));
    }
    return LP_OK;
}

static lp_status add_metadata_files(walker *w, lp_error *err)
{
    const lp_ice_metadata *metadata = &w->table->metadata;
    const lp_json *log = lp_json_get(metadata->stored.metadata, "metadata-log");
    for (size_t i = 0; i < lp_json_count(log); i++) {
        const char *location = lp_json_text_or(lp_json_at(log, i), "metadata-file", NULL);
        if (location) {
            LP_TRY(lp_survey_add(w->survey, location, LP_KIND_METADATA, LP_FOREVER, NULL, err));
        }
    }
    const char *hint = lp_location_join(&w->arena, metadata->location, LP_ICE_VERSION_HINT);
    LP_TRY_ALLOC(hint, err);
    LP_TRY(lp_survey_add(w->survey, hint, LP_KIND_METADATA, LP_FOREVER, NULL, err));
    return lp_survey_add(w->survey, metadata->stored.metadata_location, LP_KIND_METADATA,
                         LP_FOREVER, NULL, err);
}

static lp_status add_write_folders(const lp_ice_metadata *metadata, lp_survey *survey,
                                   lp_error *err)
{
    static const char *const properties[] = {"write.data.path", "write.metadata.path",
                                             "write.object-storage.path",
                                             "write.folder-storage.path"};
    for (size_t i = 0; i < LP_COUNT(properties); i++) {
        const char *folder = lp_properties_get(&metadata->properties, properties[i]);
        if (folder && folder[0]) {
            LP_TRY(lp_identify_folder(&survey->identifier, folder, &folder, err));
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->write_folders, folder), err);
        }
    }
    return LP_OK;
}

/* Age counts from a snapshot's own time, so a quiet table's goes as soon as it is replaced. */
static lp_status note_just_replaced(const walker *w, lp_error *err)
{
    const lp_ice_metadata *metadata = &w->table->metadata;
    const lp_retention *retention = w->survey->retention;
    const int64_t lately_ms = retention->now_ms - LP_MIN(retention->retain_ms, LP_MS_PER_DAY);
    const lp_ice_snapshot *at = metadata->current;
    for (size_t steps = 0; at && at->timestamp_ms > lately_ms && steps < metadata->snapshot_count;
         steps++) {
        at = lp_ice_find_snapshot(metadata, at->parent_id);
        if (at && !lp_survey_needs(w->survey, w->expiry.until_ms[at - metadata->snapshots])) {
            return lp_survey_note(w->survey, err,
                                  "snapshot %" PRId64 " was current less than a day ago, but "
                                  "expires, since its age counts from its commit; if a query may "
                                  "still be reading it, give --keep-last %zu",
                                  at->id, steps + 2);
        }
    }
    return LP_OK;
}

static lp_status note_expiry(const walker *w, lp_error *err)
{
    lp_survey *survey = w->survey;
    LP_TRY(lp_survey_set_aged_refs(survey, &w->expiry.aged_refs, err));
    LP_TRY(survey->retention->chosen.count == 0 ? note_just_replaced(w, err) : LP_OK);
    if (!w->expiry.bookmark) {
        return LP_OK;
    }
    return lp_survey_note(survey, err,
                          "snapshot %" PRId64 " and those after it are kept: a streaming writer "
                          "needs it to restart without repeating a batch. If that writer is gone "
                          "for good, give --drop-bookmarks",
                          w->expiry.bookmark->id);
}

static lp_status walk(walker *w, lp_error *err)
{
    const lp_ice_metadata *metadata = &w->table->metadata;
    LP_TRY(lp_ice_plan_expiry(metadata, w->survey->retention, NULL, &w->arena, &w->expiry, err));
    LP_TRY(note_expiry(w, err));
    LP_TRY(add_snapshots(w, err));
    LP_TRY(add_statistics(w, "statistics", err));
    LP_TRY(add_statistics(w, "partition-statistics", err));
    LP_TRY(add_metadata_files(w, err));
    LP_TRY(add_write_folders(metadata, w->survey, err));
    return walk_snapshots(w, err);
}

lp_status lp_ice_survey(lp_table *base, lp_survey *survey, lp_error *err)
{
    walker w = {
        .table = lp_ice_table_of(base), .lock = PTHREAD_MUTEX_INITIALIZER, .survey = survey};
    const lp_status status = walk(&w, err);
    pthread_mutex_destroy(&w.lock);
    lp_map_release(&w.manifests);
    lp_arena_release(&w.arena);
    return status;
}
