/*
 * pass.h: merges those of a task's inputs that can share files with the first of them.
 * Files differ in ways that no page can state: calendar marks, the layout of variants, and where no
 * table governs them, their whole stored form.
 */
#pragma once

#include "rewrite/rewrite.h"

typedef struct {
    lp_task_result merged;
    lp_file_list deferred; /* for another pass; fewer than the inputs */
} lp_pass_result;

/*
 * With a NULL sink nothing is written, and the outputs only tell their sizes. The result lives in
 * `arena`, and lists the finished outputs even after a failure.
 */
lp_status lp_pass_run(const lp_rewriter *rewriter, lp_store *sink, const lp_task *task,
                      const lp_file_list *inputs, lp_arena *arena, lp_pass_result *out,
                      lp_error *err);
