/*
 * plan: optimize's first round, as tasks that can run anywhere. It writes nothing.
 */
#include <assert.h>

#include "base/random.h"
#include "model/record.h"
#include "model/spec_json.h"
#include "model/task_json.h"
#include "ops/cluster/parcel.h"
#include "ops/compaction_request.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "rewrite/sort/range_cut.h"

/* Each range reads the keys of all inputs, so more would gain little. */
enum { MOST_RANGES = 256 };

static const lp_parameter parameters[] = {
    LP_COMPACTION_PARAMETERS,
    {"task_size", LP_PARAMETER_SIZE, "SIZE", "Cut a sort into ranges of keys of about this size",
     .default_value = "1GB", .minimum = LP_KB},
    {"workers", LP_PARAMETER_INTEGER, "N", "But no smaller than one of N equal shares of the plan",
     .minimum = 1},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"plan_version", LP_COLUMN_INTEGER, "The version of this format"},
    {"plan", LP_COLUMN_OBJECT, "What commit needs to know of the table"},
    {"task_count", LP_COLUMN_INTEGER, "How many tasks there are"},
    {"input_files", LP_COLUMN_INTEGER, "The files that they rewrite"},
    {"input_bytes", LP_COLUMN_INTEGER, "Their size"},
    {"limited", LP_COLUMN_BOOLEAN, "Whether max_bytes left work for another plan"},
    {"skipped", LP_COLUMN_LIST, "Partitions without a task, and why"},
    {"kept_count", LP_COLUMN_INTEGER, "Files that cannot be rewritten"},
    {"kept", LP_COLUMN_LIST, "The first 1,000 of them, and why"},
    {"tasks", LP_COLUMN_LIST, "Each holds all that work needs to run it"},
    {0},
};

typedef struct {
    lp_task_sink sink;
    lp_call *call;
    char id[LP_UUID_TEXT_SIZE];
    lp_json *spec;
    lp_json *tasks;
    int64_t range_size;
    int64_t input_files;
    int64_t input_bytes;
    bool commits_at_once;
} planner;

static void add_task(planner *self, const lp_rewriter *rewriter, const lp_task *task, size_t group)
{
    lp_arena *arena = self->call->arena;
    const lp_target *target = self->call->target;
    lp_json *parcel = lp_parcel_start("task", self->id, arena);
    lp_json_set_integer(arena, parcel, "task", (int64_t)lp_json_count(self->tasks));
    lp_json_set_integer(arena, parcel, "group", (int64_t)group);
    lp_json_set_text(arena, parcel, "table", target->catalog ? target->name : NULL);
    lp_json_set_text(arena, parcel, "location", self->call->table->location);
    lp_json_set_boolean(arena, parcel, "verify", rewriter->verify);
    lp_json_set_boolean(arena, parcel, "no_splice", rewriter->decode_all);
    lp_json_set(arena, parcel, "spec", self->spec);
    lp_json_set(arena, parcel, "work", lp_task_to_json(task, arena));
    lp_parcel_seal(parcel, arena);
    lp_json_push(arena, self->tasks, parcel);
}

/* Each range may read all of its group's inputs, so ranges are no more than the workers need. */
static int64_t choose_range_size(const lp_request *request, const lp_planned_tasks *tasks)
{
    const int64_t workers = lp_request_get(request, "workers")->number;
    int64_t bytes = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        bytes = lp_result_sum(bytes, tasks->items[i].task.input_bytes);
    }
    const int64_t share = workers > 0 ? bytes / workers + (bytes % workers > 0) : 0;
    return LP_MAX(lp_request_get(request, "task_size")->number, share);
}

/* Where rows go by their partition or their value, a range of keys would scatter them. */
static size_t ranges_wanted(const planner *self, const lp_planned_task *planned)
{
    const lp_task *task = &planned->task;
    const int64_t size = self->range_size;
    if (!task->order || task->dynamic || task->repartition) {
        return 1;
    }
    assert(size > 0); /* task_size has a minimum */
    const int64_t by_size = task->input_bytes / size + (task->input_bytes % size > 0);
    return (size_t)LP_MIN(LP_MIN(by_size, planned->expected_files), MOST_RANGES);
}

/* The tasks of a group share their inputs, and are committed together or not at all. */
static lp_status add_group(planner *self, const lp_rewriter *rewriter,
                           const lp_planned_task *planned, lp_error *err)
{
    const size_t group = lp_json_count(self->tasks);
    const size_t wanted = ranges_wanted(self, planned);
    lp_task task = planned->task;
    lp_key_ranges ranges = {0};
    const lp_status status =
        wanted > 1 ? lp_key_ranges_cut(rewriter, &task, wanted, &self->call->scratch, &ranges, err)
                   : LP_OK;
    /* A file that cannot be rewritten is kept by a whole task, and would fail a range. */
    LP_TRY(status == LP_REFUSED ? LP_OK : status);
    for (size_t i = 0; i < LP_MAX(ranges.count, 1); i++) {
        task.range = ranges.count > 1 ? ranges.items[i] : NULL;
        add_task(self, rewriter, &task, group);
    }
    self->input_files += (int64_t)task.inputs.count;
    self->input_bytes = lp_result_sum(self->input_bytes, task.input_bytes);
    return LP_OK;
}

