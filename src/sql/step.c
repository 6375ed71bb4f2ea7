#include "sql/step.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/iso8601.h"
#include "ops/confine.h"

void lp_step_begin(lp_step *step)
{
    static const char *const lists[] = {"columns", "rows", "warnings"};
    const lp_sql_statement *statement = step->statement;
    lp_arena *arena = step->arena;
    step->request = statement->request;
    step->result = lp_json_object(arena);
    lp_json_set_text(arena, step->result, "statement", statement->text);
    for (size_t i = 0; i < LP_COUNT(lists); i++) {
        lp_json_set(arena, step->result, lists[i], lp_json_array(arena));
    }
    const bool is_dry_run =
        statement->request.operation && lp_request_get(&statement->request, "dry_run")->number;
    lp_json_set_boolean(arena, step->result, "dry_run", statement->explains || is_dry_run);
    lp_json_set_boolean(arena, step->result, "writes", statement->writes);
    lp_json_set(arena, step->result, "plan",
                statement->explains ? lp_json_array(arena) : lp_json_null(arena));
    for (size_t i = 0; i < statement->notices.count; i++) {
        lp_step_warn(step, "%s", statement->notices.items[i]);
    }
}

void lp_step_end(lp_step *step)
{
    lp_step_close_table(step);
    lp_arena_release(&step->scratch);
}

static lp_session session_at(const lp_step *step)
{
    lp_session session = *step->session;
    session.catalog = step->place.catalog;
    session.rows = NULL;
    session.confirmer = NULL;
    return session;
}

static lp_status open_target(lp_step *step, lp_error *err)
{
    const lp_session session = session_at(step);
    return step->target.name ? LP_OK
                             : lp_target_open(&session, step->place.table, &step->target, err);
}

lp_status lp_step_find_table(lp_step *step, lp_error *err)
{
    const lp_session session = session_at(step);
    lp_whereabouts found;
    LP_TRY(open_target(step, err));
    LP_TRY(lp_target_locate(&session, &step->target, &step->scratch, &found, err));
    return step->target.catalog && found.location ? LP_OK : lp_step_open_table(step, err);
}

lp_status lp_step_open_table(lp_step *step, lp_error *err)
{
    const lp_session session = session_at(step);
    const lp_dataset_request request = {.mode = LP_DATASET_CURRENT, .saves_nothing = true};
    lp_open_dataset dataset = {0};
    if (step->table) {
        return LP_OK;
    }
    LP_TRY(open_target(step, err));
    const lp_status status = lp_dataset_open(&session, &step->target, &request, &dataset, err);
    step->table = dataset.table;
    lp_open_dataset_release(&dataset);
    return status;
}

void lp_step_close_table(lp_step *step)
{
    lp_table_close(step->table);
    lp_target_close(step->session, &step->target);
    step->table = NULL;
    step->target = (lp_target){0};
}

lp_status lp_step_set_number(lp_step *step, const char *parameter, int64_t number, const char *unit,
                             lp_error *err)
{
    const char *text = lp_arena_format(&step->scratch, "%" PRId64 "%s", number, unit);
    LP_TRY_ALLOC(text, err);
    return lp_request_set(&step->request, parameter, text, err);
}

static void add_to_plan(lp_step *step, const lp_request *request, const lp_json *outcome)
{
    lp_arena *arena = step->arena;
    lp_json *item = lp_json_push(arena, lp_json_get(step->result, "plan"), lp_json_object(arena));
    lp_json_set_text(arena, item, "command", request->operation->name);
    lp_json *arguments = lp_json_set(arena, item, "arguments", lp_json_object(arena));
    for (size_t i = 0; request->operation->parameters[i].name; i++) {
        if (request->arguments[i].given) {
            lp_json_set_text(arena, arguments, request->operation->parameters[i].name,
                             request->arguments[i].text);
        }
    }
    lp_json_set(arena, item, "result",
                outcome ? lp_json_clone(arena, outcome) : lp_json_null(arena));
}

static lp_status dispatch(lp_step *step, lp_request *request, lp_json **outcome, lp_error *err)
{
    const lp_session session = session_at(step);
    lp_runner *writer = step->statement->writes ? step->options->writer : NULL;
    const char *table = step->place.table;
    if (!writer) {
        LP_TRY(lp_request_set(request, "table", table, err));
        return lp_operation_run(&session, request, &step->scratch, outcome, err);
    }
    /* The writer has a session of its own, so the name must bring its catalog along. */
    if (session.catalog && session.catalog != step->session->catalog) {
        LP_TRY_ALLOC(table = lp_arena_format(&step->scratch, "%s.%s", session.catalog, table), err);
    }
    LP_TRY(lp_request_set(request, "table", table, err));
    LP_TRY(lp_confine_request(&session, request, err));
    return writer->run(writer, request, &step->scratch, outcome, err);
}

