/*
 * obstacles.c: which snapshots still have all their files. Snapshots share most manifests, so each
 * manifest is judged once, and a snapshot by its manifests.
 */
#include "store/presence.h"
#include "table/iceberg/history.h"
#include "table/iceberg/manifest_list.h"
#include "table/iceberg/manifest_reader.h"

enum { LISTS_AT_A_TIME = 32 };

typedef struct {
    lp_ice_manifest manifest; /* without its summaries */
    lp_status status;
    int64_t missing_files;
} verdict;

typedef struct {
    lp_version_record *record;
    lp_status status;
    lp_ice_manifests manifests;
    lp_arena arena;
} manifest_list;

typedef struct {
    lp_ice_table *table;
    lp_presence presence;
    lp_map verdicts; /* by location; those from `first_open` on are yet to be reached */
    size_t first_open;
    lp_arena arena;
    manifest_list lists[LISTS_AT_A_TIME];
} survey;

/* Keeps what speaks against one file as a finding. Other failures end the survey. */
static lp_status keep_finding(lp_status status, lp_status *finding)
{
    *finding = status;
    return status == LP_NOT_FOUND || status == LP_CORRUPT || status == LP_REFUSED ? LP_OK : status;
}

static lp_status read_list(void *argument, size_t index, lp_error *err)
{
    survey *self = argument;
    manifest_list *list = &self->lists[index];
    const lp_ice_table *table = self->table;
    const lp_ice_snapshot *snapshot = lp_ice_find_snapshot(&table->metadata, list->record->version);
    LP_TRY(lp_check_cancelled(table->base.context, err));
    lp_arena_reset(&list->arena);
    list->manifests = (lp_ice_manifests){0};
    return keep_finding(
        lp_ice_manifest_list_read(table->base.store, snapshot, &list->arena, &list->manifests, err),
        &list->status);
}

typedef struct {
    lp_arena arena;
    lp_texts locations;
} live_files;

static lp_status collect_live(void *argument, const lp_ice_entry *entry, lp_error *err)
{
    live_files *files = argument;
    if (entry->status != LP_ICE_DELETED) {
        const char *location = lp_arena_copy(&files->arena, entry->location);
        LP_TRY_ALLOC(location && LP_PUSH(&files->arena, &files->locations, location), err);
    }
    return LP_OK;
}

static lp_status count_missing(survey *self, verdict *open, live_files *files, lp_error *err)
{
    const lp_ice_table *table = self->table;
    const lp_ice_spec *spec = lp_ice_find_spec(&table->metadata, open->manifest.spec_id);
    if (!spec) {
        return lp_fail(err, LP_CORRUPT, "the table lacks the manifest's partition spec");
    }
    LP_TRY(lp_check_cancelled(table->base.context, err));
    LP_TRY(lp_ice_manifest_read(table->base.store, &open->manifest, &spec->spec, collect_live,
                                files, NULL, err));
    const size_t count = files->locations.count;
    bool *exists = LP_NEW(&files->arena, bool, count);
    LP_TRY_ALLOC(exists, err);
    LP_TRY(lp_presence_check(&self->presence, files->locations.items, count, exists, err));
    for (size_t i = 0; i < count; i++) {
        open->missing_files += !exists[i];
    }
    return LP_OK;
}

static lp_status judge_manifest(void *argument, size_t index, lp_error *err)
{
    survey *self = argument;
    verdict *open = self->verdicts.entries[self->first_open + index].value;
    live_files files = {0};
    const lp_status status = count_missing(self, open, &files, err);
    lp_arena_release(&files.arena);
    return keep_finding(status, &open->status);
}

static lp_status open_verdicts(survey *self, const manifest_list *list, int64_t *longest,
                               lp_error *err)
{
    for (size_t i = 0; list->status == LP_OK && i < list->manifests.count; i++) {
        const lp_ice_manifest *manifest = &list->manifests.items[i];
        if (lp_map_get(&self->verdicts, manifest->location)) {
            continue;
        }
        verdict *open = LP_NEW(&self->arena, verdict, 1);
        const char *location = lp_arena_text(&self->arena, manifest->location);
        LP_TRY_ALLOC(open && location, err);
        open->manifest = *manifest;
        open->manifest.location = location;
        open->manifest.summaries = (lp_cursor){0};
        lp_map_entry *entry = lp_map_insert(&self->verdicts, lp_cursor_of_text(location));
        LP_TRY_ALLOC(entry, err);
        entry->value = open;
        *longest = LP_MAX(*longest, manifest->length);
    }
    return LP_OK;
}

static lp_status judge_snapshot(const survey *self, const manifest_list *list, lp_arena *arena,
                                lp_error *err)
{
    const char **obstacle = &list->record->obstacle;
    if (list->status != LP_OK) {
        *obstacle = list->status == LP_NOT_FOUND ? "its manifest list is gone"
                                                 : "its manifest list cannot be read";
        return LP_OK;
    }
    int64_t missing_files = 0;
    for (size_t i = 0; i < list->manifests.count; i++) {
        const verdict *found = lp_map_get(&self->verdicts, list->manifests.items[i].location);
        if (found->status != LP_OK) {
            *obstacle = found->status == LP_NOT_FOUND ? "one of its manifests is gone"
                                                      : "one of its manifests cannot be read";
            return LP_OK;
        }
        missing_files += found->missing_files;
    }
    if (missing_files > 0) {
        LP_TRY_ALLOC(*obstacle = lp_history_missing_files(missing_files, arena), err);
    }
    return LP_OK;
}

static lp_status judge_window(survey *self, lp_version_record *records, size_t count,
                              lp_arena *arena, lp_error *err)
{
    const lp_table *base = &self->table->base;
    lp_pool *pool = lp_store_pool(base->store, base->location, base->context);
    for (size_t i = 0; i < count; i++) {
        self->lists[i].record = &records[i];
    }
    LP_TRY(lp_parallel_for(pool, count, read_list, self, err));
    int64_t longest = 0;
    self->first_open = self->verdicts.count;
    for (size_t i = 0; i < count; i++) {
        LP_TRY(open_verdicts(self, &self->lists[i], &longest, err));
    }
    lp_batch batch;
    lp_batch_start(&batch, pool, self->verdicts.count - self->first_open,
                   lp_ice_manifests_in_flight(longest), judge_manifest, self);
    LP_TRY(lp_batch_wait(&batch, err));
    for (size_t i = 0; i < count; i++) {
        LP_TRY(judge_snapshot(self, &self->lists[i], arena, err));
    }
    return LP_OK;
}

lp_status lp_ice_find_obstacles(lp_ice_table *table, lp_history *history, lp_arena *arena,
                                lp_error *err)
{
    const lp_table *base = &table->base;
    const size_t count = history->versions.count;
    survey self = {.table = table};
    lp_status status =
        lp_presence_open(&self.presence, base->context, base->store, base->location, err);
    for (size_t first = 0; status == LP_OK && first < count; first += LISTS_AT_A_TIME) {
        status = judge_window(&self, &history->versions.items[first],
                              LP_MIN(count - first, LISTS_AT_A_TIME), arena, err);
    }
    for (size_t i = 0; i < LISTS_AT_A_TIME; i++) {
        lp_arena_release(&self.lists[i].arena);
    }
    lp_presence_close(&self.presence);
    lp_map_release(&self.verdicts);
    lp_arena_release(&self.arena);
    return status;
}
