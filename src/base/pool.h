/*
 * pool.h: threads that run batches of independent items.
 *
 * The thread that waits for a batch works on it too, so batches nest without deadlock, and a
 * NULL pool runs everything on the waiting thread. Idle threads take the newest batch first:
 * finishing the columns of a running task comes before starting another task.
 *
 * A waiter that comes from a wider pool is a guest: it works only while fewer than the pool's
 * number of threads do. So tasks that run on the I/O pool still compute on no more cores than were
 * given.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct lp_pool lp_pool;

/* Runs item `index`. After one item fails, those not yet started are skipped. */
typedef lp_status (*lp_work)(void *argument, size_t index, lp_error *err);

/* Caller-owned, and private to the pool. Zero is a batch that has finished. */
typedef struct lp_batch {
    lp_pool *pool;
    lp_work work;
    void *argument;
    size_t count;
    size_t width;
    const struct lp_batch *parent; /* the batch whose item started this one */

    /* Guarded by the pool's lock. */
    struct lp_batch *next;
    size_t started;
    size_t running;
    lp_status status;
    lp_error error;
} lp_batch;

/* `threads` counts the caller's own. The others start when there is first work for them. */
lp_status lp_pool_create(size_t threads, lp_pool **out, lp_error *err);
void lp_pool_destroy(lp_pool *pool);
size_t lp_pool_threads(const lp_pool *pool);

/* The processors that this process may use. */
size_t lp_processor_count(void);

/* Offers the items in order, at most `width` at a time. The batch must be waited for. */
void lp_batch_start(lp_batch *batch, lp_pool *pool, size_t count, size_t width, lp_work work,
                    void *argument);

/* The same, for a batch that may outlast the item that starts it. */
void lp_batch_start_detached(lp_batch *batch, lp_pool *pool, size_t count, size_t width,
                             lp_work work, void *argument);

/* Returns when no item is running, with the first failure. */
lp_status lp_batch_wait(lp_batch *batch, lp_error *err);

/* Skips the items not yet started, and waits for the others. */
void lp_batch_abandon(lp_batch *batch);

/* Starts a batch of any width and waits for it. */
lp_status lp_parallel_for(lp_pool *pool, size_t count, lp_work work, void *argument, lp_error *err);
