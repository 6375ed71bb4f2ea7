/*
 * snapshot.h: the state of a table at one version, from replaying its log
 * (PROTOCOL.md, "Action Reconciliation"). Nothing here interprets the protocol or the schema.
 */
#pragma once

#include "table/delta/entry.h"

/* Zero is empty. */
typedef struct {
    lp_context *context; /* all three are borrowed */
    lp_store *store;
    const char *root;

    lp_delta_log log; /* as it was listed */
    int64_t version;
    int64_t checkpoint_version; /* where the replay started, or -1 */

    /* What was replayed, in order: a checkpoint's parts, its sidecars, and then commits. */
    LP_LIST(lp_delta_entry *) entries;
    size_t commit_count;

    /* This version's own commit, whether or not it was replayed; NULL if the log has lost it. */
    const lp_delta_entry *commit;

    lp_json *protocol;
    lp_json *metadata;
    lp_map files;        /* lp_delta_file_key to the newest lp_delta_file: live, or a tombstone */
    lp_map transactions; /* application id to the value of "txn" */
    lp_map domains;      /* name to the value of "domainMetadata"; NULL once removed */
    lp_arena arena;
} lp_delta_snapshot;

/*
 * Replays up to `version`, or the newest for a negative one. A checkpoint that lacks a part or a
 * sidecar is passed over; one that is damaged is an error. LP_NOT_FOUND: there is no such version,
 * or no longer. Release the snapshot after a failure, too.
 */
lp_status lp_delta_snapshot_load(lp_context *context, lp_store *store, const char *root,
                                 int64_t version, lp_delta_snapshot *snapshot, lp_error *err);
void lp_delta_snapshot_release(lp_delta_snapshot *snapshot);

/*
 * Reads the log again to visit each live file with its whole add action, statistics and tags
 * included. `add` may be changed, with `scratch` for what is added; both are valid for the call.
 */
typedef lp_status (*lp_delta_add_visitor)(void *argument, lp_delta_file *file, lp_json *add,
                                          lp_arena *scratch, lp_error *err);
lp_status lp_delta_snapshot_each_add(const lp_delta_snapshot *snapshot, lp_delta_add_visitor visit,
                                     void *argument, lp_error *err);

/*
 * LP_CONFLICT unless `log`, a later listing, is still this table's: one dropped and made again
 * in the same place reuses the version numbers.
 */
lp_status lp_delta_snapshot_check_origin(const lp_delta_snapshot *snapshot, const lp_delta_log *log,
                                         lp_error *err);
