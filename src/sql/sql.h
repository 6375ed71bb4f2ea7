/*
 * sql.h: running the maintenance statements of Dremio, Delta, Spark and Trino.
 */
#pragma once

#include "ops/operation.h"

/* The other engines' settings that we honour. */
typedef enum {
    LP_SETTING_NONE, /* never set */
    LP_SETTING_RETENTION_CHECK,
    LP_SETTING_LITE_VACUUM,
    LP_SETTING_MIN_FILE_SIZE,
    LP_SETTING_MAX_FILE_SIZE,
    LP_SETTING_EXPIRY_FLOOR, /* Trino's least retention for each of its statements */
    LP_SETTING_ORPHANS_FLOOR,
    LP_SETTING_VACUUM_FLOOR,
    LP_SETTING_COUNT,
} lp_sql_setting;

/* What USE and SET have changed. Zero is the start; release the arena at the end. */
typedef struct {
    lp_arena arena;
    const char *catalog; /* a configured one's name, or NULL for the session's */
    lp_texts namespace_parts;
    lp_argument settings[LP_SETTING_COUNT]; /* without their text */
} lp_sql_state;

typedef struct {
    bool force;        /* lifts the retention guards */
    bool is_read_only; /* a script that would change anything is LP_REFUSED before any of it runs */
    lp_runner *writer; /* runs the requests that write; NULL to run them in the session */
    lp_sql_state *state;  /* carries USE and SET from script to script; may be NULL */
    lp_row_sink *results; /* takes each item of `statements` as it is done, instead; may be NULL */
} lp_sql_options;

/*
 * Parses a whole script, and runs it up to its first failure. The result is there after a failure
 * too, unless it is NULL: {statements: [{statement, columns: [name], rows: [[value]], warnings}]}.
 * It lists the statements that succeeded. Each also has `dry_run`, `writes` and `plan`.
 */
lp_status lp_sql_run(const lp_session *session, const lp_sql_options *options, lp_cursor script,
                     lp_arena *arena, lp_json **result, lp_error *err);

/* The tables that a statement can name without a catalog, sorted; for completing names. */
lp_status lp_sql_list_tables(const lp_session *session, const lp_sql_state *state, lp_arena *arena,
                             lp_texts *out, lp_error *err);
