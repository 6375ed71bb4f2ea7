/*
 * sql.h: running the maintenance statements of Dremio, Delta, Spark and Trino.
 */
#pragma once

#include "ops/operation.h"

typedef struct {
    bool force;        /* lifts the retention guards */
    bool is_read_only; /* a script that would change anything is LP_REFUSED before any of it runs */
    lp_runner *writer; /* runs the requests that write; NULL to run them in the session */
} lp_sql_options;

/*
 * Parses a whole script, and runs it up to its first failure. The result is there after a failure
 * too, unless it is NULL: {statements: [{statement, columns: [name], rows: [[value]], warnings}]}.
 */
lp_status lp_sql_run(const lp_session *session, const lp_sql_options *options, lp_cursor script,
                     lp_arena *arena, lp_json **result, lp_error *err);
