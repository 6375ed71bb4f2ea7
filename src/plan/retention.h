/*
 * retention.h: how long a vacuum keeps things, from what was asked and what the table says.
 */
#pragma once

#include "table/survey.h"

/* Each number is LP_UNKNOWN unless it was given. */
typedef struct {
    int64_t retain_ms;
    int64_t keep_last;
    int64_t orphan_age_ms;
    bool force;
} lp_retention_wish;

/*
 * Fills in what was not given. LP_REFUSED, unless forced, for a retention shorter than the table's
 * or an orphan age under a week.
 */
lp_status lp_retention_decide(lp_retention_wish *wish, const lp_retention_rules *rules,
                              lp_error *err);
