/*
 * deadlines.h: hanging up on clients that take too long over a request.
 *
 * libmicrohttpd times out silence alone, so a byte now and then would hold a connection for ever.
 * Every function may run concurrently.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct lp_deadline lp_deadline;

typedef struct {
    pthread_mutex_t lock;
    lp_deadline *first;
    double allowed_seconds;
} lp_deadlines;

/* Watches a socket, with the clock running. Remove it before it is closed. NULL without memory. */
lp_deadline *lp_deadlines_add(lp_deadlines *all, int socket);

/* Both take NULL. The clock starts afresh, or stands while the client waits for us. */
void lp_deadlines_set(lp_deadlines *all, lp_deadline *one, bool is_running);
void lp_deadlines_remove(lp_deadlines *all, lp_deadline *one);

/* Shuts down the sockets that are overdue. */
void lp_deadlines_enforce(lp_deadlines *all);
