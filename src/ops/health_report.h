/*
 * health_report.h: a table's health, for describe and advise.
 */
#pragma once

#include "ops/call.h"
#include "plan/health.h"

#define LP_HEALTH_COLUMNS \
    {"health", LP_COLUMN_INTEGER, "From 0 to 100"}, \
        {"grade", LP_COLUMN_TEXT, "good from 80, fair from 50, else poor"}, \
    { \
        "scores", LP_COLUMN_OBJECT, "The same for each aspect; null where it was not measured" \
    }

void lp_report_health(lp_call *call, const lp_health *health);
