/*
 * outline.h: an even sample of a task's keys. Sorted, it shows what rows are still to come, so that
 * files can be planned although a merge yields its rows a batch at a time.
 */
#pragma once

#include "rewrite/sort/block.h"

/* Zero, with the two limits, is empty. */
typedef struct {
    size_t most_keys;
    size_t most_bytes;

    size_t rows;
    lp_pq_value_buffer sample; /* long keys are cut short */
    int halvings;              /* each key stands for two to this power of rows */
    lp_cursor *keys;           /* the sample in order, once finished */
} lp_outline;

lp_status lp_outline_add(lp_outline *outline, const lp_block_set *set, const lp_block *block,
                         lp_error *err);
lp_status lp_outline_finish(lp_outline *outline, lp_error *err);

/* The keys of the rows that are left of a segment. */
typedef struct {
    const lp_cursor *keys;
    size_t count;
    double rows_per_key;
} lp_outlook;

/* `key` is the next row's. `rows_done` of its segment, whose prefix has that length, came before.
 */
lp_outlook lp_outline_ahead(const lp_outline *outline, lp_cursor key, size_t segment_length,
                            size_t rows_done);

void lp_outline_release(lp_outline *outline);
