/*
 * tally.h: what a compaction did, or would do, added up over its rounds and commits.
 *
 * Figures are net: a file that one round wrote and a later one replaced is in none of them.
 * Running out of memory is sticky, since the report must not fail work that is being committed.
 */
#pragma once

#include "ops/call.h"
#include "ops/execute.h"

/* A table may hold millions of files that we cannot rewrite. All are counted. */
enum { LP_MOST_KEPT_LISTED = 1000 };

typedef struct {
    int64_t files;
    int64_t bytes;
} lp_amount;

/* Zero for no file. */
typedef struct {
    int64_t smallest;
    int64_t largest;
} lp_size_range;

typedef struct {
    lp_call *call;
    lp_amount before; /* the whole table; LP_UNKNOWN until its files are listed */
    lp_amount removed;
    lp_amount added;
    lp_size_range removed_sizes;
    lp_size_range added_sizes; /* of every output, even one that a later round replaced */
    int64_t rows_written;
    int64_t rows_deleted;
    int64_t delete_files_removed;
    int64_t commit_count;
    int64_t version;
    lp_page_counts pages;

    bool limited; /* work was left undone for the limit on bytes */
    int64_t conflict_count;
    const char *first_conflict;

    lp_json *tasks;
    lp_json *skipped;
    lp_map written; /* our outputs, by location */
    lp_map kept;    /* the reason, by location; NULL for a file that was replaced after all */
    bool incomplete;
} lp_tally;

/* The call's table must be open. */
void lp_tally_open(lp_tally *tally, lp_call *call);

void lp_tally_table(lp_tally *tally, const lp_file_list *files);
void lp_tally_kept(lp_tally *tally, const lp_kept_file *kept);
void lp_tally_selection(lp_tally *tally, const lp_selection *selection);
void lp_tally_planned(lp_tally *tally, const lp_planned_task *planned);
void lp_tally_job(lp_tally *tally, const lp_job *job);
void lp_tally_commit(lp_tally *tally, const lp_commit_result *commit);

/* Whether the file is an output of this run. */
bool lp_tally_has_written(const lp_tally *tally, const lp_data_file *file);

/* Writes the figures into the call's result, and releases the tally. */
void lp_tally_close(lp_tally *tally);
