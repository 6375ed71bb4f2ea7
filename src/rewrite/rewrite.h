/*
 * rewrite.h: running tasks. A task reads its inputs, drops their deleted rows and writes the rest
 * into new files. It knows the table only through the write spec, and commits nothing.
 */
#pragma once

#include "model/task.h"
#include "model/write_spec.h"
#include "store/store.h"

/* What the tasks of one run share. */
typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_write_spec *spec;
    bool verify;     /* read the outputs back, and compare every row with the inputs */
    bool decode_all; /* reuse no page and no dictionary */
    int64_t memory;  /* what one task may hold; set by lp_rewrite_share_memory */
} lp_rewriter;

/* What one task may hold: all that is free, until memory has been shared. */
static inline int64_t lp_rewriter_memory(const lp_rewriter *rewriter)
{
    return rewriter->memory > 0 ? rewriter->memory : (int64_t)lp_memory_available();
}

/* Whether a task waits on a network. Such tasks run on the I/O pool, several for each core. */
bool lp_rewriter_waits(const lp_rewriter *rewriter, const lp_task *task);

/* Shares the free memory among tasks, and returns how many of these may run at a time. */
size_t lp_rewrite_share_memory(lp_rewriter *rewriter, const lp_task *tasks, size_t task_count);

/*
 * Runs one task on the compute pool, adding the input bytes to the context's progress as it goes.
 * Several may run at once, each with an arena of its own, in which the result lives.
 *
 * Inputs that cannot be rewritten, or whose rewrite would gain nothing, are kept with a reason.
 * After a failure, whatever the task wrote has been deleted.
 */
lp_status lp_rewrite_run(const lp_rewriter *rewriter, const lp_task *task, lp_arena *arena,
                         lp_task_result *out, lp_error *err);

/* Deletes the outputs of a result that is certain not to have been committed. */
void lp_rewrite_discard(lp_store *store, const lp_task_result *result);

/* Output bytes per input byte, from merging the first few megabytes of `files`. Writes nothing. */
lp_status lp_rewrite_estimate_ratio(const lp_rewriter *rewriter, const lp_file_list *files,
                                    double *ratio, lp_error *err);
