/*
 * history: a table's versions, with the rollbacks and vacuums that made none, newest first.
 */
#include "ops/call.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "ops/versions.h"
#include "state/audit.h"

enum { TABLE, LIMIT, WORK_DIR };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [LIMIT] = {"limit", LP_PARAMETER_INTEGER, "N", "Show only the newest N entries",
               .default_rule = "all", .minimum = 1, .remote = true},
    [WORK_DIR] = LP_WORK_DIR_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"version", LP_COLUMN_INTEGER, "The current version"},
    {"version_count", LP_COLUMN_INTEGER, "The versions that the table records, shown or not"},
    {"history", LP_COLUMN_LIST, "Versions, rollbacks and vacuums, newest first"},
    {"refs", LP_COLUMN_LIST, "Branches and tags"},
    {0},
};

/* Three lists, oldest first, each of which is used up from its end. */
typedef struct {
    lp_call *call;
    lp_history history;
    lp_audit_vacuums vacuums;
    lp_version_list ancestry; /* of the current version, newest first */
    size_t ancestors_passed;
} timeline;

static lp_json *copy_or_null(lp_arena *arena, const lp_json *value)
{
    return value ? lp_json_clone(arena, value) : lp_json_null(arena);
}

/* Every entry has every key, so that scripts need not ask which kind it is. */
static lp_json *new_entry(const lp_version_record *record, lp_arena *arena)
{
    static const char *const later[] = {"current",          "ancestor",         "restorable",
                                        "obstacle",         "restored_version", "bytes_deleted",
                                        "versions_expired", "outcome"};
    lp_json *entry = lp_version_json(record, arena);
    for (size_t i = 0; i < LP_COUNT(later); i++) {
        lp_json_set(arena, entry, later[i], lp_json_null(arena));
    }
    lp_result_set_known(arena, entry, "files_deleted", record->files_vacuumed);
    lp_json_set(arena, entry, "parameters", copy_or_null(arena, record->parameters));
    lp_json_set(arena, entry, "summary", copy_or_null(arena, record->summary));
    return entry;
}

static lp_json *take_version(timeline *self)
{
    lp_arena *arena = self->call->arena;
    const lp_version_record *record = &self->history.versions.items[--self->history.versions.count];
    const bool is_ancestor = self->ancestors_passed < self->ancestry.count &&
                             self->ancestry.items[self->ancestors_passed] == record;
    self->ancestors_passed += is_ancestor;
    lp_json *entry = new_entry(record, arena);
    lp_json_set_boolean(arena, entry, "current", record->version == self->call->table->version);
    lp_json_set_boolean(arena, entry, "ancestor", is_ancestor);
    lp_json_set_boolean(arena, entry, "restorable", !record->obstacle);
    lp_json_set_text(arena, entry, "obstacle", record->obstacle);
    return entry;
}

static lp_json *take_rollback(timeline *self)
{
    lp_arena *arena = self->call->arena;
    const lp_head_move *move = &self->history.moves.items[--self->history.moves.count];
    lp_version_record record = lp_version_record_of(LP_VERSION_NONE);
    record.time_ms = move->time_ms;
    record.operation = "rollback";
    lp_json *entry = new_entry(&record, arena);
    lp_json_set_text(arena, entry, "kind", "rollback");
    lp_json_set_integer(arena, entry, "restored_version", move->version);
    return entry;
}

static lp_json *take_vacuum(timeline *self)
{
    lp_arena *arena = self->call->arena;
    const lp_audit_vacuum *run = &self->vacuums.items[--self->vacuums.count];
    lp_version_record record = lp_version_record_of(LP_VERSION_NONE);
    record.time_ms = run->started_ms;
    record.kind = LP_VERSION_VACUUM;
    record.operation = "vacuum";
    record.engine = run->engine;
    record.files_vacuumed = run->files_deleted;
    lp_json *entry = new_entry(&record, arena);
    lp_result_set_known(arena, entry, "bytes_deleted", run->bytes_deleted);
    lp_result_set_known(arena, entry, "versions_expired", run->versions_expired);
    lp_json_set_text(arena, entry, "outcome", run->outcome ? run->outcome : "unfinished");
    return entry;
}

/* These two pass over what the versions show already. NULL if none is left. */
static const lp_head_move *next_rollback(lp_history *history)
{
    while (history->moves.count > 0 &&
           !history->moves.items[history->moves.count - 1].is_rollback) {
        history->moves.count--;
    }
    return history->moves.count > 0 ? &history->moves.items[history->moves.count - 1] : NULL;
}

