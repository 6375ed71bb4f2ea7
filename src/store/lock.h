/*
 * lock.h: one holder at a time for a folder, among processes and machines.
 *
 * On local disk the kernel holds it, until the process ends. Elsewhere it is a lease that a thread
 * renews. That of a killed process is free at once on its own machine, and for others when it
 * lapses.
 */
#pragma once

#include "store/store.h"

typedef struct lp_lock lp_lock;

/* Keeps its files in `folder`. LP_CONFLICT says who has it. */
lp_status lp_lock_take(lp_store *store, const char *folder, lp_lock **out, lp_error *err);

/* LP_CONFLICT if the lease may soon lapse, or has. Safe from several threads. */
lp_status lp_lock_check(lp_lock *lock, lp_error *err);

/* Takes NULL. */
void lp_lock_release(lp_lock *lock);
