/*
 * history.c: the log, in the terms of table/history.h.
 *
 * One pass replays the commits in order. Where one is lost, the table's state is unknown until the
 * next checkpoint: the commits between are still described, but cannot be restored.
 */
#include "table/delta/history.h"

#include "table/delta/ledger.h"

enum { COMMITS_AT_A_TIME = 64, MOST_CLOCK_SKEW_MS = 3600 * 1000 };

typedef struct {
    lp_delta_table *table;
    lp_arena *arena;
    lp_history *history;
    int64_t first_stamped; /* from this version on, commits carry their own time */

    lp_presence presence;
    lp_delta_ledger ledger;
    bool knows_state;               /* of the version replayed last, as do the next two */
    lp_delta_definition definition; /* in `arena` */
    const char *refusal;            /* why that definition cannot be restored, or NULL */

    lp_delta_entry commits[COMMITS_AT_A_TIME];
    bool is_read[COMMITS_AT_A_TIME];
} replay;

static bool is_lost(lp_status status)
{
    return status == LP_NOT_FOUND || status == LP_CORRUPT;
}

static lp_status add_version(replay *self, int64_t version, int64_t time_ms, lp_error *err)
{
    lp_version_record record = lp_version_record_of(version);
    record.parent = version - 1;
    record.time_ms = time_ms;
    LP_TRY_ALLOC(LP_PUSH(self->arena, &self->history->versions, record), err);
    return LP_OK;
}

/* Each version with a commit or a checkpoint. As in Spark, file times are made to ascend. */
static lp_status list_versions(replay *self, lp_error *err)
{
    const lp_delta_log *log = &self->table->snapshot.log;
    size_t commit = 0;
    size_t checkpoint = 0;
    int64_t time_ms = -1;
    for (;;) {
        const int64_t committed =
            commit < log->commits.count ? log->commits.items[commit].version : INT64_MAX;
        const int64_t saved = checkpoint < log->checkpoints.count
                                  ? log->checkpoints.items[checkpoint].version
                                  : INT64_MAX;
        const int64_t version = LP_MIN(committed, saved);
        if (version > self->table->base.version) {
            return LP_OK;
        }
        if (version == committed) {
            time_ms = LP_MAX(log->commits.items[commit].modified_ms, time_ms + 1);
            commit++;
        }
        while (checkpoint < log->checkpoints.count &&
               log->checkpoints.items[checkpoint].version == version) {
            checkpoint++;
        }
        LP_TRY(add_version(self, version, version == committed ? time_ms : LP_UNKNOWN, err));
    }
}

static void keep_wanted(lp_history *history, const lp_history_options *options)
{
    const size_t count = history->versions.count;
    size_t first = options->limit > 0 && options->limit < count ? count - options->limit : 0;
    while (options->since && first < count &&
           history->versions.items[first].version < *options->since) {
        first++;
    }
    history->version_count = (int64_t)count;
    if (first > 0) {
        history->versions.items += first;
        history->versions.capacity = history->versions.count = count - first;
    }
}

/* NULL leaves that half as it is. */
static lp_status redefine(replay *self, const lp_json *protocol, const lp_json *metadata,
                          lp_error *err)
{
    lp_delta_definition *definition = &self->definition;
    if (!self->ledger.presence || (!protocol && !metadata)) {
        return LP_OK;
    }
    LP_TRY_ALLOC(!protocol || (definition->protocol = lp_json_clone(self->arena, protocol)), err);
    LP_TRY_ALLOC(!metadata || (definition->metadata = lp_json_clone(self->arena, metadata)), err);
    lp_arena scratch = {0};
    lp_delta_definition restored;
    const lp_status status =
        lp_delta_definition_restore(self->table, *definition, &scratch, &restored, err);
    lp_arena_release(&scratch);
    self->refusal = NULL;
    if (status != LP_OK && status != LP_NO_MEMORY) {
        LP_TRY_ALLOC(self->refusal = lp_arena_text(self->arena, err->message), err);
        return LP_OK;
    }
    return status;
}

static lp_status adopt_snapshot(replay *self, const lp_delta_snapshot *snapshot, lp_error *err)
{
    LP_TRY(lp_delta_ledger_seed(&self->ledger, snapshot, err));
    self->knows_state = true;
    return redefine(self, snapshot->protocol, snapshot->metadata, err);
}

