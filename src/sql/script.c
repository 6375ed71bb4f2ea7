/*
 * script.c: a script is parsed whole, and then run up to its first failure.
 */
#include "base/utf8.h"
#include "ops/confine.h"
#include "sql/names.h"

typedef LP_LIST(lp_sql_statement *) statements;

static const lp_branch VERBS[] = {
    {"OPTIMIZE", lp_parse_optimize},
    {"REORG", lp_parse_reorg},
    {"VACUUM", lp_parse_vacuum},
    {"RESTORE", lp_parse_restore},
    {"ROLLBACK", lp_parse_rollback},
    {"FSCK", lp_parse_fsck},
    {"ALTER", lp_parse_alter},
    {"CONVERT", lp_parse_convert},
    {"CALL", lp_parse_call},
    {"DESCRIBE", lp_parse_describe},
    {"DESC", lp_parse_describe},
    {"SHOW", lp_parse_show},
    {"USE", lp_parse_use},
    {"SET", lp_parse_set},
    {"RESET", lp_parse_reset},
    {"SELECT", lp_parse_select},
    {"WITH", lp_parse_select},
    {"REFRESH", lp_parse_refresh_table},
    {0},
};

/* Finds early what the operation would refuse, so that no part of such a script runs. */
static lp_status check_allowed(const lp_parser *p, const lp_sql_options *options)
{
    const lp_sql_statement *statement = p->statement;
    if (statement->table.path) {
        LP_TRY(lp_confine_name(p->session, statement->table.path, p->err));
    }
    if (statement->request.operation) {
        LP_TRY(lp_confine_request(p->session, &statement->request, p->err));
    }
    if (statement->writes && options->is_read_only) {
        return lp_fail(
            p->err, LP_REFUSED,
            "the statement on line %zu would change a table, and this session only reads",
            lp_utf8_locate(p->lexer->source, statement->offset).line);
    }
    return LP_OK;
}

static lp_status parse_statement(lp_parser *p)
{
    lp_sql_statement *statement = p->statement;
    statement->offset = lp_parser_offset(p);
    statement->explains = lp_parser_accept(p, "EXPLAIN");
    (void)(statement->explains && lp_parser_accept(p, "PLAN FOR"));
    LP_TRY(lp_parser_branch(p, VERBS, "a statement such as OPTIMIZE, VACUUM, CALL or SELECT"));
    if (!lp_parser_at_end(p)) {
        return lp_lexer_expected(p->lexer, "';' or the end", p->err);
    }
    if (statement->explains ||
        (statement->writes && lp_request_get(&statement->request, "dry_run")->number)) {
        statement->writes = false;
    }
    return lp_parser_text_since(p, statement->offset, &statement->text);
}

static lp_status parse_script(const lp_session *session, const lp_sql_options *options,
                              lp_lexer *lexer, statements *out, lp_error *err)
{
    while (lp_lexer_peek(lexer, 0)->kind != LP_TOKEN_END) {
        if (lp_lexer_accept(lexer, ";")) {
            continue;
        }
        lp_parser p = {lexer, lexer->arena, session, LP_NEW(lexer->arena, lp_sql_statement, 1),
                       err};
        LP_TRY_ALLOC(p.statement && LP_PUSH(p.arena, out, p.statement), err);
        LP_TRY(parse_statement(&p));
        LP_TRY(check_allowed(&p, options));
    }
    return LP_OK;
}

static lp_status run_step(lp_step *step, lp_json *done, lp_error *err)
{
    const lp_sql_name *table = &step->statement->table;
    lp_row_sink *sink = step->options->results;
    lp_step_begin(step);
    LP_TRY(lp_check_cancelled(step->session->context, err));
    LP_TRY(table->path || table->parts.count > 0 ? lp_sql_resolve(step, table, err) : LP_OK);
    LP_TRY(step->statement->run(step, err));
    LP_TRY(lp_json_check(step->result, err));
    if (sink) {
        return sink->accept(sink, step->result, err);
    }
    return lp_json_push(step->arena, done, step->result) ? LP_OK : lp_no_memory(err);
}

static lp_status run_script(const lp_step *model, const lp_lexer *lexer, const statements *script,
                            lp_json *done, lp_error *err)
{
    for (size_t i = 0; i < script->count; i++) {
        lp_arena passing = {0};
        lp_step step = *model;
        step.statement = script->items[i];
        step.arena = model->options->results ? &passing : model->arena;
        const lp_status status = run_step(&step, done, err);
        lp_step_end(&step);
        lp_arena_release(&passing);
        const bool has_caret = status == LP_USAGE && strchr(err->message, '\n');
        if (status != LP_OK && script->count > 1 && !has_caret) {
            lp_error_note(err, "in statement %zu of %zu, on line %zu", i + 1, script->count,
                          lp_utf8_locate(lexer->source, step.statement->offset).line);
        }
        LP_TRY(status);
    }
    return LP_OK;
}

lp_status lp_sql_run(const lp_session *session, const lp_sql_options *options, lp_cursor script,
                     lp_arena *arena, lp_json **result, lp_error *err)
{
    *result = NULL;
    lp_json *object = lp_json_object(arena);
    lp_json *done = lp_json_set(arena, object, "statements", lp_json_array(arena));
    LP_TRY(lp_json_check(object, err));
    *result = object;

    lp_arena parsed = {0};
    lp_sql_state own_state = {0};
    lp_lexer lexer;
    statements list = {0};
    const lp_step model = {.session = session,
                           .options = options,
                           .state = options->state ? options->state : &own_state,
                           .arena = arena};
    lp_status status = lp_lexer_start(&lexer, script, &parsed, err);
    if (status == LP_OK) {
        status = parse_script(session, options, &lexer, &list, err);
    }
    if (status == LP_OK) {
        status = run_script(&model, &lexer, &list, done, err);
    }
    lp_arena_release(&own_state.arena);
    lp_arena_release(&parsed);
    return status;
}
