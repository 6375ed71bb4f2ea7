#include "ops/call.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "ops/confine.h"
#include "ops/pattern.h"

const char *lp_status_code(lp_status status)
{
    static const char *const codes[] = {
        [LP_OK] = "ok",
        [LP_NO_MEMORY] = "out_of_memory",
        [LP_IO] = "io",
        [LP_CORRUPT] = "corrupt",
        [LP_NOT_FOUND] = "not_found",
        [LP_CANCELLED] = "interrupted",
        [LP_USAGE] = "usage",
        [LP_REFUSED] = "refused",
        [LP_CONFLICT] = "conflict",
        [LP_OUTCOME_UNKNOWN] = "outcome_unknown",
    };
    return codes[status];
}

static bool fits_column(const lp_json *value, lp_column_type type)
{
    static const lp_json_kind kinds[] = {
        [LP_COLUMN_BOOLEAN] = LP_JSON_BOOLEAN, [LP_COLUMN_INTEGER] = LP_JSON_NUMBER,
        [LP_COLUMN_REAL] = LP_JSON_NUMBER,     [LP_COLUMN_TEXT] = LP_JSON_STRING,
        [LP_COLUMN_LIST] = LP_JSON_ARRAY,      [LP_COLUMN_OBJECT] = LP_JSON_OBJECT,
    };
    return value->kind == LP_JSON_NULL || value->kind == kinds[type];
}

static bool is_declared(const lp_operation *operation, const lp_json_member *member)
{
    for (const lp_result_column *column = operation->columns; column->name; column++) {
        if (strcmp(column->name, member->key) == 0) {
            return fits_column(member->value, column->type);
        }
    }
    return strcmp(member->key, "warnings") == 0;
}

/* Gives a result every declared key, so that users can rely on them and the declaration is true. */
static void complete_result(lp_call *call)
{
    const lp_operation *operation = call->request->operation;
    for (size_t i = 0; i < call->result->members.count; i++) {
        assert(is_declared(operation, &call->result->members.items[i]));
    }
    for (const lp_result_column *column = operation->columns; column->name; column++) {
        const bool streamed = call->session->rows && operation->rows_column &&
                              strcmp(column->name, operation->rows_column) == 0;
        if (!streamed && !lp_json_get(call->result, column->name)) {
            lp_json_set(call->arena, call->result, column->name, lp_json_null(call->arena));
        }
    }
}

lp_status lp_call_run(const lp_session *session, const lp_request *request, const lp_target *target,
                      lp_arena *arena, lp_json **result, lp_error *err)
{
    const lp_operation *operation = request->operation;
    assert(!lp_request_missing(request));
    *result = NULL;
    LP_TRY(lp_confine_request(session, request, err));
    LP_TRY_ALLOC(*result = lp_json_object(arena), err);
    lp_call call = {.session = session,
                    .request = request,
                    .arguments = request->arguments,
                    .result = *result,
                    .arena = arena,
                    .target = target};
    lp_json_set(arena, call.result, "warnings", lp_json_array(arena));
    if (operation->rows_column && !session->rows) {
        lp_json_set(arena, call.result, operation->rows_column, lp_json_array(arena));
    }

    const lp_status status = operation->run(&call, err);
    lp_open_dataset_release(&call.dataset);
    lp_table_close(call.table);
    lp_target_close(session, &call.own_target);
    lp_arena_release(&call.scratch);
    if (status == LP_OK) {
        complete_result(&call);
    }

    lp_error incomplete;
    if (lp_json_check(call.result, &incomplete) != LP_OK) {
        *result = NULL;
        return status == LP_OK ? lp_no_memory(err) : status;
    }
    return status;
}

lp_status lp_operation_run(const lp_session *session, const lp_request *request, lp_arena *arena,
                           lp_json **result, lp_error *err)
{
    bool is_pattern;
    *result = NULL;
    LP_TRY(lp_confine_request(session, request, err));
    LP_TRY(lp_pattern_detect(session, request, &is_pattern, err));
    return is_pattern ? lp_pattern_run(session, request, arena, result, err)
                      : lp_call_run(session, request, NULL, arena, result, err);
}

lp_status lp_call_open_target(lp_call *call, lp_error *err)
{
    if (!call->target) {
        const char *table = lp_request_get(call->request, "table")->text;
        LP_TRY(lp_target_open(call->session, table, &call->own_target, err));
        call->target = &call->own_target;
    }
    return LP_OK;
}

static void report_identity(lp_call *call)
{
    lp_json_set_text(call->arena, call->result, "location", call->table->location);
    lp_json_set_text(call->arena, call->result, "format", call->table->format);
}

