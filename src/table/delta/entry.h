/*
 * entry.h: the actions of one file of the log: a commit, a part of a checkpoint, or a sidecar.
 */
#pragma once

#include "table/delta/action.h"
#include "table/delta/log.h"

typedef LP_LIST(lp_json *) lp_delta_json_list;

/* Zero with a `file` is unread. */
typedef struct {
    lp_delta_log_file file;
    bool is_outline; /* set with `file`: its files may be as bare as outline.h leaves them */
    lp_arena arena;
    uint64_t fingerprint; /* of a JSON file's bytes, unless it is an outline */

    lp_delta_file *files; /* adds and removes, in the order written */
    lp_json *protocol;    /* or NULL */
    lp_json *metadata;    /* or NULL */
    lp_delta_json_list transactions;
    lp_delta_json_list domains;
    lp_delta_log_files sidecars;
    lp_texts change_files; /* the paths of its "cdc" actions */

    /* From commitInfo, whose form is the writer's choice. */
    lp_json *info;              /* or NULL */
    const char *transaction_id; /* or NULL */
    int64_t in_commit_ms;       /* or LP_UNKNOWN */
    bool is_our_compaction;
} lp_delta_entry;

/* Fetches and parses one entry, even after a cancellation. Errors name the file. */
lp_status lp_delta_entry_read(lp_store *store, lp_delta_entry *entry, lp_error *err);

/* The same, but only as far as the first action, where an in-commit timestamp must be. */
lp_status lp_delta_entry_read_info(lp_store *store, lp_delta_entry *entry, lp_error *err);

/* Reads many, in parallel. Release them after a failure, too. */
lp_status lp_delta_entries_read(lp_context *context, lp_store *store, lp_delta_entry *entries,
                                size_t count, lp_error *err);
void lp_delta_entries_release(lp_delta_entry *entries, size_t count);

typedef enum {
    LP_DELTA_READ_STATE, /* every action, perhaps without the tags and bounds of files */
    LP_DELTA_READ_ADDS,  /* adds in full, and perhaps nothing else */
} lp_delta_reading;

/* Visits the actions of a log file, each as an object like {"add": ...}. */
lp_status lp_delta_actions_visit(lp_store *store, const lp_delta_log_file *file,
                                 lp_delta_reading reading, lp_json_visitor visit, void *argument,
                                 lp_error *err);

/* The fingerprint that an entry for this JSON file would have now. */
lp_status lp_delta_fingerprint(lp_store *store, const char *location, uint64_t *out, lp_error *err);
