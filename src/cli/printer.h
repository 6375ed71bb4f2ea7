/*
 * printer.h: a command's output, for people or as one JSON object. Rows are printed as they come.
 */
#pragma once

#include "cli/progress.h"
#include "cli/screen.h"
#include "ops/operation.h"

typedef struct {
    lp_row_sink sink;
    const lp_operation *operation; /* NULL if no command was named */
    bool json;
    bool quiet;
    lp_screen out;
    lp_screen errors;
    lp_progress_bar *bar; /* while a command runs */
    size_t rows;
    const lp_json *warned_of;
    size_t warnings; /* those of it that have been shown */
    lp_buffer text;
} lp_printer;

void lp_printer_open(lp_printer *printer, const lp_operation *operation, bool json, bool quiet);

/* The printer that a command's session sends its rows to. */
static inline lp_printer *lp_printer_of(const lp_session *session)
{
    return (lp_printer *)session->rows;
}

/* For an error that does not end the command. */
void lp_printer_show_error(lp_printer *printer, lp_status status, const lp_error *err);

/* Prints the result, which may be NULL, and the error unless `status` is LP_OK. */
void lp_printer_report(lp_printer *printer, const lp_json *result, lp_status status,
                       const lp_error *err);

/* Shows those of the result's warnings that have not been shown yet. */
void lp_printer_show_warnings(lp_printer *printer, const lp_json *result);

/* Ends the output, and returns the exit code for a command that ended with `status`. */
int lp_printer_close(lp_printer *printer, lp_status status);
