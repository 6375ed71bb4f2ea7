/*
 * context.h: what one run of an operation may use, and how it is watched and stopped.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"
#include "base/pool.h"

/* Written by the operation's threads, read by whoever shows it. */
typedef struct {
    _Atomic(const char *) phase; /* static text, such as "rewriting" */
    atomic_int_least64_t bytes_done;
    atomic_int_least64_t bytes_total; /* zero while unknown */
} lp_progress;

/* Work that alternates between computing and a network needs this many threads to fill a core. */
enum { LP_WAITERS_PER_THREAD = 8 };

/* Zero is a valid context, with one thread. */
typedef struct {
    lp_pool *compute;
    lp_pool *io; /* for calls that wait on a network; see lp_store_pool */
    const char *spill_dir;
    atomic_bool cancelled; /* may be set from a signal handler */
    lp_progress progress;
} lp_context;

/* Long loops call this between steps. A commit that has begun is never interrupted. */
static inline lp_status lp_check_cancelled(lp_context *context, lp_error *err)
{
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed)
               ? lp_fail(err, LP_CANCELLED, "interrupted")
               : LP_OK;
}
