/*
 * service.c: the service's life, and its threads: the workers, one that tends the queue, and one
 * that keeps the schedule.
 */
#include <signal.h>
#include <time.h>

#include "base/clock.h"
#include "service/catalog_keys.h"
#include "service/internal.h"
#include "service/schedule.h"

enum { TEND_MS = 500, AUTO_TEND_MS = 50, TICK_MS = 1000, SURVEY_MS = 5 * 60 * 1000 };

void lp_service_doze(lp_service *service, int64_t milliseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t nanos = until.tv_nsec + milliseconds * 1000000;
    until.tv_sec += nanos / 1000000000;
    until.tv_nsec = nanos % 1000000000;
    pthread_cond_timedwait(&service->changed, &service->lock, &until);
}

void lp_service_stir(lp_service *service)
{
    service->may_have_ready = true;
    pthread_cond_broadcast(&service->changed);
}

lp_status lp_service_begin(lp_service *service, lp_database_access access, lp_error *err)
{
    pthread_mutex_lock(&service->lock);
    return lp_database_begin(service->database, access, err);
}

lp_status lp_service_end(lp_service *service, lp_status status, lp_error *err)
{
    status = lp_database_end(service->database, status, err);
    pthread_mutex_unlock(&service->lock);
    return status;
}

lp_status lp_service_open_session(const lp_service *service, lp_context *context, lp_session *out,
                                  lp_error *err)
{
    const lp_session *model = &service->session;
    *out = (lp_session){.context = context,
                        .config = model->config,
                        .wrap_store = model->wrap_store,
                        .allows_short_retention = model->allows_short_retention};
    lp_store *store;
    LP_TRY(lp_store_open(context, &model->config->storage, &store, err));
    LP_TRY_ALLOC(out->store = model->wrap_store ? model->wrap_store(store) : store, err);
    return LP_OK;
}

void lp_service_close_session(lp_session *session)
{
    if (session->store) {
        session->store->ops->destroy(session->store);
    }
    session->store = NULL;
}

static void share_pools(const lp_context *model, lp_context *context)
{
    context->compute = model->compute;
    context->io = model->io;
    context->spill_dir = model->spill_dir;
}

static void prepare(lp_service *service)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&service->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&service->lock, NULL);
    pthread_mutex_init(&service->lifecycle, NULL);
    share_pools(service->session.context, &service->survey_context);
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        service->workers[i].service = service;
        share_pools(service->session.context, &service->workers[i].context);
    }
}

static lp_status identify_catalogs(lp_service *service, lp_error *err)
{
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    return lp_catalog_keys_assign(&service->catalogs, service->database, &service->arena, err);
}

/* A wrong file is reported before anything is made in the state folder. */
static lp_status connect_to_state(lp_service *service, lp_error *err)
{
    lp_rulebook book;
    LP_TRY(
        lp_served_catalogs_list(service->session.config, &service->arena, &service->catalogs, err));
    const lp_status status = lp_rulebook_load(&service->catalogs, NULL, &book, err);
    lp_rulebook_release(&book);
    LP_TRY(status);
    LP_TRY(lp_database_open(true, &service->database, err));
    LP_TRY(lp_service_end(service, identify_catalogs(service, err), err));
    return lp_liveness_announce(&service->liveness, err);
}

lp_status lp_service_open(const lp_session *session, lp_job_observer *observer, lp_service **out,
                          lp_error *err)
{
    static const lp_config no_config = {0};
    lp_service *service = *out = lp_alloc_zeroed(1, sizeof *service);
    LP_TRY_ALLOC(service, err);
    service->session = *session;
    service->session.config = session->config ? session->config : &no_config;
    service->observer = observer;
    prepare(service);
    const lp_status status = connect_to_state(service, err);
    if (status != LP_OK) {
        lp_service_close(service);
        *out = NULL;
    }
    return status;
}

/* Signals are left to the main thread. */
static lp_status start_thread(lp_service *service, void *(*body)(void *), void *argument,
                              lp_error *err)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&service->lifecycle);
    const int code = pthread_create(&service->threads[service->thread_count], NULL, body, argument);
    service->thread_count += code == 0;
    pthread_mutex_unlock(&service->lifecycle);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return code == 0 ? LP_OK : lp_fail(err, LP_IO, "cannot start a thread: %s", strerror(code));
}

static lp_status start_workers(lp_service *service, lp_error *err)
{
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        LP_TRY(start_thread(service, lp_worker_main, &service->workers[i], err));
    }
    return LP_OK;
}

/* Progress is written for other processes only once a second, since each write is made durable. */
static lp_status tend_queue(lp_service *service, double *shared_at, bool *has_work, lp_error *err)
{
    const double now = lp_clock_elapsed();
    const bool shares_progress = now - *shared_at >= 1;
    *shared_at = shares_progress ? now : *shared_at;
    return lp_workers_tend(service, shares_progress, has_work, err);
}

/* False if the service is stopping. */
static bool rest(lp_service *service, int64_t milliseconds)
{
    const double until = lp_clock_elapsed() + (double)milliseconds / 1000;
    pthread_mutex_lock(&service->lock);
    for (double left; !service->is_stopping && (left = until - lp_clock_elapsed()) > 0;) {
        lp_service_doze(service, (int64_t)(left * 1000) + 1);
    }
    const bool goes_on = !service->is_stopping;
    pthread_mutex_unlock(&service->lock);
    return goes_on;
}

