/*
 * commit: put the results of a plan into its table, in one commit.
 *
 * Invariants:
 *
 * 1. Nothing is committed unless the plan, every result and every new file check out.
 * 2. A group of tasks is committed only if each of its inputs is live now, with the deletes and the
 *    row ids that it was read with, and the table still wants its files written the same way. What
 *    happens after that look is for the table's own commit to judge, as in optimize.
 * 3. Once a group is committed its inputs are gone, so it cannot be committed twice.
 * 4. No file is deleted here: a result may be handed in again, or by two processes at once.
 * 5. Until they are committed, outputs are orphans. One that a vacuum may soon take is refused.
 * 6. No files are merged while a drain has a receipt open on the table, whenever that began.
 */
#include <math.h>

#include "base/clock.h"
#include "model/file_json.h"
#include "ops/cluster/delivery.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "ops/tally.h"
#include "table/receipt.h"

/* A day short of the least orphan age that vacuum takes without being forced. */
#define LONGEST_WAIT_MS (INT64_C(144) * 60 * 60 * 1000)

enum { PLAN, RESULTS, PARTIAL };

static const lp_parameter parameters[] = {
    [PLAN] = {"plan", LP_PARAMETER_TEXT, "PLAN", "The file that plan printed", .positional = true,
              .required = true},
    [RESULTS] = {"results", LP_PARAMETER_TEXT, "RESULTS",
                 "The lines that work printed; - is standard input", .positional = true,
                 .required = true},
    [PARTIAL] = {"partial", LP_PARAMETER_FLAG,
                 .help = "Commit the tasks that have results, and leave the others for later"},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"changed", LP_COLUMN_BOOLEAN, "Whether data or metadata was committed"},
    {"version_before", LP_COLUMN_INTEGER, "The version that the results were checked against"},
    {"version_after", LP_COLUMN_INTEGER, "The version afterwards"},
    {"files_removed", LP_COLUMN_INTEGER, "Data files replaced"},
    {"files_added", LP_COLUMN_INTEGER, "Data files that took their place"},
    {"bytes_removed", LP_COLUMN_INTEGER, "The size of those replaced"},
    {"bytes_added", LP_COLUMN_INTEGER, "The size of the new ones"},
    {"rows_written", LP_COLUMN_INTEGER, "Rows in the new files"},
    {"conflict_count", LP_COLUMN_INTEGER, "Tasks dropped for another writer's change"},
    {"kept_count", LP_COLUMN_INTEGER, "Files that a task could not rewrite, or not for gain"},
    {"kept", LP_COLUMN_LIST, "The first 1,000 of them, and why"},
    {"tasks", LP_COLUMN_LIST, "Each task, and what became of it"},
    {"seconds", LP_COLUMN_REAL, "The time taken"},
    {0},
};

typedef enum { PENDING, READY, KEPT, EARLIER, CONFLICT, COMMITTED, UNKNOWN, FATE_COUNT } fate;

typedef struct {
    fate fate;
    const char *conflict;
} outcome;

typedef struct {
    lp_call *call;
    lp_session session; /* the call's, with the plan's catalog if none was given */
    lp_delivery delivery;
    outcome *outcomes; /* one for each group */
    lp_map live;
    lp_arena scratch;
    const char *drift; /* how the table changed, if that concerns every task */
    bool changed;
    int64_t version;
} committer;

static lp_status open_table(committer *self, lp_error *err)
{
    lp_call *call = self->call;
    const lp_json *header = self->delivery.header;
    const char *name = lp_json_text_or(header, "table", NULL);
    const char *location = lp_json_text_or(header, "location", "");
    if (!self->session.catalog) {
        self->session.catalog = lp_json_text_or(header, "catalog", NULL);
    }
    if (name && !self->session.catalog) {
        return lp_fail(err, LP_USAGE,
                       "the plan leaves out its catalog's URI, which may hold a "
                       "secret: give the same --catalog again");
    }
    LP_TRY(lp_target_open(&self->session, name ? name : location, &call->own_target, err));
    call->target = &call->own_target;
    LP_TRY(lp_call_open_newest(call, err));
    LP_TRY(lp_call_anchor_table(call, err));

    lp_table *table = call->table;
    const char *id = lp_json_text_or(header, "table_id", "");
    if (strcmp(table->location, location) != 0 || strcmp(table->id ? table->id : "", id) != 0) {
        return lp_fail(err, LP_REFUSED, "the plan is for another table: %s at %s, not %s at %s", id,
                       location, table->id ? table->id : "the one", table->location);
    }
    self->version = table->version;
    lp_result_set_known(call->arena, call->result, "version_before", table->version);
    LP_TRY(table->ops->check_writable(table, err));
    return lp_table_check_commits(table, err);
}

