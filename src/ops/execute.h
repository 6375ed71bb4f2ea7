/*
 * execute.h: running tasks and committing what they wrote. execute.c lists what it guarantees.
 */
#pragma once

#include "plan/pack.h"
#include "rewrite/rewrite.h"
#include "table/table.h"

typedef enum {
    LP_JOB_ABANDONED, /* not run, or run and its outputs deleted */
    LP_JOB_COMMITTED,
    LP_JOB_KEPT,     /* ran, and left every input as it is */
    LP_JOB_CONFLICT, /* dropped for another writer's change, and its outputs deleted */
    LP_JOB_UNKNOWN,  /* in a commit that may have landed */
} lp_job_state;

/* A task and its fate. Zero, with `planned` set, is ready to run. */
typedef struct {
    const lp_planned_task *planned;
    lp_table *table; /* which may explain a failure as a conflict; may be NULL */
    lp_job_state state;
    lp_task_result result;
    const char *conflict;
    lp_arena arena; /* holds both; the caller releases it */
} lp_job;

/*
 * Runs jobs that were planned on `table`, and commits them as one change with `parameters`.
 * Conflicts are no failure here: they show in the jobs' states. A plain folder may take some jobs
 * and fail on others, so `out` counts after a failure too.
 */
lp_status lp_execute_batch(lp_rewriter *rewriter, lp_table *table, lp_properties parameters,
                           lp_job *jobs, size_t count, lp_commit_result *out, lp_error *err);

/* Runs jobs and commits nothing. Their outputs are the caller's, after a failure too. */
lp_status lp_execute_jobs(lp_rewriter *rewriter, lp_job *jobs, size_t count, lp_arena *scratch,
                          lp_error *err);
