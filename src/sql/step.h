/*
 * step.h: one run of a statement. Its result is built as in json.h: running out of memory is
 * sticky.
 */
#pragma once

#include "ops/dataset.h"
#include "sql/statement.h"

/* Where a table is, as ops/target.h takes it. */
typedef struct {
    const char *catalog; /* for lp_session.catalog; may be NULL */
    const char *table;
} lp_sql_place;

struct lp_step {
    const lp_session *session;
    const lp_sql_options *options;
    lp_sql_state *state;
    const lp_sql_statement *statement;

    lp_arena *arena; /* the result's */
    lp_arena scratch;
    lp_json *result;
    lp_json *row; /* the newest */

    lp_request request; /* a copy of the statement's, to be completed */
    lp_sql_place place; /* of the statement's table */
    lp_target target;
    lp_table *table; /* set while one is open */
};

/* Gives the result its keys. */
void lp_step_begin(lp_step *step);
void lp_step_end(lp_step *step);

/* LP_NOT_FOUND unless `step->place` holds a table. A folder of a catalog's is not listed. */
lp_status lp_step_find_table(lp_step *step, lp_error *err);

/*
 * Opens the table at `step->place`, unless it is open. A folder is listed, but of the files that a
 * refresh has seen only the changed ones are opened.
 */
lp_status lp_step_open_table(lp_step *step, lp_error *err);
void lp_step_close_table(lp_step *step);

/* Adds a number to the request, followed by its unit, which may be empty. */
lp_status lp_step_set_number(lp_step *step, const char *parameter, int64_t number, const char *unit,
                             lp_error *err);

/*
 * Runs the request on the table at `step->place`. Under EXPLAIN it is a dry run; of an operation
 * that has none, the outcome is NULL.
 */
lp_status lp_step_operate(lp_step *step, const lp_json **outcome, lp_error *err);

/* For a statement that returns nothing. */
lp_status lp_step_operate_quietly(lp_step *step, lp_error *err);

void lp_step_warn(lp_step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A result of many rows: name the columns, separated by spaces; then begin each row and fill it. */
void lp_step_name_columns(lp_step *step, const char *names);
void lp_step_begin_row(lp_step *step);
void lp_step_put(lp_step *step, lp_json *value);
void lp_step_put_text(lp_step *step, const char *text);
void lp_step_put_known(lp_step *step, int64_t number);      /* null for LP_UNKNOWN */
void lp_step_put_copy(lp_step *step, const lp_json *value); /* null for NULL */
void lp_step_put_time(lp_step *step, int64_t milliseconds); /* null for LP_UNKNOWN */

/* A result of one row: each call adds a column and its value. */
void lp_step_figure(lp_step *step, const char *column, int64_t number);
void lp_step_figure_of(lp_step *step, const char *column, const lp_json *outcome, const char *key);

/* Dremio's `ok` and `summary`. */
void lp_step_summary(lp_step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Trino's `metric_name` and `metric_value`: each call adds a row. */
void lp_step_metric(lp_step *step, const char *name, const lp_json *outcome, const char *key);

/* Appends a time as SQL writes it: "2026-10-01 14:30:05.25", in UTC. */
void lp_sql_format_time(lp_int128 nanos, lp_buffer *out);
