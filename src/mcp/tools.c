#include "mcp/tools.h"

#include "mcp/bound.h"
#include "mcp/list_tables.h"
#include "ops/fields.h"
#include "ops/registry.h"
#include "ops/result.h"

static const struct {
    const char *name;
    const char *operation;
    const char *title; /* where two tools share an operation */
} TOOLS[] = {
    {"list_tables", NULL, NULL},
    {"describe_table", "describe", NULL},
    {"advise_table", "advise", NULL},
    {"get_table_history", "history", NULL},
    {"list_table_files", "files", NULL},
    {"check_table", "check", NULL},
    {"optimize_table", "optimize", NULL},
    {"vacuum_table", "vacuum", NULL},
    {"rollback_table", "restore", "Take a table back to an earlier version"},
    {"restore_table", "restore", "Take a table back to an earlier time"},
    {"refresh_table", "refresh", NULL},
};

/* NULL if it is not offered. */
static const lp_operation *operation_at(const lp_toolbox *tools, size_t index)
{
    const char *name = TOOLS[index].operation;
    const lp_operation *operation = name ? lp_operation_find(name) : &lp_list_tables_operation;
    return operation && (operation->effect == LP_EFFECT_READS || !tools->is_read_only) ? operation
                                                                                       : NULL;
}

const lp_operation *lp_tools_find(const lp_toolbox *tools, const char *name)
{
    for (size_t i = 0; i < LP_COUNT(TOOLS); i++) {
        if (strcmp(TOOLS[i].name, name) == 0) {
            return operation_at(tools, i);
        }
    }
    return NULL;
}

/* A restore deletes no file, but readers lose rows by it, so an agent's user should be asked. */
static lp_json *annotate(const lp_operation *operation, lp_arena *arena)
{
    lp_json *hints = lp_json_object(arena);
    lp_json_set_boolean(arena, hints, "readOnlyHint", operation->effect == LP_EFFECT_READS);
    lp_json_set_boolean(arena, hints, "destructiveHint",
                        operation->effect == LP_EFFECT_DESTROYS ||
                            operation == &lp_restore_operation);
    lp_json_set_boolean(arena, hints, "openWorldHint", false);
    return hints;
}

lp_json *lp_tools_list(const lp_toolbox *tools, lp_arena *arena)
{
    lp_json *list = lp_json_array(arena);
    for (size_t i = 0; i < LP_COUNT(TOOLS); i++) {
        const lp_operation *operation = operation_at(tools, i);
        if (!operation) {
            continue;
        }
        const lp_fields fields = {tools->session, operation, .takes_table = true};
        lp_json *tool = lp_json_push(arena, list, lp_json_object(arena));
        lp_json_set_text(arena, tool, "name", TOOLS[i].name);
        lp_json_set_text(arena, tool, "title",
                         TOOLS[i].title ? TOOLS[i].title : operation->summary);
        lp_json_set(arena, tool, "description", lp_fields_describe(&fields, arena));
        lp_json_set(arena, tool, "inputSchema", lp_fields_request_schema(&fields, arena));
        lp_json_set(arena, tool, "annotations", annotate(operation, arena));
    }
    return list;
}

/* Keeps the rows that a reply could show, and counts the rest. */
typedef struct {
    lp_row_sink sink;
    lp_arena *arena;
    lp_json *kept;
    size_t count;
} first_rows;

static lp_status keep_row(lp_row_sink *sink, const lp_json *row, lp_error *err)
{
    first_rows *rows = (first_rows *)sink;
    if (rows->count++ < LP_MOST_REPLY_ITEMS) {
        LP_TRY_ALLOC(lp_json_push(rows->arena, rows->kept, lp_json_clone(rows->arena, row)), err);
    }
    return LP_OK;
}

static lp_status run(const lp_fields *fields, const lp_json *arguments, lp_arena *arena,
                     lp_json **result, lp_error *err)
{
    lp_request request;
    LP_TRY(lp_fields_read(fields, NULL, arguments, arena, &request, err));
    first_rows rows = {{keep_row}, arena, lp_json_array(arena), 0};
    lp_session session = *fields->session;
    session.rows = &rows.sink;
    const lp_status status = lp_operation_run(&session, &request, arena, result, err);
    const char *column = fields->operation->rows_column;
    if (*result && column && !lp_json_get(*result, "pattern")) {
        lp_json_set(arena, *result, column, rows.kept);
        if (rows.count > lp_json_count(rows.kept)) {
            lp_bound_note(*result, column, rows.count, arena);
        }
    }
    return status;
}

static void add_text(lp_arena *arena, lp_json *content, lp_buffer *text)
{
    lp_json *block = lp_json_push(arena, content, lp_json_object(arena));
    lp_json_set_text(arena, block, "type", "text");
    lp_result_take_text(arena, block, "text", text);
}

lp_json *lp_tools_call(const lp_session *session, const lp_operation *operation,
                       const lp_json *arguments, lp_arena *arena)
{
    const lp_fields fields = {session, operation, .takes_table = true};
    lp_json *result = NULL;
    lp_error err;
    const lp_status status = run(&fields, arguments, arena, &result, &err);

    lp_json *reply = lp_json_object(arena);
    lp_json *content = lp_json_set(arena, reply, "content", lp_json_array(arena));
    lp_json_set_boolean(arena, reply, "isError", status != LP_OK);
    lp_buffer text = {0};
    if (status != LP_OK) {
        char message[LP_ERROR_TEXT_SIZE];
        lp_buffer_format(&text, "%s: ", lp_status_code(status));
        lp_fields_respell(&fields, lp_error_text(&err, message), &text);
        add_text(arena, content, &text);
    }
    if (result) {
        text.failed = lp_bound_result(result, arena, &err) != LP_OK ||
                      lp_json_write(result, LP_JSON_COMPACT, &text, &err) != LP_OK;
        add_text(arena, content, &text);
        lp_json_set(arena, reply, "structuredContent", result);
    }
    return lp_json_check(reply, &err) == LP_OK ? reply : NULL;
}