static lp_status look_at_table(committer *self, lp_error *err)
{
    lp_call *call = self->call;
    const char *spec_hash;
    lp_file_list files;
    LP_TRY(lp_parcel_hash_spec(call->table, &call->scratch, &spec_hash, err));
    if (strcmp(spec_hash, lp_json_text_or(self->delivery.header, "spec_hash", "")) != 0) {
        self->drift = "the table's schema or settings changed after it was planned";
    }
    LP_TRY(lp_table_list_files(call->table, &call->scratch, &files, err));
    for (size_t i = 0; i < files.count; i++) {
        lp_map_entry *entry =
            lp_map_insert(&self->live, lp_cursor_of_text(files.items[i]->location));
        LP_TRY_ALLOC(entry, err);
        entry->value = (void *)files.items[i];
    }
    return LP_OK;
}

static bool has_spec(const lp_table *table, const lp_partition_spec *spec)
{
    bool found = false;
    for (size_t i = 0; i < table->specs.count; i++) {
        found |= table->specs.items[i] == spec;
    }
    return found;
}

static bool was_committed(const committer *self, const lp_task_group *group)
{
    bool has_output = false;
    for (size_t i = 0; i < group->attempted.count; i++) {
        has_output |= lp_map_get(&self->live, group->attempted.items[i]) != NULL;
    }
    return has_output || (group->attempted.count == 0 &&
                          !lp_map_get(&self->live, group->result.replaced.items[0]->location));
}

/* Puts the table's own entries in place of the plan's, as its commit needs them. */
static lp_status find_inputs(committer *self, lp_file_list *inputs, const char **conflict,
                             lp_error *err)
{
    for (size_t i = 0; !*conflict && i < inputs->count; i++) {
        const lp_data_file *planned = inputs->items[i];
        const lp_data_file *live = lp_map_get(&self->live, planned->location);
        uint64_t then = 0;
        uint64_t now = 0;
        LP_TRY(lp_file_fingerprint(planned, &self->scratch, &then, err));
        LP_TRY(live ? lp_file_fingerprint(live, &self->scratch, &now, err) : LP_OK);
        if (live && now == then) {
            inputs->items[i] = live;
            continue;
        }
        *conflict = lp_arena_format(&self->call->scratch, "%s %s", planned->location,
                                    live ? "has other deletes or row ids than when it was planned"
                                         : "is no longer in the table");
        LP_TRY_ALLOC(*conflict, err);
    }
    return LP_OK;
}

static lp_status judge(committer *self, lp_task_group *group, outcome *out, lp_error *err)
{
    if (!group->is_complete) {
        size_t missing = group->first_task;
        while (self->delivery.attempts[missing].count > 0) {
            missing++;
        }
        return self->call->arguments[PARTIAL].number
                   ? LP_OK
                   : lp_fail(err, LP_REFUSED,
                             "the result of task %zu is missing: run it, or give "
                             "--partial to commit the others",
                             missing);
    }
    if (group->result.replaced.count == 0 || was_committed(self, group)) {
        out->fate = group->result.replaced.count == 0 ? KEPT : EARLIER;
        return LP_OK;
    }
    out->conflict = self->drift;
    if (group->task.repartition && !has_spec(self->call->table, group->task.repartition->spec)) {
        out->conflict = "the partition spec that its rows were moved into is gone";
    }
    LP_TRY(find_inputs(self, &group->result.replaced, &out->conflict, err));
    out->fate = out->conflict ? CONFLICT : READY;
    if (out->fate == READY && group->started_ms < lp_clock_now_ms() - LONGEST_WAIT_MS) {
        return lp_fail(err, LP_REFUSED,
                       "the result of task %zu is over six days old, so a vacuum may be about to "
                       "delete its files: run it again, and leave this result out",
                       group->first_task);
    }
    return LP_OK;
}

static lp_status read_parameters(const committer *self, lp_properties *out, lp_error *err)
{
    lp_arena *arena = &self->call->scratch;
    const lp_json *header = self->delivery.header;
    const lp_json *given = lp_json_get(header, "parameters");
    for (size_t i = 0; i < lp_json_count(given); i++) {
        const char *key = given->members.items[i].key;
        LP_TRY_ALLOC(!key || lp_properties_set(out, arena, key, lp_json_text_or(given, key, "")),
                     err);
    }
    LP_TRY_ALLOC(lp_properties_set(out, arena, "plan", lp_json_text_or(header, "plan_id", "")),
                 err);
    return LP_OK;
}

