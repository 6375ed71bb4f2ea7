/*
 * sql_command.h: `lakepack sql`: a script, or a shell.
 */
#pragma once

#include "cli/printer.h"
#include "cli/progress.h"
#include "sql/sql.h"

extern const lp_operation lp_sql_operation;

typedef enum { LP_FORMAT_TABLE, LP_FORMAT_CSV } lp_result_format;

/* Runs scripts one after another, and prints each statement's result as it is done. */
typedef struct {
    lp_row_sink sink;
    const lp_session *session;
    lp_printer *printer;
    lp_result_format format;
    lp_sql_options options;
    lp_sql_state state;
    size_t results_shown;
    bool has_run_any;
} lp_sql_console;

lp_status lp_sql_console_run(lp_sql_console *console, lp_cursor script, lp_error *err);

/* sql_results.c: both print one item of `statements`, which has columns. */
void lp_sql_print_table(const lp_json *statement, lp_screen *screen);
void lp_sql_print_csv(const lp_json *statement, lp_screen *screen);

/* sql_shell.c: reads statements from the terminal until the user leaves. */
lp_status lp_sql_shell(lp_sql_console *console, lp_error *err);