static void *keep_tending(void *argument)
{
    lp_service *service = argument;
    double shared_at = 0;
    do {
        bool has_work;
        lp_error left_to_the_survey;
        (void)tend_queue(service, &shared_at, &has_work, &left_to_the_survey);
    } while (rest(service, TEND_MS));
    return NULL;
}

static void publish_survey(lp_service *service, const lp_schedule_pass *pass, lp_status status,
                           const lp_error *err)
{
    char text[LP_ERROR_TEXT_SIZE];
    pthread_mutex_lock(&service->lock);
    lp_arena *arena = &service->warnings_arena;
    lp_arena_reset(arena);
    lp_json *warnings =
        pass->warnings ? lp_json_clone(arena, pass->warnings) : lp_json_array(arena);
    if (status != LP_OK && status != LP_CANCELLED) {
        lp_json_push(arena, warnings, lp_json_text(arena, lp_error_text(err, text)));
    }
    service->warnings = warnings;
    service->awaits_first_survey = false;
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
}

/* Returns when the next chore is due. */
static int64_t run_pass(lp_service *service, bool is_survey)
{
    lp_arena arena = {0};
    lp_schedule_pass pass = {
        .context = &service->survey_context, .arena = &arena, .is_survey = is_survey};
    lp_error err;
    const lp_status status = lp_schedule_run(service, &pass, &err);
    if (is_survey) {
        publish_survey(service, &pass, status, &err);
    }
    lp_arena_release(&arena);
    return status == LP_OK ? pass.next_turn_ms : INT64_MAX;
}

static void *keep_schedule(void *argument)
{
    lp_service *service = argument;
    double survey_at = 0;
    int64_t next_turn_ms = INT64_MAX;
    do {
        pthread_mutex_lock(&service->lock);
        const bool is_survey = service->wants_survey || lp_clock_elapsed() >= survey_at;
        service->wants_survey = false;
        pthread_mutex_unlock(&service->lock);
        if (is_survey || lp_clock_now_ms() >= next_turn_ms) {
            next_turn_ms = run_pass(service, is_survey);
        }
        survey_at = is_survey ? lp_clock_elapsed() + SURVEY_MS / 1000.0 : survey_at;
    } while (rest(service, TICK_MS));
    return NULL;
}

lp_status lp_service_start(lp_service *service, lp_error *err)
{
    pthread_mutex_lock(&service->lock);
    service->takes_requests = true;
    service->awaits_first_survey = true;
    pthread_mutex_unlock(&service->lock);
    LP_TRY(start_workers(service, err));
    LP_TRY(start_thread(service, keep_tending, service, err));
    return start_thread(service, keep_schedule, service, err);
}

/* With the lock held. The bar on a terminal follows the job that rewrites data, if one does. */
static void show_progress(lp_service *service)
{
    lp_progress *shown = &service->session.context->progress;
    const lp_worker *chosen = NULL;
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        const lp_worker *worker = &service->workers[i];
        chosen = worker->job_id != 0 && (!chosen || worker->is_heavy) ? worker : chosen;
    }
    if (chosen) {
        atomic_store(&shown->phase, atomic_load(&chosen->context.progress.phase));
        atomic_store(&shown->bytes_done, atomic_load(&chosen->context.progress.bytes_done));
        atomic_store(&shown->bytes_total, atomic_load(&chosen->context.progress.bytes_total));
    }
}

lp_status lp_service_work_off(lp_service *service, lp_error *err)
{
    double shared_at = lp_clock_elapsed();
    bool has_work = false;
    LP_TRY(tend_queue(service, &shared_at, &has_work, err));
    LP_TRY(has_work ? start_workers(service, err) : LP_OK);
    while (has_work) {
        (void)rest(service, AUTO_TEND_MS);
        pthread_mutex_lock(&service->lock);
        show_progress(service);
        pthread_mutex_unlock(&service->lock);
        LP_TRY(lp_check_cancelled(service->session.context, err));
        LP_TRY(tend_queue(service, &shared_at, &has_work, err));
    }
    return LP_OK;
}

void lp_service_stop(lp_service *service)
{
    pthread_mutex_lock(&service->lifecycle);
    pthread_mutex_lock(&service->lock);
    service->is_stopping = true;
    atomic_store(&service->survey_context.cancelled, true);
    for (size_t i = 0; i < LP_WORKER_COUNT; i++) {
        atomic_store(&service->workers[i].context.cancelled, true);
    }
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);

    while (service->thread_count > 0) {
        pthread_join(service->threads[--service->thread_count], NULL);
    }
    pthread_mutex_lock(&service->lock);
    service->has_stopped = true;
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
    pthread_mutex_unlock(&service->lifecycle);
}

void lp_service_close(lp_service *service)
{
    if (!service) {
        return;
    }
    lp_service_stop(service);
    lp_database_close(service->database);
    lp_liveness_withdraw(&service->liveness);
    pthread_cond_destroy(&service->changed);
    pthread_mutex_destroy(&service->lock);
    pthread_mutex_destroy(&service->lifecycle);
    lp_arena_release(&service->warnings_arena);
    lp_arena_release(&service->arena);
    lp_free(service);
}