static void note_outcomes(committer *self, const lp_replacement *replacement, lp_status status,
                          const lp_error *err)
{
    for (size_t i = 0; i < self->delivery.groups.count; i++) {
        outcome *group = &self->outcomes[i];
        const char *conflict = group->fate == READY ? (replacement++)->conflict : NULL;
        if (group->fate != READY) {
            continue;
        }
        if (status == LP_OUTCOME_UNKNOWN) {
            group->fate = UNKNOWN;
        } else if (status == LP_CONFLICT || (status == LP_OK && conflict)) {
            const char *copy =
                lp_arena_text(&self->call->scratch, conflict ? conflict : err->message);
            *group = (outcome){CONFLICT, copy ? copy : "another writer changed the table"};
        } else if (status == LP_OK) {
            group->fate = COMMITTED;
        }
    }
}

static const outcome *find_fate(const committer *self, fate wanted)
{
    for (size_t i = 0; i < self->delivery.groups.count; i++) {
        if (self->outcomes[i].fate == wanted) {
            return &self->outcomes[i];
        }
    }
    return NULL;
}

static lp_status commit_ready(committer *self, lp_error *err)
{
    lp_call *call = self->call;
    const size_t count = self->delivery.groups.count;
    const lp_task_group **ready = LP_NEW(&call->scratch, const lp_task_group *, count);
    lp_change change = {.kind = LP_CHANGE_REPLACE,
                        .replacements = LP_NEW(&call->scratch, lp_replacement, count)};
    LP_TRY_ALLOC(ready && change.replacements, err);
    for (size_t i = 0; i < count; i++) {
        lp_task_group *group = &self->delivery.groups.items[i];
        LP_TRY(judge(self, group, &self->outcomes[i], err));
        if (self->outcomes[i].fate == READY) {
            ready[change.replacement_count] = group;
            change.replacements[change.replacement_count++] =
                (lp_replacement){.result = &group->result, .order = group->task.order};
        }
    }
    const bool at_once = lp_json_boolean_or(self->delivery.header, "commits_at_once", false);
    if (change.replacement_count == 0 || (at_once && find_fate(self, PENDING))) {
        return LP_OK;
    }
    LP_TRY(lp_receipts_check_none(call->table, err));
    LP_TRY(lp_delivery_check_files(call, ready, change.replacement_count, err));
    LP_TRY(read_parameters(self, &change.parameters, err));
    LP_TRY(lp_check_cancelled(call->session->context, err));
    lp_call_begin_phase(call, "committing", 0);
    lp_commit_result commit = {0};
    const lp_status status = call->table->ops->commit(call->table, &change, &commit, err);
    note_outcomes(self, change.replacements, status, err);
    if (status == LP_OK && commit.changed) {
        self->changed = true;
        self->version = commit.version;
    }
    return status == LP_CONFLICT ? LP_OK : status;
}

/* The data is committed by now, so a failure here is only a warning. */
static void tidy(committer *self)
{
    lp_call *call = self->call;
    lp_request request;
    lp_json *result = NULL;
    lp_error err;
    lp_request_init(&request, &lp_optimize_operation);
    if (lp_request_set(&request, "table", call->table->location, &err) != LP_OK ||
        lp_request_set(&request, "only", "manifests", &err) != LP_OK ||
        lp_call_run(&self->session, &request, call->target, &self->scratch, &result, &err) !=
            LP_OK) {
        lp_call_warn(call, "the metadata was not tidied: %s", err.message);
    } else if (lp_json_boolean_or(result, "changed", false)) {
        self->changed = true;
        self->version = lp_json_integer_or(result, "version_after", self->version);
    }
}

static int64_t add_sizes(int64_t sum, const lp_file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        sum = lp_result_sum(sum, LP_MAX(files->items[i]->size, 0));
    }
    return sum;
}

static void report_amounts(const committer *self, lp_arena *arena, lp_json *result)
{
    int64_t files[2] = {0};
    int64_t bytes[2] = {0};
    int64_t rows = 0;
    for (size_t i = 0; i < self->delivery.groups.count; i++) {
        const lp_task_result *done = &self->delivery.groups.items[i].result;
        if (self->outcomes[i].fate == COMMITTED) {
            files[0] += (int64_t)done->replaced.count;
            files[1] += (int64_t)done->outputs.count;
            bytes[0] = add_sizes(bytes[0], &done->replaced);
            bytes[1] = add_sizes(bytes[1], &done->outputs);
            rows = lp_result_sum(rows, done->rows_written);
        }
    }
    lp_json_set_integer(arena, result, "files_removed", files[0]);
    lp_json_set_integer(arena, result, "files_added", files[1]);
    lp_json_set_integer(arena, result, "bytes_removed", bytes[0]);
    lp_json_set_integer(arena, result, "bytes_added", bytes[1]);
    lp_json_set_integer(arena, result, "rows_written", rows);
}

