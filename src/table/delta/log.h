/*
 * log.h: what lies in `_delta_log`, by name alone.
 *
 * The listing is the truth. `_last_checkpoint` only saves other readers from listing, and may be
 * stale or absent, so we write it and never rely on it.
 */
#pragma once

#include "store/store.h"

typedef struct {
    const char *location;
    int64_t version;
    int64_t size;
    int64_t modified_ms;
    int64_t part; /* of a multi-part checkpoint, from one; otherwise both are zero */
    int64_t parts;
    bool is_parquet;
} lp_delta_log_file;

typedef LP_LIST(lp_delta_log_file) lp_delta_log_files;

/* A checkpoint with all its parts. Only reading it tells whether its sidecars are there. */
typedef struct {
    int64_t version;
    const lp_delta_log_file *parts;
    size_t part_count;
} lp_delta_checkpoint;

/* Every list is in order of version. Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_delta_log_files commits;
    lp_delta_log_files checkpoint_files;      /* of incomplete checkpoints, too */
    lp_delta_log_files others;                /* checksums, and compactions by first version */
    LP_LIST(lp_delta_checkpoint) checkpoints; /* a version may have several */
    int64_t head;                             /* the highest version named, or -1 */
} lp_delta_log;

/* Lists the log of the table at `root`. Release it after a failure, too. */
lp_status lp_delta_log_list(lp_store *store, const char *root, lp_delta_log *log, lp_error *err);
void lp_delta_log_release(lp_delta_log *log);

/* NULL if absent. */
const lp_delta_log_file *lp_delta_log_commit(const lp_delta_log *log, int64_t version);

/* The first version from `first` to `last` that has no commit file, or -1. */
int64_t lp_delta_log_first_gap(const lp_delta_log *log, int64_t first, int64_t last);

/* The version of the newest checkpoint that has all its parts, or -1. */
int64_t lp_delta_log_newest_checkpoint(const lp_delta_log *log);

/* These return NULL when out of memory. */
char *lp_delta_log_location(lp_arena *arena, const char *root, const char *name);
char *lp_delta_commit_location(lp_arena *arena, const char *root, int64_t version);
char *lp_delta_checkpoint_location(lp_arena *arena, const char *root, int64_t version);
