/*
 * work: run tasks of a plan, and print their results. It commits nothing, and needs no catalog.
 *
 * Every attempt writes files of new names, so a task may be killed, or run twice at once. What no
 * commit takes is an orphan, which vacuum collects.
 */

#include "base/clock.h"
#include "model/spec_json.h"
#include "model/task_json.h"
#include "ops/cluster/parcel.h"
#include "ops/execute.h"
#include "ops/registry.h"
#include "ops/result.h"

static const lp_parameter parameters[] = {
    {"tasks", LP_PARAMETER_TEXT, "FILE", "A plan, or some of its tasks; - is standard input",
     .default_value = "-", .positional = true},
    {0},
};

static const lp_result_column columns[] = {
    {"results", LP_COLUMN_LIST, "One for each task, for commit"},
    {"location", LP_COLUMN_TEXT, "The table's root"},
    {"task_count", LP_COLUMN_INTEGER, "How many tasks ran"},
    {0},
};

typedef struct {
    lp_call *call;
    lp_parcels parcels;
    lp_partition_set partitions;
    lp_repartition repartition;
    lp_write_spec spec;
    lp_job *jobs;
} worker;

static lp_status read_tasks(worker *self, lp_error *err)
{
    lp_arena *arena = &self->call->scratch;
    const size_t count = self->parcels.count;
    lp_planned_task *planned = LP_NEW(arena, lp_planned_task, count);
    LP_TRY_ALLOC(planned && (self->jobs = LP_NEW(arena, lp_job, count)), err);
    lp_file_reader reader = {.arena = arena, .partitions = &self->partitions};
    const lp_json *first = self->parcels.items[0];
    for (size_t i = 0; i < count; i++) {
        lp_json *parcel = self->parcels.items[i];
        LP_TRY(lp_parcel_check(parcel, "task", lp_json_text_or(first, "plan_id", ""), err));
        LP_TRY_NOTE(lp_task_from_json(&reader, &self->repartition, lp_json_get(parcel, "work"),
                                      &planned[i].task, err),
                    err, "reading task %" PRId64, lp_json_integer_or(parcel, "task", 0));
        self->jobs[i].planned = &planned[i];
    }
    return lp_write_spec_from_json(lp_json_get(first, "spec"), arena, &self->spec, err);
}

/* With --catalog the table is loaded from it, since it may be what vends the store's credentials.
 */
static lp_status reach_store(lp_call *call, const lp_json *task, lp_error *err)
{
    const char *name = call->session->catalog ? lp_json_text_or(task, "table", NULL) : NULL;
    const char *location;
    LP_TRY(lp_json_need_text(task, "location", &location, err));
    lp_json_set_text(call->arena, call->result, "location", location);
    LP_TRY(lp_target_open(call->session, name ? name : location, &call->own_target, err));
    return name ? lp_target_open_table(call->session, &call->own_target, &call->table, err) : LP_OK;
}

static lp_status report(lp_call *call, const lp_json *task, lp_job *job, int64_t started_ms,
                        lp_error *err)
{
    lp_arena *arena = &job->arena;
    lp_json *parcel = lp_parcel_start("result", lp_json_text_or(task, "plan_id", ""), arena);
    lp_json_set_integer(arena, parcel, "task", lp_json_integer_or(task, "task", 0));
    lp_json_set_text(arena, parcel, "task_checksum", lp_json_text_or(task, "checksum", ""));
    lp_json *hashes = lp_json_set(arena, parcel, "file_hashes", lp_json_array(arena));
    for (size_t i = 0; i < job->result.outputs.count; i++) {
        uint64_t hash;
        LP_TRY(lp_parcel_hash_file(call->session->store, job->result.outputs.items[i]->location,
                                   &hash, err));
        lp_json_push(arena, hashes, lp_parcel_hash(hash, arena));
    }
    lp_json_set(arena, parcel, "work",
                lp_task_result_to_json(&job->planned->task, &job->result, arena));
    lp_json_set_integer(arena, parcel, "started_ms", started_ms);
    lp_parcel_seal(parcel, arena);
    return lp_call_add_row(call, parcel, err);
}

static bool has_finished(const lp_job *job)
{
    return job->result.replaced.count + job->result.kept.count > 0;
}

/* A task that finished is reported even if another failed, so that it need not run again. */
static lp_status run_tasks(worker *self, lp_error *err)
{
    lp_call *call = self->call;
    const lp_json *first = self->parcels.items[0];
    const int64_t started_ms = lp_clock_now_ms();
    LP_TRY(read_tasks(self, err));
    LP_TRY(reach_store(call, first, err));
    lp_rewriter rewriter = {.context = call->session->context,
                            .store = call->session->store,
                            .spec = &self->spec,
                            .verify = lp_json_boolean_or(first, "verify", false),
                            .decode_all = lp_json_boolean_or(first, "no_splice", false)};
    int64_t bytes = 0;
    for (size_t i = 0; i < self->parcels.count; i++) {
        bytes = lp_result_sum(bytes, self->jobs[i].planned->task.input_bytes);
    }
    lp_call_begin_phase(call, "rewriting", bytes);
    lp_status status =
        lp_execute_jobs(&rewriter, self->jobs, self->parcels.count, &call->scratch, err);
    for (size_t i = 0; i < self->parcels.count; i++) {
        lp_error later;
        if (has_finished(&self->jobs[i])) {
            const lp_status reported = report(call, self->parcels.items[i], &self->jobs[i],
                                              started_ms, status == LP_OK ? err : &later);
            status = status == LP_OK ? reported : status;
        }
    }
    return status;
}

static lp_status work(lp_call *call, lp_error *err)
{
    worker self = {.call = call};
    self.repartition = (lp_repartition){NULL, &self.partitions, PTHREAD_MUTEX_INITIALIZER};
    LP_TRY(lp_parcels_read(call, lp_request_get(call->request, "tasks")->text, "tasks",
                           &self.parcels, err));
    const lp_status status = self.parcels.count > 0 ? run_tasks(&self, err) : LP_OK;
    for (size_t i = 0; self.jobs && i < self.parcels.count; i++) {
        lp_arena_release(&self.jobs[i].arena);
    }
    lp_partition_set_release(&self.partitions);
    lp_json_set_integer(call->arena, call->result, "task_count", (int64_t)self.parcels.count);
    return status;
}

const lp_operation lp_work_operation = {
    .name = "work",
    .summary = "Run tasks of a plan, and print their results",
    .description = "Reads a plan, or some of its tasks as JSON values, writes their new files, and "
                   "prints a line for each task, for commit. The table does not change, so a task "
                   "may be killed or run again.",
    .examples =
        (const lp_example[]){{"plan.json", "Run every task; keep the output as results"}, {0}},
    .parameters = parameters,
    .columns = columns,
    .rows_column = "results",
    .effect = LP_EFFECT_WRITES,
    .run = work,
};
