/*
 * unborn_log.h: the log folder that a creation leaves on local disk if it dies before version zero.
 * Any log folder makes its parent count as a table, so it has to go.
 */
#pragma once

#include "store/store.h"

/* Whether `root` has a log folder that holds nothing but our own unfinished writes. */
bool lp_delta_has_unborn_log(lp_store *store, const char *root);

/* Removes such a folder. No creation may be at work on it. Failures pass. */
void lp_delta_clear_unborn_log(lp_store *store, const char *root);
