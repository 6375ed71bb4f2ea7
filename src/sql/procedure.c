#include "sql/procedure.h"

#include <strings.h>

#include "base/ascii.h"
#include "base/iso8601.h"
#include "base/suggest.h"
#include "base/units.h"
#include "model/sql_literal.h"

static const lp_procedure *const CALLED[] = {
    &lp_rewrite_data_files,   &lp_rewrite_manifests,    &lp_expire_snapshots,
    &lp_remove_orphan_files,  &lp_rollback_to_snapshot, &lp_rollback_to_timestamp,
    &lp_set_current_snapshot, &lp_trino_vacuum,         NULL,
};

static const lp_procedure *const EXECUTED[] = {
    &lp_trino_optimize,
    &lp_trino_optimize_manifests,
    &lp_trino_expire_snapshots,
    &lp_trino_remove_orphan_files,
    &lp_trino_rollback_to_snapshot,
    NULL,
};

/* Spark marks a long with an L, which makes it a word. */
static lp_status read_literal(lp_parser *p, lp_literal *out)
{
    const bool negative = lp_token_is(lp_lexer_peek(p->lexer, 0), "-");
    const lp_token *token = lp_lexer_peek(p->lexer, negative);
    const size_t digits = strspn(token->text, "0123456789");
    if (token->kind != LP_TOKEN_WORD || digits == 0 || strcasecmp(token->text + digits, "L") != 0) {
        return lp_literal_read(p->lexer, out, p->err);
    }
    p->lexer->next += 1 + negative;
    const char *text =
        lp_arena_format(p->arena, "%s%.*s", negative ? "-" : "", (int)digits, token->text);
    LP_TRY_ALLOC(text, p->err);
    *out = (lp_literal){.kind = LP_LITERAL_NUMBER, .bytes = lp_cursor_of_text(text)};
    return LP_OK;
}

static lp_status take_time(lp_parser *p, lp_literal literal, lp_sql_value *out)
{
    const bool is_time =
        literal.kind == LP_LITERAL_TEXT
            ? lp_iso_parse_timestamp(lp_cursor_trim(literal.bytes), &literal.nanos)
            : literal.kind == LP_LITERAL_DATE || literal.kind == LP_LITERAL_TIMESTAMP;
    const lp_int128 milliseconds = lp_floor_divide_wide(literal.nanos, 1000000);
    if (!is_time || milliseconds < INT64_MIN / 2 || milliseconds > INT64_MAX / 2) {
        return lp_lexer_fail(p->lexer, out->offset, p->err,
                             "expected a timestamp such as '2026-10-01 14:30:00'");
    }
    lp_buffer text = {0};
    lp_iso_format_timestamp(literal.nanos, &text);
    lp_buffer_byte(&text, 'Z');
    out->text = lp_arena_take(p->arena, &text);
    out->number = (int64_t)milliseconds;
    return out->text ? LP_OK : lp_no_memory(p->err);
}

static lp_status read_scalar(lp_parser *p, lp_sql_type type, lp_sql_value *out)
{
    lp_literal literal;
    *out = (lp_sql_value){.offset = lp_parser_offset(p)};
    LP_TRY(read_literal(p, &literal));
    if (type == LP_SQL_TIME) {
        return take_time(p, literal, out);
    }
    LP_TRY_ALLOC(out->text = lp_arena_copy(p->arena, literal.bytes), p->err);
    const char *expected = NULL;
    if (type == LP_SQL_INTEGER) {
        expected = lp_parse_integer(out->text, &out->number, p->err) ? "a whole number" : NULL;
    } else if (type == LP_SQL_BOOLEAN) {
        out->number = strcasecmp(out->text, "true") == 0;
        expected = out->number || strcasecmp(out->text, "false") == 0 ? NULL : "true or false";
    } else if (literal.kind == LP_LITERAL_NULL || literal.kind > LP_LITERAL_TEXT) {
        expected = "text in 'quotes'";
    }
    return expected ? lp_lexer_fail(p->lexer, out->offset, p->err, "expected %s", expected) : LP_OK;
}

static lp_status read_collection(lp_parser *p, lp_sql_type type, lp_sql_value *out)
{
    LP_TRY(lp_parser_expect(p, type == LP_SQL_MAP ? "map" : "array"));
    const char *closing = lp_parser_accept(p, "[") ? "]" : ")";
    LP_TRY(closing[0] == ')' ? lp_parser_expect(p, "(") : LP_OK);
    out->text = "";
    while (!lp_parser_accept(p, closing)) {
        lp_sql_value item;
        if (out->items.count > 0 && !lp_parser_accept(p, ",")) {
            return lp_lexer_expected(p->lexer, closing[0] == ')' ? "',' or ')'" : "',' or ']'",
                                     p->err);
        }
        LP_TRY(read_scalar(p, LP_SQL_TEXT, &item));
        LP_TRY_ALLOC(LP_PUSH(p->arena, &out->items, item), p->err);
    }
    if (type == LP_SQL_MAP && out->items.count % 2 != 0) {
        return lp_lexer_fail(p->lexer, out->items.items[out->items.count - 1].offset, p->err,
                             "this key has no value");
    }
    return LP_OK;
}

lp_status lp_parser_value(lp_parser *p, lp_sql_type type, lp_sql_value *out)
{
    *out = (lp_sql_value){.offset = lp_parser_offset(p)};
    if (lp_parser_accept(p, "NULL")) {
        return LP_OK;
    }
    return type >= LP_SQL_ARRAY ? read_collection(p, type, out) : read_scalar(p, type, out);
}

