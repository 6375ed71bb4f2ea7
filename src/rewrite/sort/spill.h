/*
 * spill.h: runs of sorted rows, in a temporary file. Shared dictionaries stay in memory.
 */
#pragma once

#include "base/scratch_file.h"
#include "rewrite/sort/merge.h"

/* Zero beyond the first group of fields, which the caller sets and keeps alive. */
typedef struct {
    lp_context *context;
    lp_block_set *set;
    size_t block_size;

    /* While merging: for one block of each run, and as much again for those that were used up. */
    size_t merge_memory;

    lp_scratch_file file;
    lp_buffer extents; /* where each block is */
    lp_buffer runs;
} lp_spill;

/* Writes the rows as one run. */
lp_status lp_spill_add(lp_spill *spill, const lp_row_ref *refs, size_t count, lp_error *err);

static inline bool lp_spill_is_empty(const lp_spill *spill)
{
    return spill->runs.len == 0;
}

/* Merges runs until all can be read at once, and appends an lp_run for each that is left. */
lp_status lp_spill_read(lp_spill *spill, lp_buffer *runs, lp_error *err);

void lp_spill_close(lp_spill *spill);
