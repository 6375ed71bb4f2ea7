/*
 * progress.h: a bar on standard error that follows an operation from a thread of its own.
 */
#pragma once

#include <pthread.h>

#include "base/context.h"

/* Zero is a bar that is not shown. */
typedef struct {
    bool as_json;           /* a line for each change, for programs, in place of the bar */
    atomic_bool *cancelled; /* set when nobody is left to read those lines; may be NULL */
    lp_progress *progress;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_asked;
    bool stopping; /* guarded by the lock */
} lp_progress_bar;

/* Does nothing unless standard error is a terminal, or JSON is wanted. */
void lp_progress_bar_start(lp_progress_bar *bar, lp_progress *progress);

/* Erases the bar. */
void lp_progress_bar_stop(lp_progress_bar *bar);