static lp_status accept_tasks(lp_task_sink *sink, const lp_rewriter *rewriter,
                              const lp_planned_tasks *tasks, lp_error *err)
{
    planner *self = (planner *)sink;
    self->spec = lp_write_spec_to_json(rewriter->spec, self->call->arena);
    self->range_size = choose_range_size(self->call->request, tasks);
    self->commits_at_once = lp_tasks_await_row_ids(tasks, rewriter->spec);
    for (size_t i = 0; i < tasks->count; i++) {
        LP_TRY(add_group(self, rewriter, &tasks->items[i], err));
    }
    return LP_OK;
}

static lp_json *make_header(const planner *self, lp_properties given, const char *spec_hash)
{
    const lp_call *call = self->call;
    const lp_table *table = call->table;
    lp_arena *arena = call->arena;
    lp_json *header = lp_parcel_start("plan", self->id, arena);
    lp_json_set_text(arena, header, "table", call->target->catalog ? call->target->name : NULL);
    lp_json_set_text(arena, header, "catalog",
                     lp_target_public_catalog(call->session, call->target));
    lp_json_set_text(arena, header, "location", table->location);
    lp_json_set_text(arena, header, "table_id", table->id);
    lp_json_set(arena, header, "version", lp_member_write(LP_MEMBER_INT64, &table->version, arena));
    lp_json_set_text(arena, header, "spec_hash", spec_hash);
    lp_json_set_integer(arena, header, "task_count", (int64_t)lp_json_count(self->tasks));
    lp_json_set_boolean(arena, header, "tidies", lp_compaction_covers(call, "manifests"));
    lp_json_set_boolean(arena, header, "commits_at_once", self->commits_at_once);
    lp_json *options = lp_json_set(arena, header, "parameters", lp_json_object(arena));
    for (size_t i = 0; i < given.count; i++) {
        lp_json_set_text(arena, options, given.items[i].key, given.items[i].value);
    }
    lp_parcel_seal(header, arena);
    return header;
}

/* The tally's report is that of a dry run, of which a plan keeps only what it leaves undone. */
static lp_status plan_tasks(planner *self, lp_compaction *compaction, lp_error *err)
{
    static const char *const undone[] = {"limited", "skipped", "kept_count", "kept"};
    lp_call *call = self->call;
    lp_json *result = call->result;
    LP_TRY_ALLOC(call->result = lp_json_object(call->arena), err);
    lp_json_set(call->arena, call->result, "warnings", lp_json_get(result, "warnings"));
    compaction->dry_run = true;
    compaction->sink = &self->sink;
    lp_tally tally;
    lp_tally_open(&tally, call);
    const lp_status status =
        lp_compaction_covers(call, "data") ? lp_compact(call, compaction, &tally, err) : LP_OK;
    lp_tally_close(&tally);
    for (size_t i = 0; i < LP_COUNT(undone); i++) {
        lp_json_set(call->arena, result, undone[i], lp_json_get(call->result, undone[i]));
    }
    call->result = result;
    return status;
}

static lp_status plan(lp_call *call, lp_error *err)
{
    lp_compression codec;
    lp_compaction compaction;
    const char *spec_hash;
    LP_TRY(lp_compaction_prepare(call, &codec, &compaction, err));
    LP_TRY(lp_call_anchor_table(call, err));
    LP_TRY(lp_parcel_hash_spec(call->table, &call->scratch, &spec_hash, err));

    lp_arena *arena = call->arena;
    planner self = {.sink = {accept_tasks}, .call = call, .tasks = lp_json_array(arena)};
    lp_uuid_new(self.id);
    LP_TRY(plan_tasks(&self, &compaction, err));
    lp_json_set_integer(arena, call->result, "plan_version", LP_PLAN_VERSION);
    lp_json_set(arena, call->result, "plan", make_header(&self, compaction.parameters, spec_hash));
    lp_json_set_integer(arena, call->result, "task_count", (int64_t)lp_json_count(self.tasks));
    lp_json_set_integer(arena, call->result, "input_files", self.input_files);
    lp_json_set_integer(arena, call->result, "input_bytes", self.input_bytes);
    lp_json_set(arena, call->result, "tasks", self.tasks);
    return LP_OK;
}

const lp_operation lp_plan_operation = {
    .name = "plan",
    .summary = "Print an optimize as tasks that other machines can run",
    .description = "Prints what optimize would do as JSON, in tasks that work runs anywhere and "
                   "commit then puts into the table. A large sort is cut into ranges of keys. The "
                   "plan holds no secret, and nothing is changed.",
    .examples =
        (const lp_example[]){
            {"./orders --zorder customer_id,amount",
             "Plan a Z-order; keep the output as plan.json"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .run = plan,
};
