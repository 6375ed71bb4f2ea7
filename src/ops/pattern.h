/*
 * pattern.h: one operation, on every table whose name fits a pattern such as 'sales.*'.
 *
 * An operation takes patterns by declaring LP_TOP_PARAMETER. It still sees one table at a time.
 * The result is then {pattern, table_count, failed_count, tables, warnings}, where each of `tables`
 * is the operation's usual result with the table's name as `table`, and an `error` if it failed.
 *
 * One that has a `rank_column` also takes a whole catalog, and its `top` are those that rank
 * highest.
 */
#pragma once

#include "ops/call.h"

#define LP_TOP_PARAMETER \
    { \
        .name = "top", .type = LP_PARAMETER_INTEGER, .placeholder = "N", \
        .help = "With a pattern such as 'sales.*' for TABLE, only the N largest tables", \
        .default_rule = "all", .minimum = 1, .remote = true \
    }

/* LP_USAGE for a pattern that the operation does not take, and for `top` without one. */
lp_status lp_pattern_detect(const lp_session *session, const lp_request *request, bool *is_pattern,
                            lp_error *err);

/* As lp_operation_run. A table's failure stops no other; the gravest is the status. */
lp_status lp_pattern_run(const lp_session *session, const lp_request *request, lp_arena *arena,
                         lp_json **result, lp_error *err);
