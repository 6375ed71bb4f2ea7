#include "cli/printer.h"

#include <errno.h>

#include "cli/views.h"

static int exit_code(lp_status status)
{
    switch (status) {
    case LP_OK:
        return 0;
    case LP_USAGE:
        return 2;
    case LP_REFUSED:
        return 3;
    case LP_CONFLICT:
        return 4;
    case LP_OUTCOME_UNKNOWN:
        return 5;
    default:
        return 1;
    }
}

static void print_text(lp_printer *printer)
{
    if (printer->text.failed) {
        printer->out.error = ENOMEM;
    }
    lp_screen_write(&printer->out, lp_buffer_bytes(&printer->text));
    printer->text.len = 0;
}

static void print_value(lp_printer *printer, const lp_json *value)
{
    lp_error unused;
    printer->text.failed |= lp_json_write(value, LP_JSON_COMPACT, &printer->text, &unused) != LP_OK;
    print_text(printer);
}

/* Opens the object. Rows come next, if the command has them, since they cannot wait. */
static void begin_json(lp_printer *printer)
{
    const lp_operation *operation = printer->operation;
    lp_screen_print(&printer->out, "{\"json_version\":%d,\"command\":", LP_JSON_VERSION);
    if (!operation) {
        lp_screen_print(&printer->out, "null");
        return;
    }
    lp_screen_print(&printer->out, "\"%s\"", operation->name);
    if (operation->rows_column) {
        lp_screen_print(&printer->out, ",\"%s\":[", operation->rows_column);
    }
}

static lp_status print_row(lp_row_sink *sink, const lp_json *row, lp_error *err)
{
    lp_printer *printer = (lp_printer *)sink;
    const lp_view *view = lp_view_of(printer->operation);
    if (!printer->json && view->show_row) {
        view->show_row(row, &printer->out);
    } else if (printer->json) {
        if (printer->rows == 0) {
            begin_json(printer);
        } else {
            lp_buffer_byte(&printer->text, ',');
        }
        print_value(printer, row);
    }
    printer->rows++;
    return printer->out.error ? lp_fail(err, LP_CANCELLED, "the output is closed") : LP_OK;
}

void lp_printer_open(lp_printer *printer, const lp_operation *operation, bool json, bool quiet)
{
    *printer = (lp_printer){.sink = {print_row},
                            .operation = operation,
                            .json = json,
                            .quiet = quiet,
                            .out = {.file = stdout},
                            .errors = {.file = stderr}};
}

static void end_json(lp_printer *printer, const lp_json *result, lp_status status,
                     const char *message)
{
    lp_screen *out = &printer->out;
    if (printer->rows == 0) {
        begin_json(printer);
    }
    if (printer->operation && printer->operation->rows_column) {
        lp_screen_print(out, "]");
    }
    for (size_t i = 0; i < lp_json_count(result); i++) {
        lp_screen_print(out, ",\"%s\":", result->members.items[i].key);
        print_value(printer, result->members.items[i].value);
    }
    if (!result) {
        lp_screen_print(out, ",\"warnings\":[]");
    }
    if (status != LP_OK) {
        lp_screen_print(out, ",\"error\":{\"code\":\"%s\",\"exit_code\":%d,\"message\":",
                        lp_status_code(status), exit_code(status));
        lp_json_write_string(lp_cursor_of_text(message), &printer->text);
        print_text(printer);
        lp_screen_print(out, "}");
    }
    lp_screen_line(out, "}");
}

/* --quiet hides the report of a change, but not an answer that was asked for. */
static bool is_hidden(const lp_printer *printer, const lp_json *result)
{
    const lp_json *requested = lp_json_get(result, "requested");
    const bool only_shows =
        requested && requested->kind == LP_JSON_ARRAY && !lp_json_count(requested);
    return printer->quiet && printer->operation->effect != LP_EFFECT_READS && !only_shows &&
           !lp_json_boolean_or(result, "dry_run", false) && !lp_json_get(result, "token") &&
           !lp_json_get(result, "tokens");
}

void lp_printer_show_warnings(lp_printer *printer, const lp_json *result)
{
    const lp_json *warnings = lp_json_get(result, "warnings");
    if (warnings != printer->warned_of) { /* a pattern has a result for each table */
        printer->warned_of = warnings;
        printer->warnings = 0;
    }
    while (printer->warnings < lp_json_count(warnings) && !printer->quiet) {
        lp_screen_line(&printer->errors, "lakepack: warning: %s",
                       lp_json_as_text(lp_json_at(warnings, printer->warnings++)));
    }
}

