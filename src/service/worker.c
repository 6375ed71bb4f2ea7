/*
 * worker.c: taking jobs from the queue, and putting their ends back. Invariants:
 *
 * 1. A job is claimed in a writing transaction, so one process gets it, and no two run on a table.
 * 2. A running job belongs to its owner for as long as that process lives.
 * 3. A job's end, its measurement and its chore's backoff are stored in one transaction.
 * 4. A job that was cut off runs again only if repeating it is harmless.
 * 5. One job at a time rewrites data, since each plans with all the memory that is free and fills
 *    every core. The schedule leaves workers free for requests.
 */
#include "base/clock.h"
#include "ops/registry.h"
#include "service/job_json.h"
#include "service/run.h"

enum { MOST_SCHEDULED_AT_ONCE = 2, MOST_ATTEMPTS = 3, IDLE_MS = 60 * 1000 };

/* Invariant 4. A second restore, say, would drop the rows that were appended since the first. */
static bool is_repeatable(const lp_job_record *job)
{
    const lp_operation *operation = lp_operation_find(job->operation);
    return lp_chore_named(job->operation) < LP_CHORE_COUNT ||
           (operation && operation->effect == LP_EFFECT_READS);
}

static bool is_heavy(const lp_job_record *job)
{
    const lp_chore chore = lp_chore_named(job->operation);
    const bool reads_data = chore == LP_CHORE_OPTIMIZE || chore == LP_CHORE_DRAIN ||
                            strcmp(job->operation, "check") == 0;
    /* Within a text, the quotes would be escaped. */
    return reads_data && !strstr(job->arguments, "\"dry_run\":true");
}

static bool may_start(void *argument, const lp_job_record *job)
{
    const lp_service *service = argument;
    size_t scheduled = 0;
    bool has_heavy = false;
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        const lp_worker *worker = &service->workers[i];
        scheduled += worker->job_id != 0 && worker->is_scheduled;
        has_heavy |= worker->job_id != 0 && worker->is_heavy;
    }
    return (job->is_scheduled ? scheduled < MOST_SCHEDULED_AT_ONCE : service->takes_requests) &&
           !(has_heavy && is_heavy(job)) && lp_service_owns(service, job);
}

static lp_status take_ready(lp_service *service, lp_arena *arena, lp_job_record *job, lp_error *err)
{
    LP_TRY(lp_database_begin(service->database, LP_DATABASE_WRITES, err));
    LP_TRY(lp_jobs_find_ready(service->database, may_start, service, arena, job, err));
    if (job->id == 0) {
        return LP_OK;
    }
    job->state = LP_QUEUE_RUNNING;
    job->owner = service->liveness.id;
    job->started_ms = lp_clock_now_ms();
    job->attempts++;
    return lp_jobs_save(service->database, job, err);
}

/* With the lock held. A database that fails is asked again when the queue is next tended. */
static bool claim(lp_worker *worker, lp_arena *arena, lp_job_record *job)
{
    lp_service *service = worker->service;
    lp_error err;
    *job = (lp_job_record){0};
    if (lp_database_end(service->database, take_ready(service, arena, job, &err), &err) != LP_OK ||
        job->id == 0) {
        service->may_have_ready = false;
        return false;
    }
    worker->job_id = job->id;
    worker->is_scheduled = job->is_scheduled;
    worker->is_heavy = is_heavy(job);
    atomic_store(&worker->context.cancelled, false);
    atomic_store(&worker->context.progress.phase, NULL);
    atomic_store(&worker->context.progress.bytes_done, 0);
    atomic_store(&worker->context.progress.bytes_total, 0);
    return true;
}

static lp_status requeue(lp_service *service, lp_job_record *job, lp_error *err)
{
    job->state = LP_QUEUE_QUEUED;
    job->owner = job->started_ms = job->bytes_done = job->bytes_total = LP_UNKNOWN;
    job->phase = NULL;
    return lp_jobs_save(service->database, job, err);
}

static lp_status store_end(lp_job_run *run, lp_status outcome, const lp_error *cause, lp_error *err)
{
    lp_service *service = run->service;
    lp_job_record *job = run->job;
    lp_job_record stored;
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(lp_jobs_get(service->database, job->id, run->arena, &stored, err));
    job->is_cancel_requested = stored.is_cancel_requested;
    if (outcome == LP_CANCELLED && service->is_stopping && !job->is_cancel_requested &&
        is_repeatable(job)) {
        job->attempts--;
        return requeue(service, job, err);
    }
    lp_job_end(job, outcome, cause, run->arena);
    LP_TRY(run->result ? lp_job_set_result(job, run->result, run->arena, err) : LP_OK);
    LP_TRY(lp_jobs_save(service->database, job, err));
    return lp_job_run_record(run, err);
}

