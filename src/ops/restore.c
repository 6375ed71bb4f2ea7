/*
 * restore: making an earlier version the current one. No file is deleted, so a restore can be
 * undone by another, until a vacuum.
 */
#include "base/clock.h"
#include "base/iso8601.h"
#include "ops/confirm.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "ops/versions.h"
#include "store/presence.h"

enum { TABLE, VERSION, TIMESTAMP, WORK_DIR, DRY_RUN, YES };

/* A vacuum that has not ended after this long may have been killed, and must not block for ever. */
enum { VACUUM_PATIENCE_MS = 10 * 60 * 1000 };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [VERSION] = {"version", LP_PARAMETER_INTEGER, "VERSION",
                 "The version, or Iceberg snapshot id, to restore", .minimum = INT64_MIN + 1,
                 .remote = true},
    [TIMESTAMP] = {"timestamp", LP_PARAMETER_TIME, "TIME",
                   "Restore what readers saw at this time; UTC unless it has an offset",
                   .remote = true},
    [WORK_DIR] = LP_WORK_DIR_PARAMETER,
    [DRY_RUN] = LP_DRY_RUN_PARAMETER,
    [YES] = LP_YES_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether this is only a preview"},
    {"timestamp", LP_COLUMN_TEXT, "The time that was asked for"},
    {"assumed_utc", LP_COLUMN_BOOLEAN, "Whether that time named no zone"},
    {"version_before", LP_COLUMN_INTEGER, "The version at the start; restore it to undo this"},
    {"restored_version", LP_COLUMN_INTEGER, "The version whose rows the table gets"},
    {"restored_committed_at", LP_COLUMN_TEXT, "When that was committed"},
    {"needed", LP_COLUMN_BOOLEAN, "Whether the table differs from that version"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether the restore was committed"},
    {"version_after", LP_COLUMN_INTEGER, "The version at the end"},
    {"files_restored", LP_COLUMN_INTEGER, "Data files that come back"},
    {"bytes_restored", LP_COLUMN_INTEGER, "Their size"},
    {"files_removed", LP_COLUMN_INTEGER, "Data files that leave the table, but not storage"},
    {"bytes_removed", LP_COLUMN_INTEGER, "Their size"},
    {"files_after", LP_COLUMN_INTEGER, "Data files in the restored version"},
    {"bytes_after", LP_COLUMN_INTEGER, "Their size"},
    {"rows_before", LP_COLUMN_INTEGER, "Live rows at the start, if the metadata tells"},
    {"rows_after", LP_COLUMN_INTEGER, "Live rows in the restored version, likewise"},
    {"dropped", LP_COLUMN_LIST, "The commits whose changes to the data are undone, newest first"},
    {"regained", LP_COLUMN_LIST, "Those that a rollback had dropped, and that come back"},
    {"notes", LP_COLUMN_LIST, "What becomes of the schema and the settings"},
    {"files_checked", LP_COLUMN_INTEGER, "Data, delete and vector files that were looked for"},
    {"missing", LP_COLUMN_LIST, "Those that are gone, which prevent the restore"},
    {0},
};

typedef struct {
    lp_call *call;
    lp_table *target;
    lp_history history;
    lp_file_list files; /* of the target */

    /* The files that it needs, each once, and in the same order in both. */
    lp_texts locations;
    lp_map needed;  /* a location to its data file; NULL for deletes */
    lp_map current; /* the locations of the current version's data files */
} restoration;

static lp_status choose_version(restoration *self, int64_t *version, lp_error *err)
{
    lp_call *call = self->call;
    lp_table *table = call->table;
    const lp_argument *time = &call->arguments[TIMESTAMP];
    *version = call->arguments[VERSION].number;
    const lp_history_options options = {.since = time->given ? NULL : version};
    LP_TRY(table->ops->history(table, &options, &call->scratch, &self->history, err));
    if (!time->given) {
        return LP_OK;
    }
    const bool assumed_utc = !lp_iso_names_zone(lp_cursor_of_text(time->text));
    lp_result_set_time(call->arena, call->result, "timestamp", time->number);
    lp_json_set_boolean(call->arena, call->result, "assumed_utc", assumed_utc);
    if (self->history.time_doubt) {
        lp_call_warn(call, "%s", self->history.time_doubt);
    }
    LP_TRY_NOTE(lp_history_version_at(&self->history, time->number, version, err), err,
                "looking for %s%s", time->text, assumed_utc ? ", taken as UTC" : "");
    return LP_OK;
}