static void print_error(lp_printer *printer, lp_status status, const char *message)
{
    lp_screen *screen = &printer->errors;
    lp_screen_print(screen, "lakepack: %s: ", status == LP_REFUSED ? "refused" : "error");
    if (status != LP_USAGE) {
        lp_screen_line(screen, "%s", message);
        return;
    }
    /* A syntax error shows the user's line, with a caret below it. */
    for (const char *end; (end = strchr(message, '\n')); message = end + 1) {
        lp_screen_line(screen, "%.*s", (int)(end - message), message);
        lp_screen_print(screen, "  ");
    }
    lp_screen_line(screen, "%s", message);
}

void lp_printer_show_error(lp_printer *printer, lp_status status, const lp_error *err)
{
    char text[LP_ERROR_TEXT_SIZE];
    print_error(printer, status, lp_error_text(err, text));
}

static void show_result(lp_printer *printer, const lp_json *result, bool succeeded)
{
    const lp_view *view = lp_view_of(printer->operation);
    if (view->show && !is_hidden(printer, result)) {
        view->show(result, succeeded, &printer->out);
    }
}

/* The results of a pattern, each under its table's name. */
static void show_tables(lp_printer *printer, const lp_json *tables)
{
    const lp_operation *operation = printer->operation;
    const lp_view *view = lp_view_of(operation);
    for (size_t i = 0; i < lp_json_count(tables); i++) {
        const lp_json *result = lp_json_at(tables, i);
        const char *name = lp_json_text_or(result, "table", "");
        const char *failure = lp_json_text_or(lp_json_get(result, "error"), "message", NULL);
        if (lp_json_get(result, "location") && !is_hidden(printer, result)) {
            const lp_json *rows =
                view->show_row ? lp_json_get(result, operation->rows_column) : NULL;
            lp_screen_line(&printer->out, "== %s ==", name);
            for (size_t j = 0; view->show_row && j < lp_json_count(rows); j++) {
                view->show_row(lp_json_at(rows, j), &printer->out);
            }
            show_result(printer, result, !failure);
            lp_screen_newline(&printer->out);
        }
        if (failure) {
            lp_screen_flush(&printer->out);
            lp_screen_line(&printer->errors, "lakepack: %s: %s", name, failure);
        }
    }
}

/* Whether the command stopped only because its rows could not be written. */
static bool stopped_by_output(const lp_printer *printer, lp_status status)
{
    return status == LP_CANCELLED && printer->rows > 0 && printer->out.error != 0;
}

void lp_printer_report(lp_printer *printer, const lp_json *result, lp_status status,
                       const lp_error *err)
{
    char text[LP_ERROR_TEXT_SIZE];
    const char *message = status == LP_OK ? NULL : lp_error_text(err, text);
    if (printer->json) {
        end_json(printer, result, status, message);
    } else if (lp_json_get(result, "pattern")) {
        show_tables(printer, lp_json_get(result, "tables"));
    } else if (result) {
        show_result(printer, result, status == LP_OK);
    }
    lp_screen_flush(&printer->out);
    lp_printer_show_warnings(printer, result);
    if (status != LP_OK && !stopped_by_output(printer, status)) {
        print_error(printer, status, message);
    }
    if (status == LP_USAGE) {
        const lp_operation *operation = printer->operation;
        lp_screen_line(&printer->errors, "See 'lakepack %s%s--help'.",
                       operation ? operation->name : "", operation ? " " : "");
    }
}

int lp_printer_close(lp_printer *printer, lp_status status)
{
    lp_buffer_release(&printer->text);
    lp_screen_flush(&printer->out);
    const int failure = printer->out.error;
    if (failure == EPIPE) {
        /* Whoever closed the pipe has read all that they want. */
        return stopped_by_output(printer, status) ? 0 : exit_code(status);
    }
    if (failure != 0) {
        lp_screen_line(&printer->errors, "lakepack: error: cannot write the output: %s",
                       strerror(failure));
        return exit_code(status == LP_OK ? LP_IO : status);
    }
    return exit_code(status);
}