/* Takes the state from a checkpoint and the commits after it, if they are there. */
static lp_status try_loading(replay *self, int64_t version, lp_error *err)
{
    const lp_table *base = &self->table->base;
    lp_delta_snapshot snapshot;
    lp_status status =
        lp_delta_snapshot_load(base->context, base->store, base->location, version, &snapshot, err);
    if (status == LP_OK) {
        status = adopt_snapshot(self, &snapshot, err);
    } else if (is_lost(status)) {
        status = LP_OK;
    }
    lp_delta_snapshot_release(&snapshot);
    return status;
}

static bool has_checkpoint(const lp_delta_log *log, int64_t version)
{
    for (size_t i = 0; i < log->checkpoints.count; i++) {
        if (log->checkpoints.items[i].version == version) {
            return true;
        }
    }
    return false;
}

static lp_version_kind kind_of(const lp_delta_entry *commit, const char *operation)
{
    for (const lp_delta_file *file = commit->files; file; file = file->next) {
        if (file->changes_data) {
            return LP_VERSION_DATA;
        }
    }
    if (commit->files) {
        return LP_VERSION_MAINTENANCE;
    }
    return operation && lp_starts_with(operation, "VACUUM") ? LP_VERSION_VACUUM
                                                            : LP_VERSION_METADATA;
}

/* Spark writes metrics as text, and delta-rs as numbers. */
static int64_t metric(const lp_json *metrics, const char *name)
{
    const lp_json *value = lp_json_get(metrics, name);
    lp_json digits = value ? *value : (lp_json){0};
    digits.kind = digits.kind == LP_JSON_STRING ? LP_JSON_NUMBER : digits.kind;
    int64_t count;
    return lp_json_as_integer(&digits, &count) && count >= 0 ? count : LP_UNKNOWN;
}

static lp_status set_time(replay *self, const lp_delta_entry *commit, lp_version_record *record,
                          lp_error *err)
{
    if (record->version >= self->first_stamped && commit->in_commit_ms != LP_UNKNOWN) {
        record->time_ms = commit->in_commit_ms;
        return LP_OK;
    }
    const int64_t claimed_ms = lp_json_integer_or(commit->info, "timestamp", LP_UNKNOWN);
    if (!self->history->time_doubt && claimed_ms >= 0 &&
        record->time_ms - claimed_ms > MOST_CLOCK_SKEW_MS) {
        self->history->time_doubt = lp_arena_format(
            self->arena,
            "a version's time is that of its log file, and that of version %" PRId64
            " is much later than its writer recorded: the table may have been copied",
            record->version);
        LP_TRY_ALLOC(self->history->time_doubt, err);
    }
    return LP_OK;
}

static lp_status describe(replay *self, const lp_delta_entry *commit, lp_version_record *record,
                          lp_error *err)
{
    const lp_json *info = NULL;
    LP_TRY_ALLOC(!commit->info || (info = lp_json_clone(self->arena, commit->info)), err);
    record->record = info;
    record->operation = lp_json_text_or(info, "operation", NULL);
    record->engine =
        lp_json_text_or(info, "engineInfo", lp_json_text_or(info, "clientVersion", NULL));
    record->parameters = lp_json_get(info, "operationParameters");
    record->summary = lp_json_get(info, "operationMetrics");
    record->kind = kind_of(commit, record->operation);
    if (record->kind == LP_VERSION_VACUUM) {
        record->files_vacuumed = metric(record->summary, "numDeletedFiles");
    }
    LP_TRY(set_time(self, commit, record, err));
    return lp_delta_ledger_apply(&self->ledger, commit, record, err);
}

static lp_status set_obstacle(const replay *self, lp_version_record *record, lp_error *err)
{
    if (!self->knows_state) {
        record->obstacle = "the log no longer holds all that leads to it";
    } else if (self->ledger.missing_files > 0) {
        record->obstacle = lp_history_missing_files(self->ledger.missing_files, self->arena);
        LP_TRY_ALLOC(record->obstacle, err);
    } else {
        record->obstacle = self->refusal;
    }
    return LP_OK;
}

/* `commit` is NULL if it is lost. */
static lp_status step(replay *self, const lp_delta_entry *commit, lp_version_record *record,
                      lp_error *err)
{
    const bool follows =
        record == self->history->versions.items || record[-1].version == record->parent;
    if (!commit || !follows) {
        self->knows_state = false;
        lp_delta_ledger_clear(&self->ledger);
    }
    if (commit) {
        LP_TRY(describe(self, commit, record, err));
    }
    if (commit && self->knows_state) {
        LP_TRY(redefine(self, commit->protocol, commit->metadata, err));
    } else if (has_checkpoint(&self->table->snapshot.log, record->version)) {
        LP_TRY(try_loading(self, record->version, err));
    }
    return self->ledger.presence ? set_obstacle(self, record, err) : LP_OK;
}