static lp_status open_target(restoration *self, lp_error *err)
{
    lp_call *call = self->call;
    const lp_table *table = call->table;
    int64_t version;
    lp_table *target;
    LP_TRY(choose_version(self, &version, err));
    LP_TRY(table->ops->reopen(call->table, version, &target, err));
    self->target = target;
    int64_t committed_ms = target->committed_ms;
    for (size_t i = 0; i < self->history.versions.count; i++) {
        const lp_version_record *record = &self->history.versions.items[i];
        committed_ms = record->version == version ? record->time_ms : committed_ms;
    }
    lp_result_set_known(call->arena, call->result, "restored_version", version);
    lp_result_set_time(call->arena, call->result, "restored_committed_at", committed_ms);
    return LP_OK;
}

static lp_status need(restoration *self, const char *location, const lp_data_file *file,
                      lp_error *err)
{
    const size_t before = self->needed.count;
    lp_map_entry *entry = lp_map_insert(&self->needed, lp_cursor_of_text(location));
    LP_TRY_ALLOC(entry, err);
    if (self->needed.count > before) {
        entry->value = (void *)file;
        LP_TRY_ALLOC(LP_PUSH(&self->call->scratch, &self->locations, location), err);
    }
    return LP_OK;
}

static lp_status list_needs(restoration *self, lp_error *err)
{
    const lp_file_list *files = &self->files;
    LP_TRY(lp_table_list_files(self->target, &self->call->scratch, &self->files, err));
    for (size_t i = 0; i < files->count; i++) {
        LP_TRY(need(self, files->items[i]->location, files->items[i], err));
    }
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        for (size_t k = 0; k < file->delete_count; k++) {
            if (file->deletes[k]->location) { /* an inline vector is in the metadata */
                LP_TRY(need(self, file->deletes[k]->location, NULL, err));
            }
        }
    }
    return LP_OK;
}

static lp_status report_missing(const restoration *self, const bool *exists, lp_error *err)
{
    lp_arena *arena = self->call->arena;
    lp_json *result = self->call->result;
    lp_json_set_integer(arena, result, "files_checked", (int64_t)self->locations.count);
    lp_json *missing = lp_json_set(arena, result, "missing", lp_json_array(arena));
    const char *first = NULL;
    for (size_t i = 0; i < self->locations.count; i++) {
        if (!exists[i]) {
            lp_json *item = lp_json_push(arena, missing, lp_json_object(arena));
            lp_json_set_text(arena, item, "location", self->locations.items[i]);
            lp_json_set_text(arena, item, "content",
                             self->needed.entries[i].value ? "data" : "deletes");
            first = first ? first : self->locations.items[i];
        }
    }
    if (!first) {
        return LP_OK;
    }
    const char *obstacle =
        lp_history_missing_files((int64_t)lp_json_count(missing), &self->call->scratch);
    LP_TRY_ALLOC(obstacle, err);
    return lp_fail(err, LP_REFUSED, "version %" PRId64 " cannot be restored: %s, such as %s",
                   self->target->version, obstacle, first);
}

static lp_status check_files(restoration *self, lp_error *err)
{
    const lp_table *table = self->target;
    bool *exists = LP_NEW(&self->call->scratch, bool, self->locations.count);
    LP_TRY_ALLOC(exists, err);
    lp_call_begin_phase(self->call, "looking for files", 0);
    lp_presence presence;
    lp_status status =
        lp_presence_open(&presence, table->context, table->store, table->location, err);
    if (status == LP_OK) {
        status =
            lp_presence_check(&presence, self->locations.items, self->locations.count, exists, err);
    }
    lp_presence_close(&presence);
    return status == LP_OK ? report_missing(self, exists, err) : status;
}

/* Reports the files that `other` lacks, or all if it is NULL. */
static void report_files(lp_call *call, const lp_file_list *files, const lp_map *other,
                         const char *count_key, const char *bytes_key)
{
    int64_t count = 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (!other || !lp_map_find(other, lp_cursor_of_text(files->items[i]->location))) {
            count++;
            bytes = lp_result_sum(bytes, files->items[i]->size);
        }
    }
    lp_json_set_integer(call->arena, call->result, count_key, count);
    lp_result_set_known(call->arena, call->result, bytes_key, bytes);
}

