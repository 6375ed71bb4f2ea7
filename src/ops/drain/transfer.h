/*
 * transfer.h: moving the rows of a staging area into the call's table, each exactly once.
 * transfer.c lists what that rests on.
 */
#pragma once

#include "ops/drain/staging.h"

typedef struct {
    int64_t target_size; /* or LP_UNKNOWN */
    bool verify;
    bool abandon; /* close the receipts that cannot be settled */
    bool dry_run;
} lp_transfer_options;

/* What was committed; in a dry run, what would be. */
typedef struct {
    bool changed;
    int64_t version; /* the table's, afterwards */
    int64_t receipt; /* or LP_UNKNOWN */
    int64_t files_taken;
    int64_t bytes_taken;
    int64_t rows;
    int64_t files_added;
    int64_t bytes_added;
    int64_t receipts_finished; /* of other runs */
} lp_transfer_result;

/* It may reopen both tables. The result holds after a failure too. */
lp_status lp_transfer(lp_staging *staging, const lp_transfer_options *options,
                      lp_transfer_result *out, lp_error *err);