lp_status lp_step_operate(lp_step *step, const lp_json **outcome, lp_error *err)
{
    lp_request request = step->request;
    lp_json *result = NULL;
    lp_step_close_table(step);
    if (step->statement->explains && !lp_operation_parameter(request.operation, "dry_run")) {
        LP_TRY(lp_request_set(&request, "table", step->place.table, err));
        add_to_plan(step, &request, NULL);
        *outcome = NULL;
        return LP_OK;
    }
    if (step->statement->explains) {
        LP_TRY(lp_request_set(&request, "dry_run", "true", err));
    } else if (lp_operation_parameter(request.operation, "yes")) {
        LP_TRY(lp_request_set(&request, "yes", "true", err));
    }
    LP_TRY(dispatch(step, &request, &result, err));
    const lp_json *warnings = lp_json_get(result, "warnings");
    for (size_t i = 0; i < lp_json_count(warnings); i++) {
        lp_step_warn(step, "%s", lp_json_as_text(lp_json_at(warnings, i)));
    }
    if (step->statement->explains) {
        add_to_plan(step, &request, result);
    }
    *outcome = result;
    return LP_OK;
}

lp_status lp_step_operate_quietly(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    return lp_step_operate(step, &outcome, err);
}

static lp_json *append(lp_step *step, const char *list, lp_json *value)
{
    return lp_json_push(step->arena, lp_json_get(step->result, list), value);
}

void lp_step_warn(lp_step *step, const char *format, ...)
{
    char text[LP_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    append(step, "warnings", lp_json_text(step->arena, text));
}

void lp_step_name_columns(lp_step *step, const char *names)
{
    while (*names) {
        const size_t length = strcspn(names, " ");
        append(step, "columns", lp_json_string(step->arena, lp_cursor_of(names, length)));
        names += length + (names[length] == ' ');
    }
}

void lp_step_begin_row(lp_step *step)
{
    step->row = append(step, "rows", lp_json_array(step->arena));
}

void lp_step_put(lp_step *step, lp_json *value)
{
    lp_json_push(step->arena, step->row, value);
}

void lp_step_put_text(lp_step *step, const char *text)
{
    lp_step_put(step, lp_json_text(step->arena, text));
}

void lp_step_put_known(lp_step *step, int64_t number)
{
    lp_step_put(step, number == LP_UNKNOWN ? lp_json_null(step->arena)
                                           : lp_json_integer(step->arena, number));
}

void lp_step_put_copy(lp_step *step, const lp_json *value)
{
    lp_step_put(step, value ? lp_json_clone(step->arena, value) : lp_json_null(step->arena));
}

void lp_sql_format_time(lp_int128 nanos, lp_buffer *out)
{
    const size_t start = out->len;
    lp_iso_format_timestamp(nanos, out);
    for (size_t i = start; i < out->len; i++) {
        out->data[i] = out->data[i] == 'T' ? ' ' : out->data[i];
    }
}

void lp_step_put_time(lp_step *step, int64_t milliseconds)
{
    if (milliseconds == LP_UNKNOWN) {
        lp_step_put_text(step, NULL);
        return;
    }
    lp_buffer text = {0};
    lp_sql_format_time((lp_int128)milliseconds * 1000000, &text);
    lp_step_put(step, text.failed ? NULL : lp_json_string(step->arena, lp_buffer_bytes(&text)));
    lp_buffer_release(&text);
}

static void add_column(lp_step *step, const char *column)
{
    lp_step_name_columns(step, column);
    if (!step->row) {
        lp_step_begin_row(step);
    }
}

void lp_step_figure(lp_step *step, const char *column, int64_t number)
{
    add_column(step, column);
    lp_step_put_known(step, number);
}

void lp_step_figure_of(lp_step *step, const char *column, const lp_json *outcome, const char *key)
{
    add_column(step, column);
    lp_step_put_copy(step, lp_json_get(outcome, key));
}

void lp_step_summary(lp_step *step, const char *format, ...)
{
    char text[LP_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    add_column(step, "ok summary");
    lp_step_put(step, lp_json_boolean(step->arena, true));
    lp_step_put_text(step, text);
}

void lp_step_metric(lp_step *step, const char *name, const lp_json *outcome, const char *key)
{
    if (!step->row) {
        lp_step_name_columns(step, "metric_name metric_value");
    }
    lp_step_begin_row(step);
    lp_step_put_text(step, name);
    lp_step_put_known(step, lp_json_integer_or(outcome, key, 0));
}