static lp_status read_commit(void *argument, size_t index, lp_error *err)
{
    replay *self = argument;
    const lp_table *base = &self->table->base;
    lp_delta_entry *commit = &self->commits[index];
    LP_TRY(lp_check_cancelled(base->context, err));
    const lp_status status =
        commit->file.location ? lp_delta_entry_read(base->store, commit, err) : LP_NOT_FOUND;
    self->is_read[index] = status == LP_OK;
    return is_lost(status) ? LP_OK : status;
}

static lp_status replay_window(replay *self, lp_version_record *records, size_t count,
                               lp_error *err)
{
    const lp_table *base = &self->table->base;
    for (size_t i = 0; i < count; i++) {
        const lp_delta_log_file *file =
            lp_delta_log_commit(&self->table->snapshot.log, records[i].version);
        self->commits[i] = file ? (lp_delta_entry){.file = *file} : (lp_delta_entry){0};
    }
    lp_pool *pool = lp_store_pool(base->store, base->location, base->context);
    lp_status status = lp_parallel_for(pool, count, read_commit, self, err);
    for (size_t i = 0; status == LP_OK && i < count; i++) {
        status = step(self, self->is_read[i] ? &self->commits[i] : NULL, &records[i], err);
    }
    lp_delta_entries_release(self->commits, count);
    return status;
}

static lp_status replay_versions(replay *self, lp_error *err)
{
    lp_version_record *records = self->history->versions.items;
    const size_t count = self->history->versions.count;
    if (count > 0 && records->version > 0) {
        LP_TRY(try_loading(self, records->parent, err));
    } else {
        self->knows_state = true;
    }
    for (size_t first = 0; first < count; first += COMMITS_AT_A_TIME) {
        LP_TRY(replay_window(self, &records[first], LP_MIN(count - first, COMMITS_AT_A_TIME), err));
    }
    return LP_OK;
}

/* To restore a version is to remove the files that have arrived since. */
static void mark_append_only(replay *self)
{
    const int64_t newest_arrival = lp_delta_ledger_newest_arrival(&self->ledger);
    for (size_t i = 0; i < self->history->versions.count; i++) {
        lp_version_record *record = &self->history->versions.items[i];
        if (!record->obstacle && record->version < newest_arrival) {
            record->obstacle = self->table->base.append_only;
        }
    }
}

static lp_status add_moves(lp_history *history, lp_arena *arena, lp_error *err)
{
    int64_t previous = LP_VERSION_NONE;
    for (size_t i = 0; i < history->versions.count; i++) {
        const lp_version_record *record = &history->versions.items[i];
        if (record->time_ms != LP_UNKNOWN) {
            const lp_head_move move = {record->time_ms, record->version,
                                       .follows_gap = record->parent != previous};
            LP_TRY_ALLOC(LP_PUSH(arena, &history->moves, move), err);
            previous = record->version;
        }
    }
    return LP_OK;
}

static lp_status read_history(replay *self, const lp_history_options *options, lp_error *err)
{
    const lp_table *base = &self->table->base;
    if (self->table->settings.in_commit_timestamps) {
        self->first_stamped = 0;
        LP_TRY(lp_properties_integer(&base->properties, "delta.inCommitTimestampEnablementVersion",
                                     &self->first_stamped, err));
    }
    LP_TRY(list_versions(self, err));
    keep_wanted(self->history, options);
    if (options->find_obstacles) {
        self->ledger.presence = &self->presence;
        LP_TRY(lp_presence_open(&self->presence, base->context, base->store, base->location, err));
    }
    LP_TRY(replay_versions(self, err));
    if (options->find_obstacles && base->append_only) {
        mark_append_only(self);
    }
    return add_moves(self->history, self->arena, err);
}

lp_status lp_delta_history(lp_table *base, const lp_history_options *options, lp_arena *arena,
                           lp_history *out, lp_error *err)
{
    *out = (lp_history){0};
    replay self = {.table = (lp_delta_table *)base,
                   .arena = arena,
                   .history = out,
                   .first_stamped = INT64_MAX,
                   .ledger = {.root = base->location}};
    const lp_status status = read_history(&self, options, err);
    lp_delta_ledger_clear(&self.ledger);
    lp_presence_close(&self.presence);
    return status;
}
