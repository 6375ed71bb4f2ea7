/*
 * commit_safety.h: whether creating a file can decide a race between writers.
 *
 * On S3 it can only if the service honours the condition, which we try out, and if every other
 * writer sends one, which only the user knows. The other stores always can.
 */
#pragma once

#include "store/store.h"

/* The store setting, and its values. */
#define LP_COMMIT_SAFETY "commit-safety"
#define LP_CONDITIONAL_WRITERS "conditional"
#define LP_SOLE_WRITER "sole-writer"

/*
 * For a table whose commits are files created in `folder`, before anything is written for one.
 * LP_REFUSED explains what the user must declare. May briefly create a hidden object in the folder.
 */
lp_status lp_store_check_commits(lp_store *store, const char *folder, lp_error *err);
