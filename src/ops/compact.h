/*
 * compact.h: rewriting a table's data files until they are settled.
 */
#pragma once

#include "ops/arrangement.h"
#include "ops/tally.h"

/* Takes the tasks of a dry run. They and the rewriter last for the call. */
typedef struct lp_task_sink lp_task_sink;
struct lp_task_sink {
    lp_status (*accept)(lp_task_sink *sink, const lp_rewriter *rewriter,
                        const lp_planned_tasks *tasks, lp_error *err);
};

typedef struct {
    lp_plan_rules rules;
    const char *where;           /* selects partitions; may be NULL */
    const char *matching;        /* selects files, by their statistics too; may be NULL */
    const lp_compression *codec; /* NULL for the table's */
    int64_t commit_every;        /* input bytes; zero for one commit */
    int64_t max_commits;         /* zero for no limit */
    lp_properties parameters;    /* for the table's history */
    const char *output;          /* where a copy of the files in scope goes, or NULL */
    lp_order_request order;
    int64_t max_bytes; /* of input; zero for no limit */
    bool migrate;      /* move files of earlier partition specs into the current one */
    bool verify;
    bool decode_all;
    bool dry_run;
    lp_task_sink *sink; /* may be NULL */
} lp_compaction;

/*
 * The first commit after an upgrade to row lineage gives every file its row ids. Tasks that were
 * planned before it would write those rows without them, so they must all be in that commit.
 */
bool lp_tasks_await_row_ids(const lp_planned_tasks *tasks, const lp_write_spec *spec);

/* Works on the call's table, which it may reopen. Tasks lost to conflicts are only tallied. */
lp_status lp_compact(lp_call *call, const lp_compaction *compaction, lp_tally *tally,
                     lp_error *err);
