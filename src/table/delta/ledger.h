/*
 * ledger.h: the live files of one version after another, in a single pass over the log. It tells
 * what each commit added and removed, and how many of each version's files are gone.
 */
#pragma once

#include "store/presence.h"
#include "table/delta/snapshot.h"
#include "table/history.h"

/* Set the first two members, which are borrowed, and leave the rest zero. */
typedef struct {
    const char *root;
    lp_presence *presence; /* NULL unless missing files are to be counted */

    int64_t missing_files; /* of the current version */

    lp_map files; /* by path, whatever the vector */
    lp_arena arena;
} lp_delta_ledger;

/* Forgets every file. */
void lp_delta_ledger_clear(lp_delta_ledger *ledger);

/* Starts from a version's files. */
lp_status lp_delta_ledger_seed(lp_delta_ledger *ledger, const lp_delta_snapshot *snapshot,
                               lp_error *err);

/* Applies the next commit, and fills the record's counts. It need not know the files removed. */
lp_status lp_delta_ledger_apply(lp_delta_ledger *ledger, const lp_delta_entry *commit,
                                lp_version_record *record, lp_error *err);

/* The oldest version from which on every file that is now live has been so; -1 for any. */
int64_t lp_delta_ledger_newest_arrival(const lp_delta_ledger *ledger);