lp_status lp_call_open_dataset(lp_call *call, const lp_dataset_request *request, lp_error *err)
{
    LP_TRY(lp_call_open_target(call, err));
    lp_open_dataset_release(&call->dataset);
    lp_table_close(call->table);
    const lp_status status =
        lp_dataset_open(call->session, call->target, request, &call->dataset, err);
    call->table = call->dataset.table;
    LP_TRY(status);
    report_identity(call);
    return LP_OK;
}

lp_status lp_call_open_newest(lp_call *call, lp_error *err)
{
    if (call->request->operation->effect == LP_EFFECT_READS) {
        return lp_call_open_dataset(call, &(lp_dataset_request){.mode = LP_DATASET_CURRENT}, err);
    }
    lp_table *table;
    LP_TRY(lp_call_open_target(call, err));
    LP_TRY(lp_target_open_table(call->session, call->target, &table, err));
    call->table = table;
    report_identity(call);
    return LP_OK;
}

lp_status lp_call_open_table(lp_call *call, lp_error *err)
{
    LP_TRY(lp_call_open_newest(call, err));
    const lp_argument *version = lp_request_get(call->request, "version");
    return version->given ? lp_call_reopen_table(call, version->number, err) : LP_OK;
}

lp_status lp_call_claim_table(lp_call *call, bool changes, lp_error *err)
{
    const lp_claim_request request = {.work_dir = lp_request_get(call->request, "work_dir")->text,
                                      .output = lp_request_get(call->request, "output")->text,
                                      .changes = changes};
    lp_table *table = call->table;
    if (!table->swaps_files) {
        /* A pattern may find folders beside tables, so a work folder that is not needed passes. */
        return request.output ? lp_fail(err, LP_USAGE,
                                        "--output is for plain folders; %s is a table (%s), whose "
                                        "commits are atomic",
                                        table->location, table->format)
                              : LP_OK;
    }
    lp_texts notes = {0};
    LP_TRY(table->ops->claim(table, &request, &call->scratch, &notes, err));
    for (size_t i = 0; i < notes.count; i++) {
        lp_call_warn(call, "%s", notes.items[i]);
    }
    return changes && !request.output ? lp_call_reopen_table(call, LP_VERSION_HEAD, err) : LP_OK;
}

void lp_call_warn_of_window(lp_call *call, bool is_plan)
{
    if (call->table->has_swap_window) {
        lp_call_warn(call,
                     "files cannot be swapped atomically here, so for a short window in each "
                     "folder a reader %s some rows twice; 'optimize --output DIR' writes a copy "
                     "instead",
                     is_plan ? "could see" : "may have seen");
    }
}

lp_status lp_call_reopen_table(lp_call *call, int64_t version, lp_error *err)
{
    lp_table *reopened;
    LP_TRY(call->table->ops->reopen(call->table, version, &reopened, err));
    reopened->commits_are_checked = call->table->commits_are_checked;
    lp_table_close(call->table);
    call->table = reopened;
    return LP_OK;
}

lp_status lp_call_record_parameters(lp_call *call, lp_properties *out, lp_error *err)
{
    const lp_parameter *parameters = call->request->operation->parameters;
    for (size_t i = 0; parameters[i].name; i++) {
        if (call->arguments[i].given && !parameters[i].positional) {
            LP_TRY_ALLOC(
                lp_properties_set(out, &call->scratch, parameters[i].name, call->arguments[i].text),
                err);
        }
    }
    return LP_OK;
}

lp_status lp_call_add_row(lp_call *call, const lp_json *row, lp_error *err)
{
    LP_TRY(lp_json_check(row, err));
    lp_row_sink *sink = call->session->rows;
    if (sink) {
        return sink->accept(sink, row, err);
    }
    lp_json *rows = lp_json_get(call->result, call->request->operation->rows_column);
    LP_TRY_ALLOC(lp_json_push(call->arena, rows, lp_json_clone(call->arena, row)), err);
    return LP_OK;
}

void lp_call_warn(lp_call *call, const char *format, ...)
{
    char text[LP_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    lp_json_push(call->arena, lp_json_get(call->result, "warnings"),
                 lp_json_text(call->arena, text));
}

void lp_call_begin_phase(lp_call *call, const char *phase, int64_t total_bytes)
{
    lp_progress *progress = &call->session->context->progress;
    atomic_store(&progress->bytes_total, 0);
    atomic_store(&progress->bytes_done, 0);
    atomic_store(&progress->phase, phase);
    atomic_store(&progress->bytes_total, total_bytes);
}
