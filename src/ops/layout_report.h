/*
 * layout_report.h: a table's layout and how well its files follow it, for describe and layout.
 */
#pragma once

#include "ops/call.h"
#include "plan/vitals.h"

#define LP_PARTITION_BY_COLUMN \
    { \
        "partition_by", LP_COLUMN_LIST, "The partition fields of new data" \
    }
#define LP_LAYOUT_COLUMN \
    { \
        "layout", LP_COLUMN_OBJECT, "The order of rows, and how well files can be skipped by it" \
    }
#define LP_KEYS_PARAMETER \
    { \
        .name = "keys", .type = LP_PARAMETER_TEXT, .placeholder = "COLUMNS", \
        .help = "Measure depth and file skipping on these columns", \
        .default_rule = "those of the table's layout", .remote = true \
    }

/*
 * Sets both columns of the result, from the call's table and the request's `keys`. `vitals`, which
 * may be NULL, gets what was found of the table's own layout.
 */
lp_status lp_report_layout(lp_call *call, lp_layout_vitals *vitals, lp_error *err);