lp_status lp_parser_pass(lp_parser *p, const lp_sql_value *value, const char *parameter)
{
    return value->text ? lp_parser_set(p, value->offset, parameter, value->text) : LP_OK;
}

static lp_status reject_name(lp_parser *p, const lp_token *name, const char *what,
                             const lp_suggestion *nearest)
{
    return nearest->best ? lp_lexer_fail(p->lexer, name->offset, p->err,
                                         "unknown %s; did you mean %s?", what, nearest->best)
                         : lp_lexer_fail(p->lexer, name->offset, p->err, "unknown %s", what);
}

static lp_status find_parameter(lp_parser *p, const lp_procedure *procedure, size_t *index)
{
    const lp_token *name = lp_lexer_take(p->lexer);
    lp_suggestion nearest = {.typed = name->text};
    for (*index = 0; procedure->parameters[*index].name; ++*index) {
        if (strcasecmp(procedure->parameters[*index].name, name->text) == 0) {
            return lp_parser_expect(p, "=>");
        }
        lp_suggestion_offer(&nearest, procedure->parameters[*index].name);
    }
    return reject_name(p, name, "argument", &nearest);
}

static lp_status read_arguments(lp_parser *p, const lp_procedure *procedure, lp_sql_value *values)
{
    bool has_named = false;
    for (size_t count = 0; !lp_parser_accept(p, ")"); count++) {
        if (count > 0 && !lp_parser_accept(p, ",")) {
            return lp_lexer_expected(p->lexer, "',' or ')'", p->err);
        }
        const size_t start = lp_parser_offset(p);
        const lp_token *second = lp_lexer_peek(p->lexer, 1);
        size_t index = count;
        if (lp_token_is(second, "=>") || lp_token_is(second, "=")) {
            has_named = true;
            LP_TRY(find_parameter(p, procedure, &index));
        } else if (has_named) {
            return lp_lexer_expected(p->lexer, "a named argument, as name => value", p->err);
        } else if (!procedure->parameters[index].name) {
            return lp_lexer_fail(p->lexer, start, p->err, "%s takes no more arguments",
                                 procedure->name);
        }
        if (values[index].text) {
            return lp_lexer_fail(p->lexer, start, p->err, "this argument is given twice");
        }
        LP_TRY(lp_parser_value(p, procedure->parameters[index].type, &values[index]));
    }
    return LP_OK;
}

static lp_status check_argument(lp_parser *p, const lp_sql_parameter *parameter,
                                const lp_sql_value *value, const lp_token *procedure)
{
    if (!value->text) {
        return parameter->role == LP_SQL_REQUIRED
                   ? lp_lexer_fail(p->lexer, procedure->offset, p->err, "%s needs the argument %s",
                                   procedure->text, parameter->name)
                   : LP_OK;
    }
    if (parameter->role == LP_SQL_TUNING) {
        return lp_parser_notice(p, "%s only tunes Spark, and has no effect here", parameter->name);
    }
    if (parameter->role == LP_SQL_LACKING && (parameter->type != LP_SQL_BOOLEAN || value->number)) {
        return lp_parser_lacks(p, value->offset, parameter->name);
    }
    return parameter->type == LP_SQL_TABLE
               ? lp_parser_name_in(p, value->text, value->offset, &p->statement->table)
               : LP_OK;
}

/* The procedure's name is the token that was taken last. */
static lp_status invoke(lp_parser *p, const lp_procedure *const *known, bool needs_parentheses)
{
    const lp_token *name = &p->lexer->tokens.items[p->lexer->next - 1];
    lp_suggestion nearest = {.typed = name->text};
    while (*known && strcasecmp((*known)->name, name->text) != 0) {
        lp_suggestion_offer(&nearest, (*known++)->name);
    }
    const lp_procedure *procedure = *known;
    if (!procedure && strcasecmp(name->text, "rewrite_position_delete_files") == 0) {
        return lp_lexer_fail(
            p->lexer, name->offset, p->err,
            "unsupported procedure; REORG TABLE t APPLY (PURGE) applies the deletes instead");
    }
    if (!procedure) {
        return reject_name(p, name, "or unsupported procedure", &nearest);
    }
    lp_sql_value values[LP_SQL_MOST_ARGUMENTS] = {0};
    if (needs_parentheses || lp_token_is(lp_lexer_peek(p->lexer, 0), "(")) {
        LP_TRY(lp_parser_expect(p, "("));
        LP_TRY(read_arguments(p, procedure, values));
    }
    for (size_t i = 0; procedure->parameters[i].name; i++) {
        LP_TRY(check_argument(p, &procedure->parameters[i], &values[i], name));
    }
    return procedure->build(p, values);
}

lp_status lp_parse_call(lp_parser *p)
{
    const size_t start = lp_parser_offset(p);
    lp_texts parts;
    LP_TRY(lp_lexer_take_path(p->lexer, &parts, p->err));
    if (parts.count < 2 || parts.count > 3 ||
        strcasecmp(parts.items[parts.count - 2], "system") != 0) {
        return lp_lexer_fail(p->lexer, start, p->err, "expected [catalog.]system.procedure");
    }
    p->statement->table.procedure_catalog = parts.count == 3 ? parts.items[0] : NULL;
    return invoke(p, CALLED, true);
}

lp_status lp_parse_execute(lp_parser *p)
{
    if (!lp_token_is_name(lp_lexer_peek(p->lexer, 0))) {
        return lp_lexer_expected(p->lexer, "a procedure such as optimize", p->err);
    }
    lp_lexer_take(p->lexer);
    return invoke(p, EXECUTED, false);
}
