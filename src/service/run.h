/*
 * run.h: running one job that has been claimed, and recording what it did to its table.
 */
#pragma once

#include "service/internal.h"

/* Set the first three, and leave the rest zero. */
typedef struct {
    lp_service *service;
    lp_job_record *job;
    lp_arena *arena;

    lp_scope scope; /* its catalog is NULL unless the job is about one table of ours */
    lp_json *result;
    uint64_t settled; /* see lp_chore_state */
    bool is_measured;
    lp_measurement measurement;
} lp_job_run;

/* Reports as the operation does. LP_CANCELLED too if its policy no longer wants it. */
lp_status lp_job_run_execute(lp_job_run *run, lp_context *context, lp_error *err);

/* Within a writing transaction, once the job has ended: its measurement, savings and backoff. */
lp_status lp_job_run_record(lp_job_run *run, lp_error *err);
