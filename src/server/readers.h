/*
 * readers.h: the requests that open tables on their connection's own thread.
 *
 * Each gets its own store, since a catalog's settings cover a whole one. Only a few run at a time,
 * so that a crowd of clients cannot take the memory and the processors from the jobs.
 */
#pragma once

#include <pthread.h>

#include "ops/operation.h"

typedef struct lp_reader lp_reader;
struct lp_reader {
    lp_session session;
    lp_context context;
    lp_reader *next;
};

typedef struct {
    const lp_session *model;

    pthread_mutex_t lock;
    pthread_cond_t turn_freed;
    size_t free_turns;
    lp_reader *open;
    bool is_cancelled;
} lp_readers;

void lp_readers_init(lp_readers *readers, const lp_session *model);

/* Waits for a turn, and makes a session like the model. End it after a failure too. */
lp_status lp_readers_begin(lp_readers *readers, lp_reader *reader, lp_error *err);
void lp_readers_end(lp_readers *readers, lp_reader *reader);

/* Around a long wait, so that another reader has the turn meanwhile. */
void lp_readers_give_turn(lp_readers *readers);
void lp_readers_take_turn(lp_readers *readers);

/* Interrupts every reader, now and from now on. */
void lp_readers_cancel(lp_readers *readers);
