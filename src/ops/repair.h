/*
 * repair.h: the second half of `check --repair`, which drops data files that are gone.
 *
 * A missing delete file is never dropped, since the rows that it deleted would come back. It goes
 * only with the last data file that it applies to.
 */
#pragma once

#include "ops/call.h"

#define LP_REPAIR_COLUMN \
    { \
        "repair", LP_COLUMN_OBJECT, "The files that a repair drops, and the rows lost with them" \
    }

/*
 * Reports what dropping `missing`, of the table's `file_count` files, loses. Unless it is a dry
 * run, it then asks, and commits.
 */
lp_status lp_repair(lp_call *call, const lp_file_list *missing, size_t file_count, bool dry_run,
                    lp_error *err);
