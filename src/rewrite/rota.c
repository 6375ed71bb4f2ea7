#include "rewrite/rota.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct lp_rota_turn {
    size_t index;
    double seconds;
} turn;

static lp_status take_turn(void *argument, size_t index, lp_error *err)
{
    const lp_rota *rota = argument;
    const double start = lp_clock_elapsed();
    const lp_status status = rota->work(rota->argument, rota->turns[index].index, err);
    rota->turns[index].seconds = rota->turns[index].seconds / 2 + lp_clock_elapsed() - start;
    return status;
}

static int slowest_first(const void *a, const void *b)
{
    const double first = ((const turn *)a)->seconds;
    const double second = ((const turn *)b)->seconds;
    return (first < second) - (first > second);
}

lp_status lp_rota_run(lp_rota *rota, lp_pool *pool, size_t count, lp_work work, void *argument,
                      lp_error *err)
{
    if (!rota->turns) {
        LP_TRY_ALLOC(rota->turns = lp_alloc_zeroed(count, sizeof *rota->turns), err);
        for (size_t i = 0; i < count; i++) {
            rota->turns[i].index = i;
        }
    }
    rota->work = work;
    rota->argument = argument;
    LP_TRY(lp_parallel_for(pool, count, take_turn, rota, err));
    qsort(rota->turns, count, sizeof *rota->turns, slowest_first);
    return LP_OK;
}

void lp_rota_release(lp_rota *rota)
{
    lp_free(rota->turns);
    rota->turns = NULL;
}
