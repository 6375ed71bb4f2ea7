/*
 * service.h: the schedule and its queue of jobs, as a front end sees them.
 *
 * Every function but close may run concurrently. Tables are named in full, as
 * "catalog.namespace.table". Results are JSON in the caller's arena, with keys in snake_case.
 */
#pragma once

#include "ops/operation.h"

typedef struct lp_service lp_service;

/* Told of each job that starts or ends, on any thread. The job is borrowed. */
typedef struct lp_job_observer lp_job_observer;
struct lp_job_observer {
    void (*notice)(lp_job_observer *observer, const lp_json *job);
};

/*
 * Opens the state database, and checks the configured policies. Each job runs in a session like
 * this one, with its own store and its own progress. The arguments are borrowed until close, and
 * the observer may be NULL.
 */
lp_status lp_service_open(const lp_session *session, lp_job_observer *observer, lp_service **out,
                          lp_error *err);

/* Starts the threads that run the queue and keep the schedule. */
lp_status lp_service_start(lp_service *service, lp_error *err);

/* Ends the running jobs where that is safe, leaves the rest queued, and wakes every waiter. */
void lp_service_stop(lp_service *service);

/* Stops it, if need be. Takes NULL. */
void lp_service_close(lp_service *service);

/*
 * A job is {id, table, operation, arguments, origin ("schedule" or "request"), state ("queued",
 * "running", "succeeded", "failed" or "cancelled"), created_at, started_at, finished_at,
 * progress: {phase, bytes_done, bytes_total}, result, error: {code, message}}.
 * What does not apply is null.
 */

enum { LP_MOST_QUEUED_REQUESTS = 256 };

/*
 * Durably queues a request. It runs confined, if the service's session is.
 * LP_CONFLICT if the queue is full.
 */
lp_status lp_service_submit(lp_service *service, const lp_request *request, int64_t *id,
                            lp_error *err);

/* Waits for a job to end, and reports as lp_operation_run would have. */
lp_status lp_service_wait(lp_service *service, int64_t id, lp_arena *arena, lp_json **result,
                          lp_error *err);

/* LP_NOT_FOUND if there is no such job. */
lp_status lp_service_job(lp_service *service, int64_t id, lp_arena *arena, lp_json **out,
                         lp_error *err);

/*
 * An array, newest first, of one table's jobs or for NULL of all. Here, for the observer and in
 * scheduled jobs, a result's long lists are null.
 */
lp_status lp_service_jobs(lp_service *service, const char *table, size_t limit, lp_arena *arena,
                          lp_json **out, lp_error *err);

/* LP_NOT_FOUND if there is no such job; LP_CONFLICT if it has ended. */
lp_status lp_service_cancel(lp_service *service, int64_t id, lp_error *err);

/*
 * The scope is a catalog's name or a table's. The result is {scope, policy, effective}: what is set
 * there, and what holds once the catalog's policy and the defaults fill the gaps.
 */
lp_status lp_service_policy(lp_service *service, const char *scope, lp_arena *arena, lp_json **out,
                            lp_error *err);

/* Replaces what is set at a scope. LP_USAGE names the key that is wrong; LP_REFUSED, one that a
 * confined session may not set. What the config file sets there still fills the gaps. */
lp_status lp_service_set_policy(lp_service *service, const char *scope, const lp_json *policy,
                                lp_error *err);

/* The JSON Schema of a policy. NULL when out of memory. */
lp_json *lp_service_policy_schema(lp_arena *arena);

/*
 * Every table of the configured catalogs, as last measured: {tables: [{table, catalog, schema,
 * name, format, files, bytes, rows, average_file_size, health, reclaimable_bytes, files_saved,
 * bytes_saved, bytes_reclaimed, measured_at, enabled, error}], warnings}. It opens no table, but
 * just after the start it gives the first survey a few seconds to end.
 */
lp_status lp_service_tables(lp_service *service, lp_arena *arena, lp_json **out, lp_error *err);

/*
 * A table's measurements, oldest first: {measurements: [{time, files, bytes, average_file_size,
 * health, operation, changed}]}. The operation is the maintenance that had just run, or null.
 */
lp_status lp_service_measurements(lp_service *service, const char *table, lp_arena *arena,
                                  lp_json **out, lp_error *err);

/* Appends the metrics of tables and jobs, in Prometheus's text format. */
lp_status lp_service_write_metrics(lp_service *service, lp_buffer *out, lp_error *err);
