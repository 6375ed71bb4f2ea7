/*
 * landing.h: whether a commit file that we created is part of the table.
 *
 * However short the time between listing the log and creating the file, the process may have been
 * suspended in it while the log was cleaned up or the table made anew.
 */
#pragma once

#include "table/delta/snapshot.h"

/*
 * LP_OK unless there is evidence against `version`, which was planned on `start`.
 * LP_CONFLICT: no reader will replay it, and its file has been deleted again.
 * LP_OUTCOME_UNKNOWN: the evidence is not conclusive.
 */
lp_status lp_delta_confirm_landing(const lp_delta_snapshot *start, int64_t version, lp_error *err);
