/*
 * sorter.h: pours sources into new files, with their rows arranged as the task asks.
 *
 *   sources --> intake --> keys --> shuffle --> radix sort --+------------------------+--> filer
 *      |                                                     +--> spill --+           |
 *      +--> presorted: checked, and read in order ------------------------+--> merge -+
 */
#pragma once

#include "rewrite/budget.h"
#include "rewrite/rewrite.h"
#include "rewrite/source.h"

/* All is borrowed until the sorter is destroyed. */
typedef struct {
    const lp_rewriter *rewriter;
    lp_store *sink; /* NULL to count the bytes only */
    const lp_task *task;
    const lp_file_list *inputs;
    const lp_deleted_rows *deleted; /* one for each input */
    const lp_write_spec *spec;
    const lp_pq_schema *target;
    lp_compression compression;
    const lp_properties *marks; /* footer keys, read when a file ends */
    lp_arena *arena;            /* for the entries of the outputs */
} lp_sort_job;

typedef struct lp_sorter lp_sorter;

/* What the task needs in order not to spill, by a guess at how well its inputs are compressed. */
int64_t lp_sorter_memory_wanted(const lp_write_spec *spec, const lp_task *task);

/* How the part of a task's memory that serves to open inputs and to write outputs is divided. */
lp_task_budget lp_sorter_budget(const lp_write_spec *spec, int64_t memory);

/* The sorter is the caller's even on failure. */
lp_status lp_sorter_create(const lp_sort_job *job, lp_sorter **out, lp_error *err);

/* Takes all of a bound source's live rows. It is borrowed until the next drain. */
lp_status lp_sorter_add(lp_sorter *sorter, const lp_source *source, lp_error *err);
lp_status lp_sorter_drain(lp_sorter *sorter, lp_error *err);

/* Writes the files. */
lp_status lp_sorter_finish(lp_sorter *sorter, lp_error *err);

/* The finished files, which are the caller's even after a failure. */
lp_file_list lp_sorter_outputs(const lp_sorter *sorter);

void lp_sorter_destroy(lp_sorter *sorter);