static void report_rows(lp_call *call, const lp_file_list *files, const char *key)
{
    lp_live_rows live = {0};
    for (size_t i = 0; i < files->count; i++) {
        lp_live_rows_add(&live, files->items[i]);
    }
    lp_result_set_known(call->arena, call->result, key, live.may_be_fewer ? LP_UNKNOWN : live.rows);
}

/* Damage to the current version is a reason to restore, and so must not prevent it. */
static lp_status report_difference(restoration *self, lp_error *err)
{
    lp_call *call = self->call;
    report_files(call, &self->files, NULL, "files_after", "bytes_after");
    report_rows(call, &self->files, "rows_after");
    lp_file_list now;
    const lp_status status = lp_table_list_files(call->table, &call->scratch, &now, err);
    if (status == LP_NOT_FOUND || status == LP_CORRUPT) {
        lp_call_warn(call, "the current version cannot be read: %s", err->message);
        return LP_OK;
    }
    LP_TRY(status);
    for (size_t i = 0; i < now.count; i++) {
        LP_TRY_ALLOC(lp_map_insert(&self->current, lp_cursor_of_text(now.items[i]->location)), err);
    }
    report_files(call, &self->files, &self->current, "files_restored", "bytes_restored");
    report_files(call, &now, &self->needed, "files_removed", "bytes_removed");
    report_rows(call, &now, "rows_before");
    return LP_OK;
}

/* A commit that does not say what it did may have changed data. */
static void report_commits(lp_call *call, const lp_version_list *versions, const char *key)
{
    lp_json *list = lp_json_set(call->arena, call->result, key, lp_json_array(call->arena));
    for (size_t i = 0; i < versions->count; i++) {
        const lp_version_record *record = versions->items[i];
        if (record->kind == LP_VERSION_DATA || record->kind == LP_VERSION_UNRECORDED) {
            lp_json_push(call->arena, list, lp_version_json(record, call->arena));
        }
    }
}

static lp_status report_route(const restoration *self, lp_error *err)
{
    lp_call *call = self->call;
    lp_history_route route;
    LP_TRY(lp_history_find_route(&self->history, call->table->version, self->target->version,
                                 &call->scratch, &route, err));
    report_commits(call, &route.left, "dropped");
    report_commits(call, &route.reached, "regained");
    if (!route.is_complete) {
        lp_call_warn(call, "the history between the two versions is no longer whole, so more "
                           "commits may be dropped than are named");
    }
    return LP_OK;
}

/* Only one that started after the target was committed can be deleting the target's files. */
static const lp_version_record *find_unfinished_vacuum(const restoration *self)
{
    for (size_t i = self->history.versions.count; i-- > 0;) {
        const lp_version_record *record = &self->history.versions.items[i];
        if (record->kind == LP_VERSION_VACUUM) {
            const bool is_start = strcmp(record->operation, "VACUUM START") == 0;
            return is_start && record->version > self->target->version ? record : NULL;
        }
    }
    return NULL;
}

/* A vacuum that starts later conflicts with the restore, or sees it. This one may do neither. */
static lp_status yield_to_vacuum(const restoration *self, lp_error *err)
{
    const lp_version_record *vacuum = find_unfinished_vacuum(self);
    if (!vacuum) {
        return LP_OK;
    }
    if (vacuum->time_ms > lp_clock_now_ms() - VACUUM_PATIENCE_MS) {
        return lp_fail(err, LP_CONFLICT,
                       "the vacuum that started at version %" PRId64 " has not ended, and may "
                       "delete the files that would come back; try again when it has, or ten "
                       "minutes after its start if it was killed",
                       vacuum->version);
    }
    lp_call_warn(self->call,
                 "the vacuum that started at version %" PRId64 " has not ended: if it is still "
                 "running, it may delete the files that come back",
                 vacuum->version);
    return LP_OK;
}

