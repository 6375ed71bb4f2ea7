/*
 * queue.c: submitting, awaiting, reading and cancelling jobs.
 */
#include "ops/confine.h"
#include "ops/registry.h"
#include "service/internal.h"
#include "service/job_json.h"

enum { POLL_MS = 250 };

void lp_service_notify(lp_service *service, const lp_job_record *job)
{
    lp_arena scratch = {0};
    lp_job_record brief = *job;
    lp_json *json;
    lp_error ignored;
    brief.result = NULL;
    if (service->observer && lp_job_to_json(&brief, &scratch, &json, &ignored) == LP_OK) {
        service->observer->notice(service->observer, json);
    }
    lp_arena_release(&scratch);
}

bool lp_service_owns(const lp_service *service, const lp_job_record *job)
{
    return !job->catalog || lp_served_catalog_find(&service->catalogs, job->catalog);
}

static bool is_own(void *service, const lp_job_record *job)
{
    return lp_service_owns(service, job);
}

/* With the lock held. */
static lp_status get_own(lp_service *service, int64_t id, lp_arena *arena, lp_job_record *out,
                         lp_error *err)
{
    LP_TRY(lp_jobs_get(service->database, id, arena, out, err));
    return lp_service_owns(service, out)
               ? LP_OK
               : lp_fail(err, LP_NOT_FOUND,
                         "job %" PRId64 " is of a catalog that is not served here", id);
}

/* One table must have one name here, or two jobs could run on it at once. */
static lp_status name_table(const lp_service *service, const char *table, lp_arena *arena,
                            lp_job_record *job, lp_error *err)
{
    lp_scope scope;
    const lp_status status = lp_scope_parse_table(&service->catalogs, table, arena, &scope, err);
    const bool is_named = status == LP_OK && !strchr(table, '/');
    job->catalog = is_named ? scope.catalog->key : NULL;
    job->table = is_named ? scope.name : table;
    return status == LP_NO_MEMORY ? status : LP_OK; /* the job will say what else is wrong */
}

static lp_status describe_request(const lp_service *service, const lp_request *request,
                                  lp_arena *arena, lp_job_record *job, lp_error *err)
{
    const char *table = lp_request_get(request, "table")->text;
    *job = (lp_job_record){.table = "",
                           .operation = request->operation->name,
                           .is_confined = service->session.is_confined};
    if (lp_operation_find(job->operation) != request->operation) {
        return lp_fail(err, LP_USAGE, "%s cannot be queued", job->operation);
    }
    LP_TRY(lp_confine_request(&service->session, request, err));
    LP_TRY_ALLOC(job->arguments = lp_json_to_text(lp_job_arguments(request, arena), arena), err);
    return table ? name_table(service, table, arena, job, err) : LP_OK;
}

static lp_status add_request(lp_service *service, lp_job_record *job, lp_error *err)
{
    int64_t queued;
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(lp_jobs_count_queued_requests(service->database, &queued, err));
    if (queued >= LP_MOST_QUEUED_REQUESTS) {
        return lp_fail(err, LP_CONFLICT, "the queue is full, with %d requests: try again later",
                       LP_MOST_QUEUED_REQUESTS);
    }
    lp_service_stir(service);
    return lp_jobs_add(service->database, job, err);
}

lp_status lp_service_submit(lp_service *service, const lp_request *request, int64_t *id,
                            lp_error *err)
{
    lp_arena scratch = {0};
    lp_job_record job;
    lp_status status = describe_request(service, request, &scratch, &job, err);
    if (status == LP_OK) {
        status = lp_service_end(service, add_request(service, &job, err), err);
    }
    *id = job.id;
    lp_arena_release(&scratch);
    return status;
}

/* With the lock held. */
static lp_status await_end(lp_service *service, int64_t id, lp_arena *scratch, lp_job_record *job,
                           lp_error *err)
{
    for (;;) {
        lp_arena_reset(scratch);
        LP_TRY(lp_jobs_get(service->database, id, scratch, job, err));
        if (lp_queue_has_ended(job->state)) {
            return LP_OK;
        }
        if (service->has_stopped) {
            return lp_fail(err, LP_CANCELLED,
                           "lakepack is stopping; job %" PRId64 " stays in the queue", id);
        }
        lp_service_doze(service, POLL_MS);
    }
}

