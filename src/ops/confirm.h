/*
 * confirm.h: showing what an operation is about to do, and getting the user's consent.
 *
 * The operation declares both parameters, and a `dry_run` column. It fills its result with the
 * plan, which is then the dry run's output and the preview alike.
 */
#pragma once

#include "ops/call.h"

#define LP_DRY_RUN_PARAMETER \
    { \
        .name = "dry_run", .type = LP_PARAMETER_FLAG, \
        .help = "Show the preview, and change nothing", .remote = true \
    }
#define LP_YES_PARAMETER \
    { \
        .name = "yes", .type = LP_PARAMETER_FLAG, .help = "Go ahead without asking", \
        .remote = true \
    }

/*
 * LP_USAGE if the request is neither a dry run nor confirmed, and there is nobody to ask. Call it
 * before any work: a script must fail on its first run, not on the first that has work to do.
 */
lp_status lp_call_check_confirmable(const lp_call *call, lp_error *err);

/*
 * LP_OK if the request says yes, or the user does on seeing the result so far and the question,
 * such as "Delete these files?". LP_REFUSED if the user declines. Not for a dry run.
 */
lp_status lp_call_confirm(lp_call *call, const char *question, lp_error *err);