static const lp_audit_vacuum *next_vacuum(lp_audit_vacuums *vacuums)
{
    while (vacuums->count > 0 && vacuums->items[vacuums->count - 1].in_table_history) {
        vacuums->count--;
    }
    return vacuums->count > 0 ? &vacuums->items[vacuums->count - 1] : NULL;
}

static void list_entries(timeline *self, size_t limit)
{
    lp_arena *arena = self->call->arena;
    lp_json *entries = lp_json_set(arena, self->call->result, "history", lp_json_array(arena));
    for (size_t taken = 0; limit == 0 || taken < limit; taken++) {
        const size_t versions = self->history.versions.count;
        const lp_head_move *rollback = next_rollback(&self->history);
        const lp_audit_vacuum *vacuum = next_vacuum(&self->vacuums);
        const int64_t version_ms =
            versions > 0 ? self->history.versions.items[versions - 1].time_ms : INT64_MIN;
        const int64_t rollback_ms = rollback ? rollback->time_ms : INT64_MIN;
        if (vacuum && vacuum->started_ms >= LP_MAX(version_ms, rollback_ms)) {
            lp_json_push(arena, entries, take_vacuum(self));
        } else if (rollback && rollback_ms >= version_ms) {
            lp_json_push(arena, entries, take_rollback(self));
        } else if (versions > 0) {
            lp_json_push(arena, entries, take_version(self));
        } else {
            return;
        }
    }
}

static void list_refs(lp_call *call, const lp_history *history)
{
    lp_arena *arena = call->arena;
    lp_json *refs = lp_json_set(arena, call->result, "refs", lp_json_array(arena));
    for (size_t i = 0; i < history->refs.count; i++) {
        const lp_ref *ref = &history->refs.items[i];
        lp_json *item = lp_json_push(arena, refs, lp_json_object(arena));
        lp_json_set_text(arena, item, "name", ref->name);
        lp_json_set_text(arena, item, "type", ref->is_branch ? "branch" : "tag");
        lp_result_set_known(arena, item, "version", ref->version);
        lp_result_set_known(arena, item, "max_age_ms", ref->max_age_ms);
        lp_result_set_known(arena, item, "max_version_age_ms", ref->max_version_age_ms);
        lp_result_set_known(arena, item, "min_versions", ref->min_versions);
    }
}

/* The table's own history is worth showing without the audit log. */
static lp_status read_vacuums(timeline *self, lp_error *err)
{
    lp_call *call = self->call;
    const lp_status status =
        lp_audit_list(call->table->location, call->table->id, &call->scratch, &self->vacuums, err);
    if (status != LP_OK && status != LP_NO_MEMORY) {
        self->vacuums = (lp_audit_vacuums){0};
        lp_call_warn(call, "some vacuums may not be shown: %s", err->message);
        return LP_OK;
    }
    return status;
}

static lp_status history(lp_call *call, lp_error *err)
{
    lp_call_begin_phase(call, "reading the history", 0);
    LP_TRY(lp_call_open_table(call, err));
    LP_TRY(lp_call_claim_table(call, false, err));
    lp_table *table = call->table;
    timeline self = {.call = call};
    const lp_history_options options = {.limit = (size_t)call->arguments[LIMIT].number,
                                        .find_obstacles = true};
    LP_TRY(table->ops->history(table, &options, &call->scratch, &self.history, err));
    LP_TRY(lp_history_ancestry(&self.history, table->version, &call->scratch, &self.ancestry, err));
    LP_TRY(read_vacuums(&self, err));
    if (self.history.time_doubt) {
        lp_call_warn(call, "%s", self.history.time_doubt);
    }
    lp_result_set_known(call->arena, call->result, "version", table->version);
    lp_json_set_integer(call->arena, call->result, "version_count", self.history.version_count);
    list_entries(&self, options.limit);
    list_refs(call, &self.history);
    return LP_OK;
}

const lp_operation lp_history_operation = {
    .name = "history",
    .summary = "List a table's versions, rollbacks and vacuums",
    .description =
        "Lists each version, newest first, with its time, operation and engine, and the files and "
        "rows that it added and removed. It marks the versions that changed no data, and those "
        "that can still be restored because all their files are there.",
    .examples =
        (const lp_example[]){
            {"./orders --limit 10", "See whether last night's optimize and vacuum ran"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = history,
};
