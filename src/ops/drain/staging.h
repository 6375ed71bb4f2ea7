/*
 * staging.h: what a drain needs of the place that it takes rows from: a table, or a folder.
 */
#pragma once

#include "ops/call.h"
#include "table/receipt.h"

typedef struct lp_staging lp_staging;

typedef struct {
    /* Reopens it, and lists what is there now into `files` and `left`. */
    lp_status (*survey)(lp_staging *staging, bool dry_run, lp_error *err);

    /* Notes in the receipt the surveyed files that were read, copying into `arena`. */
    lp_status (*itemize)(lp_staging *staging, const lp_file_list *taken, lp_arena *arena,
                         lp_receipt *receipt, lp_error *err);

    /* LP_CONFLICT unless each of these surveyed files still has the rows that it had. */
    lp_status (*check_unchanged)(lp_staging *staging, const lp_file_list *files, lp_error *err);

    /* For a receipt just opened: makes sure that no compaction of ours can still commit. */
    lp_status (*fence)(lp_staging *staging, const lp_receipt *receipt, lp_error *err);

    /*
     * Removes the rows of a committed receipt, and no others. It may be repeated, and run by
     * several processes at once. It may replace `table`, which voids the survey.
     */
    lp_status (*empty)(lp_staging *staging, const lp_receipt *receipt, lp_error *err);
} lp_staging_ops;

struct lp_staging {
    const lp_staging_ops *ops;
    lp_call *call;
    lp_table *table;
    const char *root; /* lasts as long as the call */

    /* The survey, which lives in `arena`. */
    lp_arena arena;
    lp_file_list files; /* oldest first */
    LP_LIST(lp_kept_file) left;
    lp_map identities; /* in a folder: by location */

    int64_t files_removed;
};

extern const lp_staging_ops lp_staging_table_ops;
extern const lp_staging_ops lp_staging_folder_ops;

/* Closes `table`, and forgets its survey. NULL closes the staging area. */
void lp_staging_replace_table(lp_staging *staging, lp_table *table);

/* Lists the table's files, and sorts them into `files` and `left`. */
lp_status lp_staging_list(lp_staging *staging, lp_error *err);

/* Puts `left` in the call's result. */
void lp_staging_report_left(const lp_staging *staging);

/* How a receipt names a file, so that it holds if staging is reached by another path. */
const char *lp_staged_path(const lp_table *table, const lp_data_file *file);

/* Adds each file under its location. */
lp_status lp_files_index(const lp_file_list *files, lp_map *out, lp_error *err);