static lp_status preview(restoration *self, bool *is_needed, lp_error *err)
{
    lp_call *call = self->call;
    lp_arena *arena = call->arena;
    lp_restore_outlook outlook;
    LP_TRY(open_target(self, err));
    LP_TRY(
        call->table->ops->check_restore(call->table, self->target, &call->scratch, &outlook, err));
    LP_TRY(list_needs(self, err));
    LP_TRY(check_files(self, err));
    LP_TRY(outlook.changes_table ? yield_to_vacuum(self, err) : LP_OK);
    LP_TRY(report_difference(self, err));
    LP_TRY(report_route(self, err));
    lp_json *notes = lp_json_set(arena, call->result, "notes", lp_json_array(arena));
    for (size_t i = 0; i < outlook.notes.count; i++) {
        lp_json_push(arena, notes, lp_json_text(arena, outlook.notes.items[i]));
    }
    *is_needed = outlook.changes_table;
    lp_json_set_boolean(arena, call->result, "needed", *is_needed);
    return lp_json_check(call->result, err);
}

static lp_status commit(restoration *self, lp_error *err)
{
    lp_call *call = self->call;
    lp_change change = {.kind = LP_CHANGE_RESTORE, .restored = self->target};
    const char *version = lp_arena_format(&call->scratch, "%" PRId64, self->target->version);
    const char *time = lp_json_text_or(call->result, "timestamp", NULL);
    LP_TRY_ALLOC(
        version && lp_properties_set(&change.parameters, &call->scratch, "version", version) &&
            (!time || lp_properties_set(&change.parameters, &call->scratch, "timestamp", time)),
        err);
    LP_TRY(lp_check_cancelled(call->table->context, err));
    lp_call_begin_phase(call, "committing", 0);
    lp_commit_result committed;
    const lp_status status = call->table->ops->commit(call->table, &change, &committed, err);
    if (status == LP_OUTCOME_UNKNOWN) {
        lp_json_set(call->arena, call->result, "changed", lp_json_null(call->arena));
        lp_json_set(call->arena, call->result, "version_after", lp_json_null(call->arena));
    }
    LP_TRY(status);
    lp_json_set_boolean(call->arena, call->result, "changed", committed.changed);
    lp_result_set_known(call->arena, call->result, "version_after", committed.version);
    return LP_OK;
}

static lp_status run(restoration *self, lp_error *err)
{
    lp_call *call = self->call;
    const bool dry_run = call->arguments[DRY_RUN].number;
    lp_call_begin_phase(call, "reading the history", 0);
    LP_TRY(lp_call_open_newest(call, err));
    LP_TRY(lp_call_claim_table(call, !dry_run, err));
    lp_json_set_boolean(call->arena, call->result, "dry_run", dry_run);
    lp_json_set_boolean(call->arena, call->result, "changed", false);
    lp_result_set_known(call->arena, call->result, "version_before", call->table->version);
    lp_result_set_known(call->arena, call->result, "version_after", call->table->version);
    bool is_needed;
    LP_TRY(preview(self, &is_needed, err));
    if (is_needed) {
        lp_call_warn_of_window(call, true);
    }
    if (dry_run || !is_needed) {
        return LP_OK;
    }
    LP_TRY(lp_call_confirm(call, "Restore the table?", err));
    if (!call->arguments[YES].number) {
        /* While the question waited, a vacuum may have run that left no commit to conflict with. */
        LP_TRY(check_files(self, err));
    }
    return commit(self, err);
}

static lp_status restore(lp_call *call, lp_error *err)
{
    if (call->arguments[VERSION].given == call->arguments[TIMESTAMP].given) {
        return lp_fail(err, LP_USAGE, "give either --version or --timestamp");
    }
    LP_TRY(lp_call_check_confirmable(call, err));
    restoration self = {.call = call};
    const lp_status status = run(&self, err);
    lp_map_release(&self.needed);
    lp_map_release(&self.current);
    lp_table_close(self.target);
    return status;
}

const lp_operation lp_restore_operation = {
    .name = "restore",
    .aliases = (const char *const[]){"rollback", NULL},
    .summary = "Take a table back to an earlier version or time",
    .description =
        "Checks that every file of the version is still there, shows which commits would be "
        "dropped, and asks. It deletes nothing, so until a vacuum it can be undone by restoring "
        "the version that was current before. If another writer commits meanwhile, it stops.",
    .remote_description =
        "Takes a table back to a --version or a --timestamp, if all its files are still there. "
        "Later "
        "changes to its rows are dropped; --dry-run shows which. It deletes nothing, so until a "
        "vacuum it can be undone by restoring the version that was current before.",
    .examples =
        (const lp_example[]){
            {"./orders --version 41 --dry-run", "See what going back would drop"},
            {"./orders --timestamp '2026-10-01 09:00+02:00'", "Undo all that came after that time"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = restore,
};
