/*
 * past.c: a folder's earlier versions, as its journal tells them.
 */
#include "model/predicate.h"
#include "store/location.h"
#include "table/folder/folder.h"

/* ---- Opening one ---- */

static lp_status step_back(lp_route *route, const lp_workplace *place, int64_t version,
                           lp_error *err)
{
    lp_arena scratch = {0};
    lp_journal_entry entry;
    lp_status status = lp_journal_read_version(place, version, &scratch, &entry, err);
    if (status == LP_OK) {
        status = lp_route_step_back(route, place, &entry, err);
    }
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_folder_go_back(lp_table *newest, int64_t version, lp_error *err)
{
    lp_claim *claim;
    LP_TRY(lp_folder_need_claim(newest, &claim, err));
    if (version < 0 || version > claim->version) {
        return lp_fail(err, LP_NOT_FOUND, "%s has no version %" PRId64 "; its newest is %" PRId64,
                       newest->location, version, claim->version);
    }
    for (; newest->version > version; newest->version--) {
        LP_TRY(step_back(&lp_folder_of(newest)->upkeep.route, &claim->place, newest->version, err));
    }
    return LP_OK;
}

bool lp_folder_has_left(lp_table *table, const char *location)
{
    const lp_map *leaving = &lp_folder_of(table)->upkeep.route.leaving;
    const char *path = leaving->count > 0 ? lp_location_below(table->location, location) : NULL;
    return path && lp_map_get(leaving, path);
}

/* NULL if its folder holds no data any more. */
static const lp_partition *partition_of(lp_table *table, const lp_routed_file *routed)
{
    const size_t length = (size_t)(routed->file.name - routed->path);
    const lp_map_entry *entry = lp_map_find(&lp_folder_of(table)->directories,
                                            lp_cursor_of(routed->path, length - (length > 0)));
    return entry ? entry->value : NULL;
}

lp_status lp_folder_scan_returning(lp_table *table, const lp_scan_options *options,
                                   lp_file_visitor visit, void *argument, lp_error *err)
{
    const lp_map *returning = &lp_folder_of(table)->upkeep.route.returning;
    for (size_t i = 0; i < returning->count; i++) {
        const lp_routed_file *routed = returning->entries[i].value;
        if (!routed || routed->file.rows == LP_UNKNOWN) {
            continue;
        }
        const lp_data_file file = {.location = routed->file.source,
                                   .size = routed->file.size,
                                   .rows = routed->file.rows,
                                   .partition = partition_of(table, routed),
                                   .arrival = routed->file.modified_ms,
                                   .first_row_id = LP_UNKNOWN,
                                   .row_version = LP_UNKNOWN};
        if (!file.partition) {
            return lp_fail(err, LP_REFUSED, "the partition that held %s has since been removed",
                           routed->path);
        }
        if (lp_filter_may_match_partition(options->filter, file.partition)) {
            LP_TRY(visit(argument, &file, err));
        }
    }
    return LP_OK;
}

/* ---- Restoring one ---- */

lp_status lp_folder_check_restore(lp_table *table, lp_table *target, lp_arena *arena,
                                  lp_restore_outlook *out, lp_error *err)
{
    const lp_upkeep *upkeep = &lp_folder_of(target)->upkeep;
    *out = (lp_restore_outlook){.changes_table = lp_route_changes_data(&upkeep->route)};
    lp_folder_contents live = {0};
    const char *obstacle = NULL;
    lp_status status = lp_folder_contents_load(&live, table->store, table->location, true, err);
    if (status == LP_OK) {
        status = lp_route_find_obstacle(&upkeep->route, &upkeep->claim->place, &live, NULL, arena,
                                        &obstacle, err);
    }
    lp_folder_contents_release(&live);
    LP_TRY(status);
    if (obstacle) {
        return lp_fail(err, LP_REFUSED, "version %" PRId64 " cannot be restored: %s",
                       target->version, obstacle);
    }
    if (out->changes_table) {
        LP_TRY_ALLOC(LP_PUSH(arena, &out->notes,
                             "only compactions are undone: files that writers added stay"),
                     err);
    }
    return LP_OK;
}

/* ---- Listing them ---- */

typedef struct {
    const lp_workplace *place;
    bool finds_obstacles;
    lp_arena *arena; /* the result's */
    lp_arena scratch;

    lp_folder_contents live;
    lp_folder_contents kept;
    lp_route route;
    const char *obstacle; /* of the version before the last one read, and so of all older ones */
} chronicler;

static void add_up(const lp_swapped_files *files, int64_t *count, int64_t *rows)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].rows != LP_UNKNOWN) {
            ++*count;
            *rows = (int64_t)((uint64_t)*rows + (uint64_t)files->items[i].rows);
        }
    }
}

