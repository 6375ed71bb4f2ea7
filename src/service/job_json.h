/*
 * job_json.h: jobs, their arguments and their results, as the JSON that is stored and shown.
 * What returns a pointer gives NULL when out of memory.
 */
#pragma once

#include "ops/operation.h"
#include "state/jobs.h"

/* In the shape that service.h describes. */
lp_status lp_job_to_json(const lp_job_record *job, lp_arena *arena, lp_json **out, lp_error *err);

/* The arguments that were given, by name. */
lp_json *lp_job_arguments(const lp_request *request, lp_arena *arena);

lp_status lp_job_to_request(const lp_job_record *job, lp_arena *arena, lp_request *out,
                            lp_error *err);

/* Sets the summary, and the result if that says more and somebody may be waiting for it. */
lp_status lp_job_set_result(lp_job_record *job, const lp_json *result, lp_arena *arena,
                            lp_error *err);

/* Ends a job now. `cause` is read only after a failure. */
void lp_job_end(lp_job_record *job, lp_status status, const lp_error *cause, lp_arena *arena);

/* Compact. */
const char *lp_json_to_text(const lp_json *value, lp_arena *arena);
