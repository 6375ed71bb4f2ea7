/*
 * commit.h: the loop that turns a change, planned on one version, into the log's next version.
 *
 * 1. Every commit between the planned version and ours has been read, and shown to the change.
 *    If one of them is gone, or the table was made anew, nothing is committed.
 * 2. A commit file is created only if absent, so one writer wins each version.
 * 3. After a create that did not plainly succeed or fail, that version decides: it carries our
 *    txnId, or another's. Until it has been read, the outcome is unknown.
 * 4. A free name is not enough, since cleanup frees the names below a checkpoint. A commit counts
 *    only once a listing shows that readers will replay it.
 */
#pragma once

#include "table/delta/table.h"

/* One attempt at a commit, which the change fills. */
typedef struct {
    int64_t version;
    int64_t now_ms;
    int64_t next_row_id; /* advance it past the ids that new files take */
    lp_arena arena;
    lp_json *metrics; /* commitInfo's operationMetrics */
    lp_buffer actions;
} lp_delta_draft;

typedef struct {
    const char *operation;
    const lp_properties *parameters;
    bool is_blind_append; /* it read nothing */
    bool changes_data;

    /*
     * Shown each commit that came first, in order, unless NULL. One that changes the protocol or
     * the metadata in a way that matters has ended the loop already.
     */
    lp_status (*rebase)(void *argument, const lp_delta_entry *winner, lp_error *err);

    /* Writes the actions, afresh for each attempt. LP_CONFLICT if none is left. */
    lp_status (*write)(void *argument, lp_delta_draft *draft, lp_error *err);
    void *argument;
} lp_delta_transaction;

/* Sets `changed`, `version` and `attempts`. Failures mean what they do in lp_table_ops.commit. */
lp_status lp_delta_commit(lp_delta_table *table, const lp_delta_transaction *transaction,
                          lp_commit_result *out, lp_error *err);

/* Writes an append's actions and metrics. The table needs only its metadata and settings. */
lp_status lp_delta_draft_append(lp_delta_table *table, const lp_file_list *files,
                                lp_delta_draft *draft, lp_error *err);

void lp_delta_draft_metric(lp_delta_draft *draft, const char *name, int64_t value);

/* Gives the add of a file of so many rows the next row ids. `name` is for the error. */
lp_status lp_delta_draft_row_ids(lp_delta_draft *draft, const char *name, int64_t rows,
                                 lp_json *add, lp_arena *arena, lp_error *err);

/* A commitInfo with the members that all our commits have. */
lp_json *lp_delta_commit_info(const char *operation, const lp_properties *parameters,
                              const char *transaction_id, int64_t now_ms, lp_arena *arena);