static lp_status describe_version(chronicler *self, int64_t version, lp_version_record *out,
                                  lp_error *err)
{
    lp_journal_entry entry;
    lp_arena_reset(&self->scratch);
    LP_TRY(lp_journal_read_version(self->place, version, &self->scratch, &entry, err));
    *out = (lp_version_record){
        .version = version,
        .parent = version - 1,
        .time_ms = entry.time_ms,
        .kind = LP_VERSION_MAINTENANCE,
        .operation = lp_arena_text(self->arena, entry.operation),
        .engine = entry.engine ? lp_arena_text(self->arena, entry.engine) : NULL,
        .files_vacuumed = LP_UNKNOWN,
        .parameters = lp_json_clone(self->arena, entry.parameters),
        .obstacle = self->obstacle,
    };
    LP_TRY_ALLOC(out->operation && out->parameters, err);
    for (size_t i = 0; i < entry.swaps.count; i++) {
        add_up(&entry.swaps.items[i].entering, &out->files_added, &out->rows_added);
        add_up(&entry.swaps.items[i].leaving, &out->files_removed, &out->rows_removed);
    }
    if (!self->finds_obstacles || self->obstacle) {
        return LP_OK;
    }
    LP_TRY(lp_route_step_back(&self->route, self->place, &entry, err));
    return lp_route_find_obstacle(&self->route, self->place, &self->live, &self->kept, self->arena,
                                  &self->obstacle, err);
}

static lp_status chronicle(chronicler *self, const lp_table *table, int64_t oldest, lp_history *out,
                           lp_error *err)
{
    const size_t count = (size_t)(out->version_count - oldest);
    out->versions.count = out->versions.capacity = out->moves.count = out->moves.capacity = count;
    LP_TRY_ALLOC(out->versions.items = LP_NEW(self->arena, lp_version_record, count), err);
    LP_TRY_ALLOC(out->moves.items = LP_NEW(self->arena, lp_head_move, count), err);
    if (self->finds_obstacles && count > 1) {
        LP_TRY(lp_folder_contents_load(&self->live, table->store, table->location, true, err));
        LP_TRY(
            lp_folder_contents_load(&self->kept, table->store, self->place->replaced, true, err));
    }
    for (size_t i = count; i-- > 0;) {
        const int64_t version = oldest + (int64_t)i;
        lp_version_record *record = &out->versions.items[i];
        if (version > 0) {
            LP_TRY(describe_version(self, version, record, err));
        } else {
            *record = lp_version_record_of(0);
            record->kind = LP_VERSION_DATA;
            record->operation = "original";
            record->obstacle = self->obstacle;
        }
        out->moves.items[i] = (lp_head_move){.time_ms = record->time_ms, .version = version};
    }
    return LP_OK;
}

lp_status lp_folder_history(lp_table *table, const lp_history_options *options, lp_arena *arena,
                            lp_history *out, lp_error *err)
{
    lp_claim *claim;
    LP_TRY(lp_folder_need_claim(table, &claim, err));
    *out = (lp_history){.version_count = claim->version + 1};
    int64_t oldest = options->since ? LP_MIN(LP_MAX(*options->since, 0), claim->version) : 0;
    if (options->limit > 0 && options->limit < (size_t)out->version_count) {
        oldest = LP_MAX(oldest, out->version_count - (int64_t)options->limit);
    }
    chronicler self = {&claim->place, options->find_obstacles, .arena = arena};
    const lp_status status = chronicle(&self, table, oldest, out, err);
    lp_route_release(&self.route);
    lp_folder_contents_release(&self.live);
    lp_folder_contents_release(&self.kept);
    lp_arena_release(&self.scratch);
    return status;
}
