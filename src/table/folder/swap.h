/*
 * swap.h: exchanging the files of one folder for others. swap.c lists what it guarantees.
 */
#pragma once

#include "store/lock.h"
#include "table/folder/journal.h"

/* One swap of the pending entry. */
typedef struct {
    lp_context *context;
    const lp_workplace *place;
    lp_lock *lock;
    const lp_journal_entry *entry;
    size_t index;
    bool is_recovery; /* its own run has ended, and users may have tidied up since */
} lp_swap_job;

/*
 * LP_CONFLICT if a leaving file has changed. After any failure the swap must be settled.
 * `*was_atomic` is false if readers may have seen its rows twice.
 */
lp_status lp_swap_run(const lp_swap_job *job, bool *was_atomic, lp_error *err);

/* Finishes or undoes a swap that stopped anywhere, or never began. It may itself be repeated. */
lp_status lp_swap_settle(const lp_swap_job *job, bool *happened, lp_error *err);
