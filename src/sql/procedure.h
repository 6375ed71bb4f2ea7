/*
 * procedure.h: Spark's CALL and Trino's EXECUTE, whose arguments are named or positional.
 */
#pragma once

#include "sql/step.h"

typedef enum {
    LP_SQL_TABLE, /* a text, which becomes the statement's table */
    LP_SQL_TEXT,
    LP_SQL_INTEGER,
    LP_SQL_BOOLEAN,
    LP_SQL_TIME,
    LP_SQL_ARRAY,
    LP_SQL_MAP,
} lp_sql_type;

typedef enum {
    LP_SQL_OPTIONAL,
    LP_SQL_REQUIRED,
    LP_SQL_TUNING,  /* it only tunes the other engine: a notice */
    LP_SQL_LACKING, /* it would change the result: refused, unless it is false */
} lp_sql_role;

typedef struct {
    const char *name;
    lp_sql_type type;
    lp_sql_role role;
} lp_sql_parameter;

typedef struct lp_sql_value lp_sql_value;
struct lp_sql_value {
    const char *text; /* NULL if it was not given; a time is in ISO 8601 */
    int64_t number;   /* an integer, a boolean, or a time's milliseconds */
    size_t offset;
    LP_LIST(lp_sql_value) items; /* a map's keys and values alternate */
};

enum { LP_SQL_MOST_ARGUMENTS = 12 };

typedef struct {
    const char *name;
    lp_sql_parameter parameters[LP_SQL_MOST_ARGUMENTS]; /* in their positional order */
    lp_status (*build)(lp_parser *p, const lp_sql_value *arguments);
} lp_procedure;

/* Takes a constant of the type. NULL leaves it as not given. */
lp_status lp_parser_value(lp_parser *p, lp_sql_type type, lp_sql_value *out);

/* Passes an argument on to the request, if it was given. */
lp_status lp_parser_pass(lp_parser *p, const lp_sql_value *value, const char *parameter);

extern const lp_procedure lp_rewrite_data_files;
extern const lp_procedure lp_rewrite_manifests;
extern const lp_procedure lp_expire_snapshots;
extern const lp_procedure lp_remove_orphan_files;
extern const lp_procedure lp_rollback_to_snapshot;
extern const lp_procedure lp_rollback_to_timestamp;
extern const lp_procedure lp_set_current_snapshot;

extern const lp_procedure lp_trino_optimize;
extern const lp_procedure lp_trino_optimize_manifests;
extern const lp_procedure lp_trino_expire_snapshots;
extern const lp_procedure lp_trino_remove_orphan_files;
extern const lp_procedure lp_trino_rollback_to_snapshot;
extern const lp_procedure lp_trino_vacuum;
