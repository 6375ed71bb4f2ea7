#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/memory.h"

struct lp_pool {
    size_t threads;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a batch was offered, an item ended, or the pool is closing */

    /* Guarded by the lock. */
    lp_batch *batches; /* newest first */
    bool closing;
    size_t seated; /* workers and guests that are running an item */
    size_t worker_count;
    pthread_t workers[];
};

static _Thread_local const lp_batch *current_batch;

static bool has_work(const lp_batch *batch)
{
    return batch->status == LP_OK && batch->started < batch->count && batch->running < batch->width;
}

static bool descends_from(const lp_batch *batch, const lp_batch *ancestor)
{
    while (batch && batch != ancestor) {
        batch = batch->parent;
    }
    return batch == ancestor;
}

/* A waiter takes only work that its own batch is waiting for, so it is never led astray. */
static lp_batch *find_work(const lp_pool *pool, const lp_batch *awaited)
{
    for (lp_batch *batch = pool->batches; batch; batch = batch->next) {
        if (has_work(batch) && descends_from(batch, awaited)) {
            return batch;
        }
    }
    return NULL;
}

/* Whether this thread comes from an item of a wider pool, and not by way of this one. */
static bool is_guest(const lp_pool *pool)
{
    bool is_from_wider = false;
    for (const lp_batch *batch = current_batch; pool && batch; batch = batch->parent) {
        if (batch->pool == pool) {
            return false;
        }
        is_from_wider |= lp_pool_threads(batch->pool) > pool->threads;
    }
    return is_from_wider;
}

static bool has_seat(const lp_pool *pool)
{
    return pool->seated < pool->threads;
}

/* Called with the lock held, which it drops while the item runs. */
static void run_one(lp_pool *pool, lp_batch *batch, bool takes_seat)
{
    const size_t index = batch->started++;
    batch->running++;
    pool->seated += takes_seat;
    pthread_mutex_unlock(&pool->lock);

    const lp_batch *outer = current_batch;
    current_batch = batch;
    lp_error error;
    const lp_status status = batch->work(batch->argument, index, &error);
    current_batch = outer;

    pthread_mutex_lock(&pool->lock);
    if (status != LP_OK && batch->status == LP_OK) {
        batch->status = status;
        batch->error = error;
    }
    batch->running--;
    const bool frees_last_seat = takes_seat && !has_seat(pool);
    pool->seated -= takes_seat;
    if (batch->running == 0 || batch->width < batch->count || frees_last_seat) {
        pthread_cond_broadcast(&pool->changed);
    }
}

static void *work_until_closed(void *argument)
{
    lp_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        lp_batch *batch = has_seat(pool) ? find_work(pool, NULL) : NULL;
        if (batch) {
            run_one(pool, batch, true);
        } else {
            pthread_cond_wait(&pool->changed, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that cannot be started only costs speed. Signals are left to the main thread. */
static void add_workers(lp_pool *pool, size_t wanted)
{
    if (wanted == 0 || pool->worker_count + 1 >= pool->threads) {
        return;
    }
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    while (wanted-- > 0 && pool->worker_count + 1 < pool->threads &&
           pthread_create(&pool->workers[pool->worker_count], NULL, work_until_closed, pool) == 0) {
        pool->worker_count++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

lp_status lp_pool_create(size_t threads, lp_pool **out, lp_error *err)
{
    lp_pool *pool = lp_alloc_zeroed(1, sizeof *pool + threads * sizeof pool->workers[0]);
    LP_TRY_ALLOC(pool, err);
    pool->threads = threads > 0 ? threads : 1;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    *out = pool;
    return LP_OK;
}

void lp_pool_destroy(lp_pool *pool)
{
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i], NULL);
    }
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    lp_free(pool);
}

size_t lp_pool_threads(const lp_pool *pool)
{
    return pool ? pool->threads : 1;
}

size_t lp_processor_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return (size_t)CPU_COUNT(&allowed);
    }
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

void lp_batch_start(lp_batch *batch, lp_pool *pool, size_t count, size_t width, lp_work work,
                    void *argument)
{
    batch->pool = lp_pool_threads(pool) > 1 || is_guest(pool) ? pool : NULL;
    batch->work = work;
    batch->argument = argument;
    batch->count = count;
    batch->width = width > 0 ? width : 1;
    batch->parent = current_batch;
    batch->started = 0;
    batch->running = 0;
    batch->status = LP_OK;
    if (batch->pool) {
        pthread_mutex_lock(&pool->lock);
        batch->next = pool->batches;
        pool->batches = batch;
        add_workers(pool, count < batch->width ? count : batch->width);
        pthread_cond_broadcast(&pool->changed);
        pthread_mutex_unlock(&pool->lock);
    }
}

void lp_batch_start_detached(lp_batch *batch, lp_pool *pool, size_t count, size_t width,
                             lp_work work, void *argument)
{
    const lp_batch *outer = current_batch;
    current_batch = NULL;
    lp_batch_start(batch, pool, count, width, work, argument);
    current_batch = outer;
}

static void finish_in_pool(lp_batch *batch, bool abandon)
{
    lp_pool *pool = batch->pool;
    const bool needs_seat = is_guest(pool);
    pthread_mutex_lock(&pool->lock);
    if (abandon) {
        batch->count = batch->started;
    }
    while (batch->running > 0 || has_work(batch)) {
        lp_batch *next = has_work(batch) ? batch : find_work(pool, batch);
        if (next && (!needs_seat || has_seat(pool))) {
            run_one(pool, next, needs_seat);
        } else {
            pthread_cond_wait(&pool->changed, &pool->lock);
        }
    }
    lp_batch **link = &pool->batches;
    while (*link != batch) {
        link = &(*link)->next;
    }
    *link = batch->next;
    pthread_mutex_unlock(&pool->lock);
    batch->pool = NULL;
}

lp_status lp_batch_wait(lp_batch *batch, lp_error *err)
{
    if (batch->pool) {
        finish_in_pool(batch, false);
    }
    while (has_work(batch)) {
        batch->status = batch->work(batch->argument, batch->started++, &batch->error);
    }
    if (batch->status != LP_OK) {
        *err = batch->error;
    }
    return batch->status;
}

void lp_batch_abandon(lp_batch *batch)
{
    if (batch->pool) {
        finish_in_pool(batch, true);
    }
    batch->count = batch->started;
}

lp_status lp_parallel_for(lp_pool *pool, size_t count, lp_work work, void *argument, lp_error *err)
{
    lp_batch batch;
    lp_batch_start(&batch, count > 1 || is_guest(pool) ? pool : NULL, count, count, work, argument);
    return lp_batch_wait(&batch, err);
}