/* If the end cannot be stored, the job counts as cut off once this worker lets go of it. */
static void work_on(lp_worker *worker, lp_job_record *job, lp_arena *arena)
{
    lp_service *service = worker->service;
    lp_job_run run = {.service = service, .job = job, .arena = arena};
    lp_error cause;
    lp_error err;
    lp_service_notify(service, job);
    const lp_status outcome = lp_job_run_execute(&run, &worker->context, &cause);
    if (lp_service_end(service, store_end(&run, outcome, &cause, &err), &err) == LP_OK) {
        lp_service_notify(service, job);
    }
}

void *lp_worker_main(void *argument)
{
    lp_worker *worker = argument;
    lp_service *service = worker->service;
    pthread_mutex_lock(&service->lock);
    while (!service->is_stopping) {
        lp_arena arena = {0};
        lp_job_record job;
        if (service->may_have_ready && claim(worker, &arena, &job)) {
            pthread_mutex_unlock(&service->lock);
            work_on(worker, &job, &arena);
            pthread_mutex_lock(&service->lock);
            worker->job_id = 0;
            lp_service_stir(service);
        } else {
            lp_service_doze(service, IDLE_MS);
        }
        lp_arena_release(&arena);
    }
    pthread_mutex_unlock(&service->lock);
    return NULL;
}

lp_worker *lp_worker_of(lp_service *service, int64_t job_id)
{
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        if (service->workers[i].job_id == job_id) {
            return &service->workers[i];
        }
    }
    return NULL;
}

void lp_worker_read_progress(lp_service *service, lp_job_record *job)
{
    lp_worker *worker = lp_worker_of(service, job->id);
    if (worker) {
        job->phase = atomic_load(&worker->context.progress.phase);
        job->bytes_done = atomic_load(&worker->context.progress.bytes_done);
        job->bytes_total = atomic_load(&worker->context.progress.bytes_total);
    }
}

/* A job that keeps taking its process down must not do so for ever. */
static lp_status recover(lp_service *service, lp_job_record *job, lp_arena *arena, lp_error *err)
{
    if (is_repeatable(job) && !job->is_cancel_requested && job->attempts < MOST_ATTEMPTS) {
        return requeue(service, job, err);
    }
    lp_error cause;
    lp_status outcome = job->is_cancel_requested ? LP_CANCELLED : LP_IO;
    lp_error_set(&cause, "lakepack ended while it ran this job");
    if (!is_repeatable(job)) {
        outcome = LP_OUTCOME_UNKNOWN;
        lp_error_note(&cause, "the table's history shows whether it took effect");
    } else if (!job->is_cancel_requested) {
        lp_error_note(&cause, "that happened %d times", MOST_ATTEMPTS);
    }
    lp_job_end(job, outcome, &cause, arena);
    LP_TRY(lp_jobs_save(service->database, job, err));
    return lp_job_run_record(&(lp_job_run){.service = service, .job = job, .arena = arena}, err);
}

static lp_status tend_job(lp_service *service, lp_job_record *job, bool shares_progress,
                          lp_arena *arena, lp_error *err)
{
    lp_worker *worker = lp_worker_of(service, job->id);
    if (!worker) {
        const bool is_lost =
            job->owner == service->liveness.id || !lp_liveness_sees(&service->liveness, job->owner);
        return is_lost ? recover(service, job, arena, err) : LP_OK;
    }
    if (job->is_cancel_requested) {
        atomic_store(&worker->context.cancelled, true);
    }
    lp_worker_read_progress(service, job);
    return shares_progress ? lp_jobs_save(service->database, job, err) : LP_OK;
}

static lp_status tend(lp_service *service, bool shares_progress, lp_arena *scratch,
                      lp_job_records *running, bool *has_work, lp_error *err)
{
    lp_job_record ready;
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(lp_jobs_list_running(service->database, scratch, running, err));
    for (size_t i = 0; i < running->count; i++) {
        LP_TRY(tend_job(service, &running->items[i], shares_progress, scratch, err));
    }
    *has_work = false;
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        *has_work |= service->workers[i].job_id != 0;
    }
    /* A busy worker looks for itself when it is done, so a long queue is searched only seldom. */
    if (*has_work && !shares_progress) {
        return LP_OK;
    }
    LP_TRY(lp_jobs_find_ready(service->database, may_start, service, scratch, &ready, err));
    if (ready.id != 0) {
        *has_work = true;
        lp_service_stir(service);
    }
    return LP_OK;
}

lp_status lp_workers_tend(lp_service *service, bool shares_progress, bool *has_work, lp_error *err)
{
    lp_arena scratch = {0};
    lp_job_records jobs = {0};
    const lp_status status = lp_service_end(
        service, tend(service, shares_progress, &scratch, &jobs, has_work, err), err);
    for (size_t i = 0; status == LP_OK && i < jobs.count; i++) {
        if (lp_queue_has_ended(jobs.items[i].state)) {
            lp_service_notify(service, &jobs.items[i]);
        }
    }
    lp_arena_release(&scratch);
    return status;
}
