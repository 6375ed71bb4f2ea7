/*
 * limit.h: sizes that no real input has, refused before memory is spent on them.
 * docs/limits.md lists every limit. One that only a single file applies is stated in that file.
 */
#pragma once

#include "base/bytes.h"

#define LP_LARGEST_WHOLE_FILE (4 * LP_GB) /* metadata is read whole; data files never need be */
#define LP_LARGEST_REPLY LP_GB            /* a catalog's may hold all of a table's metadata */

/* Sets the message "`what` is larger than the limit of 4 GB". */
void lp_limit_report(const char *what, int64_t limit, lp_error *err);

/* LP_REFUSED and not LP_CORRUPT, which lets callers conclude that no engine reads the file. */
static inline lp_status lp_limit_check(const char *what, uint64_t size, int64_t limit,
                                       lp_error *err)
{
    if (size <= (uint64_t)limit) {
        return LP_OK;
    }
    lp_limit_report(what, limit, err);
    return LP_REFUSED;
}
