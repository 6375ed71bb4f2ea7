/*
 * internal.h: what the parts of the service share.
 *
 *   schedule.c surveys the catalogs and queues what is due;  queue.c queues requests;
 *   worker.c claims jobs and records their ends;  run.c runs one;  service.c owns the threads.
 *
 * The database is the only truth about jobs, so several processes may share a state folder.
 */
#pragma once

#include <pthread.h>

#include "ops/target.h"
#include "service/rulebook.h"
#include "service/service.h"
#include "state/jobs.h"
#include "state/liveness.h"

enum { LP_WORKER_COUNT = 4 };

typedef struct {
    lp_service *service;
    lp_context context; /* of its job */

    /* Guarded by the service's lock. */
    int64_t job_id; /* zero while it has none */
    bool is_scheduled;
    bool is_heavy;
} lp_worker;

struct lp_service {
    lp_session session;
    lp_job_observer *observer;
    lp_arena arena;
    lp_served_catalogs catalogs;
    lp_liveness liveness;
    lp_context survey_context;
    bool takes_requests; /* `auto` leaves them to a server */

    pthread_mutex_t lifecycle; /* held while threads are started or joined; guards these two */
    pthread_t threads[LP_WORKER_COUNT + 2];
    size_t thread_count;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* anything below, or a job */

    /* Guarded by the lock. */
    lp_database *database;
    lp_worker workers[LP_WORKER_COUNT];
    bool may_have_ready; /* cleared by the worker that finds none, to spare the others looking */
    bool is_stopping;
    bool has_stopped;
    bool wants_survey;
    bool awaits_first_survey;
    lp_arena warnings_arena;
    const lp_json *warnings; /* of the latest survey, or NULL */
};

/* ---- service.c ---- */

/* With the lock held: waits for a change, but no longer than this, since other processes tell none.
 */
void lp_service_doze(lp_service *service, int64_t milliseconds);

/* With the lock held: tells the workers, and all who wait, that the queue has changed. */
void lp_service_stir(lp_service *service);

/* Takes the lock and begins a transaction. Call lp_service_end after a failure too. */
lp_status lp_service_begin(lp_service *service, lp_database_access access, lp_error *err);
lp_status lp_service_end(lp_service *service, lp_status status, lp_error *err);

/*
 * A session with a store of its own, since a catalog's settings cover a whole store. It is not
 * confined. Close it after a failure too.
 */
lp_status lp_service_open_session(const lp_service *service, lp_context *context, lp_session *out,
                                  lp_error *err);
void lp_service_close_session(lp_session *session);

/* Runs the schedule's jobs until none is ready, or the session's context is cancelled. */
lp_status lp_service_work_off(lp_service *service, lp_error *err);

/* ---- policies.c ---- */

/* Takes the lock. Release the book after a failure too. */
lp_status lp_service_read_rules(lp_service *service, lp_rulebook *out, lp_error *err);

lp_status lp_service_rule(const lp_service *service, const lp_rulebook *book, const lp_scope *scope,
                          lp_arena *arena, lp_ruling *out, lp_error *err);

/* ---- worker.c ---- */

/* A thread's body; the argument is an lp_worker. */
void *lp_worker_main(void *argument);

/*
 * Takes up the jobs of dead processes, and exchanges progress and
 * cancellations with the others. Tells whether a job runs here, or could.
 */
lp_status lp_workers_tend(lp_service *service, bool shares_progress, bool *has_work, lp_error *err);

/* With the lock held: the worker that runs a job, or NULL. */
lp_worker *lp_worker_of(lp_service *service, int64_t job_id);

/* With the lock held: puts the live progress into a job that runs here. */
void lp_worker_read_progress(lp_service *service, lp_job_record *job);

/* ---- queue.c ---- */

/* Tells the observer, with the lock not held. */
void lp_service_notify(lp_service *service, const lp_job_record *job);

/* False for the job of a catalog that only others in the state folder look after. */
bool lp_service_owns(const lp_service *service, const lp_job_record *job);
