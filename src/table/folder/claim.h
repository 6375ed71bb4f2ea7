/*
 * claim.h: a folder's workplace and version and, for a run that changes it, the sole right to.
 *
 * An entry is carried out in three steps: it is written as pending; its swaps run; and those that
 * happened are written to the journal. Whoever takes the lock first settles a pending entry.
 */
#pragma once

#include "table/folder/swap.h"

/* The versions of a folder that one run opens share it. */
typedef struct {
    lp_context *context;
    lp_workplace place;
    int64_t version;    /* the newest */
    lp_lock *lock;      /* NULL unless the folder may be changed */
    const char *output; /* where a copy goes instead, or NULL */
    bool is_pending;    /* a swap is under way or was interrupted, so rows may be there twice */

    int users;
    lp_arena arena;
} lp_claim;

/* Finds the workplace and the newest version, and writes nothing. `work_dir` may be NULL. */
lp_status lp_claim_open(lp_context *context, lp_store *store, const char *location,
                        const char *work_dir, lp_claim **out, lp_error *err);

/* Takes the lock and settles what a killed run left. `*recovery` says how, or is NULL. */
lp_status lp_claim_lock(lp_claim *claim, const char **recovery, lp_error *err);

/* What became of one swap. */
typedef struct {
    bool happened;
    bool was_atomic;
    lp_status status; /* why it did not happen */
    const char *failure;
} lp_swap_fate;

/*
 * Completes the entry, whose swaps come parents first, and carries it out. If no swap happened, no
 * version is made. After a failure, the next run settles whatever is unfinished.
 */
lp_status lp_claim_commit(lp_claim *claim, lp_journal_entry *entry, lp_arena *arena,
                          lp_swap_fate *fates, lp_error *err);

/* How many folders deep a swap is. */
size_t lp_swap_depth(const lp_swap *swap);

/* Takes NULL. */
void lp_claim_release(lp_claim *claim);
