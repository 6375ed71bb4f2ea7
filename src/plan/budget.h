/*
 * budget.h: how many more bytes a run may rewrite.
 */
#pragma once

#include "model/file.h"

#define LP_OVER_BUDGET "its next step needs more than --max-bytes leaves"

/* Zero is no limit. */
typedef struct {
    bool is_limited;
    int64_t left;
    bool fell_short; /* some work was left out for it */
} lp_budget;

static inline bool lp_budget_allows(const lp_budget *budget, double bytes)
{
    return !budget->is_limited || bytes <= (double)budget->left;
}

static inline void lp_budget_spend(lp_budget *budget, int64_t bytes)
{
    budget->left = LP_MAX(budget->left - bytes, 0);
}