static void report_kept(const committer *self, lp_arena *arena, lp_json *result)
{
    lp_json *list = lp_json_set(arena, result, "kept", lp_json_array(arena));
    int64_t count = 0;
    for (size_t i = 0; i < self->delivery.groups.count; i++) {
        const lp_task_result *done = &self->delivery.groups.items[i].result;
        for (size_t k = 0; k < done->kept.count; k++) {
            if (count++ < LP_MOST_KEPT_LISTED) {
                lp_json *kept = lp_json_push(arena, list, lp_json_object(arena));
                lp_json_set_text(arena, kept, "location", done->kept.items[k].file->location);
                lp_json_set_text(arena, kept, "reason", done->kept.items[k].reason);
            }
        }
    }
    lp_json_set_integer(arena, result, "kept_count", count);
}

static void report_tasks(const committer *self, lp_arena *arena, lp_json *result)
{
    static const char *const statuses[FATE_COUNT] = {
        [PENDING] = "pending",   [READY] = "pending",       [KEPT] = "kept",
        [CONFLICT] = "conflict", [COMMITTED] = "committed", [EARLIER] = "committed_earlier",
        [UNKNOWN] = "unknown"};
    lp_json *tasks = lp_json_set(arena, result, "tasks", lp_json_array(arena));
    int64_t conflicts = 0;
    for (size_t i = 0; i < self->delivery.groups.count; i++) {
        for (size_t k = 0; k < self->delivery.groups.items[i].task_count; k++) {
            lp_json *task = lp_json_object(arena);
            lp_json_set_integer(arena, task, "task", (int64_t)lp_json_count(tasks));
            lp_json_set_text(arena, task, "status", statuses[self->outcomes[i].fate]);
            lp_json_set_text(arena, task, "conflict", self->outcomes[i].conflict);
            lp_json_push(arena, tasks, task);
            conflicts += self->outcomes[i].fate == CONFLICT;
        }
    }
    lp_json_set_integer(arena, result, "conflict_count", conflicts);
}

static lp_status commit_and_tidy(committer *self, lp_error *err)
{
    LP_TRY(look_at_table(self, err));
    LP_TRY(commit_ready(self, err));
    const outcome *lost = find_fate(self, CONFLICT);
    if (lost && !find_fate(self, COMMITTED) && !find_fate(self, EARLIER)) {
        return lp_fail(err, LP_CONFLICT, "nothing could be committed: %s; plan again",
                       lost->conflict);
    }
    if (lp_json_boolean_or(self->delivery.header, "tidies", false) &&
        !self->call->arguments[PARTIAL].number) {
        tidy(self);
    }
    return LP_OK;
}

static lp_status commit(lp_call *call, lp_error *err)
{
    const double started = lp_clock_elapsed();
    committer self = {.call = call, .session = *call->session};
    lp_call_begin_phase(call, "checking the results", 0);
    LP_TRY(lp_delivery_read(call, call->arguments[PLAN].text, call->arguments[RESULTS].text,
                            &self.delivery, err));
    LP_TRY(open_table(&self, err));
    LP_TRY(lp_delivery_unpack(call, &self.delivery, err));
    LP_TRY_ALLOC(self.outcomes = LP_NEW(&call->scratch, outcome, self.delivery.groups.count), err);
    const lp_status status = commit_and_tidy(&self, err);

    lp_arena *arena = call->arena;
    lp_json_set_boolean(arena, call->result, "changed", self.changed);
    lp_result_set_known(arena, call->result, "version_after", self.version);
    report_amounts(&self, arena, call->result);
    report_kept(&self, arena, call->result);
    report_tasks(&self, arena, call->result);
    const double seconds = round(1000 * (lp_clock_elapsed() - started)) / 1000;
    lp_json_set(arena, call->result, "seconds", lp_json_real(arena, seconds));
    lp_map_release(&self.live);
    lp_arena_release(&self.scratch);
    return status;
}

const lp_operation lp_commit_operation = {
    .name = "commit",
    .summary = "Put the results of a plan into its table",
    .description = "Checks the results of a plan against their files, and against the table as it "
                   "now is, and commits them at once. It takes one result for each task, deletes "
                   "nothing, and may be run again.",
    .examples = (const lp_example[]){{"plan.json results", "Finish a plan"}, {0}},
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .run = commit,
};