static lp_status report_end(const lp_job_record *job, lp_arena *arena, lp_json **result,
                            lp_error *err)
{
    const char *text = job->result ? job->result : job->summary;
    LP_TRY(text ? lp_json_parse(lp_cursor_of_text(text), arena, result, err) : LP_OK);
    if (!job->error_code) {
        return LP_OK;
    }
    lp_status status = LP_OUTCOME_UNKNOWN;
    while (status > LP_NO_MEMORY && strcmp(lp_status_code(status), job->error_code) != 0) {
        status--;
    }
    return lp_fail(err, status, "%s", job->error_message);
}

lp_status lp_service_wait(lp_service *service, int64_t id, lp_arena *arena, lp_json **result,
                          lp_error *err)
{
    lp_arena scratch = {0};
    lp_job_record job;
    *result = NULL;
    pthread_mutex_lock(&service->lock);
    lp_status status = await_end(service, id, &scratch, &job, err);
    pthread_mutex_unlock(&service->lock);
    if (status == LP_OK) {
        status = report_end(&job, arena, result, err);
    }
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_service_job(lp_service *service, int64_t id, lp_arena *arena, lp_json **out,
                         lp_error *err)
{
    lp_job_record job;
    pthread_mutex_lock(&service->lock);
    const lp_status status = get_own(service, id, arena, &job, err);
    if (status == LP_OK) {
        lp_worker_read_progress(service, &job);
    }
    pthread_mutex_unlock(&service->lock);
    return status == LP_OK ? lp_job_to_json(&job, arena, out, err) : status;
}

lp_status lp_service_jobs(lp_service *service, const char *table, size_t limit, lp_arena *arena,
                          lp_json **out, lp_error *err)
{
    lp_job_record named = {0};
    lp_job_records jobs = {0};
    LP_TRY(table ? name_table(service, table, arena, &named, err) : LP_OK);
    pthread_mutex_lock(&service->lock);
    const lp_status status =
        lp_jobs_list(service->database, named.table, is_own, service, limit, arena, &jobs, err);
    for (size_t i = 0; status == LP_OK && i < jobs.count; i++) {
        lp_worker_read_progress(service, &jobs.items[i]);
    }
    pthread_mutex_unlock(&service->lock);
    LP_TRY(status);
    *out = lp_json_array(arena);
    for (size_t i = 0; i < jobs.count; i++) {
        lp_json *job;
        LP_TRY(lp_job_to_json(&jobs.items[i], arena, &job, err));
        lp_json_push(arena, *out, job);
    }
    return lp_json_check(*out, err);
}

/* A job that runs elsewhere is stopped when its process next tends the queue. */
static lp_status cancel(lp_service *service, int64_t id, lp_arena *arena, lp_job_record *job,
                        lp_error *err)
{
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(get_own(service, id, arena, job, err));
    if (lp_queue_has_ended(job->state)) {
        return lp_fail(err, LP_CONFLICT, "job %" PRId64 " has already ended: its state is %s", id,
                       lp_queue_state_name(job->state));
    }
    job->is_cancel_requested = true;
    if (job->state == LP_QUEUE_QUEUED) {
        lp_job_end(job, LP_CANCELLED, &(lp_error){.message = "cancelled before it started"}, arena);
    }
    LP_TRY(lp_jobs_save(service->database, job, err));
    lp_worker *worker = lp_worker_of(service, id);
    if (worker) {
        atomic_store(&worker->context.cancelled, true);
    }
    lp_service_stir(service);
    return LP_OK;
}

lp_status lp_service_cancel(lp_service *service, int64_t id, lp_error *err)
{
    lp_arena scratch = {0};
    lp_job_record job = {0};
    const lp_status status = lp_service_end(service, cancel(service, id, &scratch, &job, err), err);
    if (status == LP_OK && lp_queue_has_ended(job.state)) {
        lp_service_notify(service, &job);
    }
    lp_arena_release(&scratch);
    return status;
}
