/*
 * select.h: which files of a table are worth rewriting, and why the others are not.
 */
#pragma once

#include "model/task.h"
#include "plan/sizes.h"

/* A data file that this many delete files apply to is rewritten. */
enum { LP_MANY_DELETE_FILES = 10 };

enum { LP_DEFAULT_MIN_INPUT_FILES = 5 };

typedef struct {
    lp_file_sizes sizes;
    int64_t min_input_files;
    double purge_ratio;    /* a file with this share of its rows deleted is rewritten */
    int64_t purge_deletes; /* and one with this many delete files; zero for the usual number */
    bool all;
    bool
        sorts_outputs; /* a partition's candidates then make one task, whose files do not overlap */
} lp_plan_rules;

typedef struct {
    const lp_data_file *file;
    bool needs_purge;
} lp_candidate;

/* What is to be done in one partition. Candidates are in arrival order. */
typedef struct {
    const lp_partition *partition;
    size_t file_count;
    size_t small_count;

    LP_LIST(lp_candidate) packed; /* rewritten together */
    double packed_bytes;
    LP_LIST(lp_candidate) oversized; /* each rewritten alone */

    LP_LIST(lp_kept_file) kept; /* files that we cannot rewrite */
    const char *skip_reason;    /* set if there is no candidate */
} lp_selection;

typedef LP_LIST(lp_selection) lp_selections;

/* Why a file is never rewritten, or NULL. */
const char *lp_file_obstacle(const lp_data_file *file);

/* Gives one selection for each partition of `files`, in the order of their values. */
lp_status lp_plan_select(const lp_plan_rules *rules, const lp_file_list *files, lp_arena *arena,
                         lp_selections *out, lp_error *err);

/* What the committed tasks of one partition did to it. Zero is nothing. */
typedef struct {
    int64_t small_files_gained; /* may be negative */
    bool may_have_new_candidate;
} lp_aftermath;

void lp_aftermath_add(lp_aftermath *aftermath, const lp_plan_rules *rules,
                      const lp_task_result *committed);

/* False if planning the partition again might find work that our own commits made. */
bool lp_aftermath_is_settled(const lp_aftermath *aftermath, const lp_plan_rules *rules,
                             const lp_selection *selection);
