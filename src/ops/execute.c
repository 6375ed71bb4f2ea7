/*
 * Invariants:
 *
 * 1. A batch is committed only after every one of its tasks has succeeded. If one fails, or the run
 *    is cancelled first, nothing of the batch is committed.
 * 2. A commit that has begun is never interrupted.
 * 3. Only our own outputs are ever deleted. Inputs stay, for the versions that name them.
 * 4. An output is deleted only when no version can name it: no commit was tried, the commit is
 *    known to have failed, or it dropped that output's replacement.
 * 5. After a commit whose outcome is unknown, nothing is deleted: not even the outputs of
 *    replacements marked as dropped, which an earlier attempt may have carried.
 *
 *                    +--> KEPT         nothing to replace
 *     run --> commit +--> COMMITTED
 *      |        |    +--> CONFLICT     outputs deleted
 *      |        |    +--> UNKNOWN      outputs left
 *      +--------+-------> ABANDONED    outputs deleted
 */
#include "ops/execute.h"

#include <stdlib.h>

typedef struct {
    const lp_rewriter *rewriter;
    lp_job **order;
} batch_work;

static lp_status run_job(void *argument, size_t index, lp_error *err)
{
    const batch_work *work = argument;
    lp_job *job = work->order[index];
    lp_task_result result = {0};
    LP_TRY(lp_check_cancelled(work->rewriter->context, err));
    const lp_task *task = &job->planned->task;
    const lp_status status = lp_rewrite_run(work->rewriter, task, &job->arena, &result, err);
    job->result = result;
    /* Where files change in place, one that cannot be read may just have been overwritten. */
    if (status != LP_OK && status != LP_CANCELLED && job->table && job->table->swaps_files) {
        job->conflict = job->table->ops->find_conflict(job->table, &task->inputs, &job->arena);
        job->state = job->conflict ? LP_JOB_CONFLICT : job->state;
    }
    return job->conflict ? LP_OK : status;
}

static int largest_first(const void *left, const void *right)
{
    const lp_job *a = *(const lp_job *const *)left;
    const lp_job *b = *(const lp_job *const *)right;
    const int64_t difference = b->planned->task.input_bytes - a->planned->task.input_bytes;
    return difference ? (difference > 0) - (difference < 0) : (a > b) - (a < b);
}

/* The largest start first, so that no thread is left alone with one at the end. */
lp_status lp_execute_jobs(lp_rewriter *rewriter, lp_job *jobs, size_t count, lp_arena *scratch,
                          lp_error *err)
{
    batch_work work = {.rewriter = rewriter, .order = LP_NEW(scratch, lp_job *, count)};
    lp_task *tasks = LP_NEW(scratch, lp_task, count);
    LP_TRY_ALLOC(work.order && tasks, err);
    for (size_t i = 0; i < count; i++) {
        work.order[i] = &jobs[i];
        tasks[i] = jobs[i].planned->task;
    }
    qsort((void *)work.order, count, sizeof(lp_job *), largest_first);
    const size_t width = lp_rewrite_share_memory(rewriter, tasks, count);
    lp_batch batch;
    const bool waits = count > 0 && lp_rewriter_waits(rewriter, tasks);
    lp_batch_start(&batch, waits ? rewriter->context->io : rewriter->context->compute, count, width,
                   run_job, &work);
    return lp_batch_wait(&batch, err);
}

static bool replaces_files(const lp_job *job)
{
    return job->result.replaced.count > 0;
}

static void note_outcome(lp_job *job, lp_status status, const lp_replacement *replacement,
                         const lp_error *err)
{
    const char *conflict = replacement->conflict;
    if (status == LP_OUTCOME_UNKNOWN) {
        job->state = LP_JOB_UNKNOWN;
    } else if (status == LP_OK && !conflict) {
        job->state = LP_JOB_COMMITTED;
    } else if ((status == LP_OK || status == LP_CONFLICT) && !replacement->has_failed) {
        const char *copy = lp_arena_text(&job->arena, conflict ? conflict : err->message);
        job->state = LP_JOB_CONFLICT;
        job->conflict = copy ? copy : "another writer changed the table";
    }
}

static lp_status commit_jobs(lp_table *table, lp_change *change, lp_job *jobs, size_t count,
                             lp_commit_result *out, lp_error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (replaces_files(&jobs[i])) {
            change->replacements[change->replacement_count++] =
                (lp_replacement){.result = &jobs[i].result, .order = jobs[i].planned->task.order};
        } else if (!jobs[i].conflict) {
            jobs[i].state = LP_JOB_KEPT;
        }
    }
    if (change->replacement_count == 0) {
        return LP_OK;
    }
    const lp_status status = table->ops->commit(table, change, out, err);
    const lp_replacement *replacement = change->replacements;
    for (size_t i = 0; i < count; i++) {
        if (replaces_files(&jobs[i])) {
            note_outcome(&jobs[i], status, replacement++, err);
        }
    }
    if (status != LP_OK) {
        *out = (lp_commit_result){0};
        return status == LP_CONFLICT ? LP_OK : status;
    }
    for (size_t i = 0; i < change->replacement_count; i++) {
        if (change->replacements[i].has_failed) {
            return lp_fail(err, LP_IO, "%s", change->replacements[i].conflict);
        }
    }
    return LP_OK;
}

static lp_status run_and_commit(lp_rewriter *rewriter, lp_table *table, lp_change *change,
                                lp_job *jobs, size_t count, lp_arena *scratch,
                                lp_commit_result *out, lp_error *err)
{
    LP_TRY_ALLOC(change->replacements = LP_NEW(scratch, lp_replacement, count), err);
    for (size_t i = 0; i < count; i++) {
        jobs[i].table = table;
    }
    LP_TRY(lp_execute_jobs(rewriter, jobs, count, scratch, err));
    LP_TRY(lp_check_cancelled(rewriter->context, err));
    const char *phase = atomic_exchange(&rewriter->context->progress.phase, "committing");
    const lp_status status = commit_jobs(table, change, jobs, count, out, err);
    atomic_store(&rewriter->context->progress.phase, phase);
    return status;
}

lp_status lp_execute_batch(lp_rewriter *rewriter, lp_table *table, lp_properties parameters,
                           lp_job *jobs, size_t count, lp_commit_result *out, lp_error *err)
{
    *out = (lp_commit_result){0};
    lp_change change = {.kind = LP_CHANGE_REPLACE, .parameters = parameters};
    lp_arena scratch = {0};
    const lp_status status =
        run_and_commit(rewriter, table, &change, jobs, count, &scratch, out, err);
    lp_arena_release(&scratch);
    for (size_t i = 0; i < count; i++) {
        const bool unnamed = jobs[i].state == LP_JOB_ABANDONED || jobs[i].state == LP_JOB_CONFLICT;
        if (unnamed && jobs[i].result.outputs.count > 0) {
            lp_rewrite_discard(rewriter->store, &jobs[i].result);
        }
    }
    return status;
}
