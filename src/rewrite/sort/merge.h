/*
 * merge.h: merges runs of sorted rows. Of equal rows, those of an earlier run come first.
 */
#pragma once

#include "rewrite/sort/block.h"

typedef struct {
    /* The next block, with its keys, and the caller's even on failure. No rows at the end. */
    lp_status (*next)(void *state, lp_block *out, lp_error *err);
    void *state;
} lp_run;

/*
 * Blocks join the set while they are needed. Beside one for each run, it holds up to about
 * `spent_memory` of blocks whose rows wait for the consumer.
 */
lp_status lp_merge(lp_block_set *set, const lp_run *runs, size_t run_count, size_t spent_memory,
                   lp_row_consumer consume, void *argument, lp_error *err);
