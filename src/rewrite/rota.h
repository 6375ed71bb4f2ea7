/*
 * rota.h: runs work on every column again and again, starting with those that took longest the last
 * time, so that no thread is left alone with a slow one at the end.
 */
#pragma once

#include "base/pool.h"

/* Zero is ready. */
typedef struct {
    struct lp_rota_turn *turns;
    lp_work work;
    void *argument;
} lp_rota;

/* As lp_parallel_for. `count` must be the same each time. */
lp_status lp_rota_run(lp_rota *rota, lp_pool *pool, size_t count, lp_work work, void *argument,
                      lp_error *err);
void lp_rota_release(lp_rota *rota);
