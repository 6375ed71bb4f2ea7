/*
 * parser.c: the parts that statements are made of.
 */
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/utf8.h"
#include "catalog/names.h"
#include "model/predicate.h"
#include "sql/statement.h"
#include "store/location.h"

enum { LONGEST_KEYWORD = 32, MOST_NAME_PARTS = 32 };

lp_status lp_parser_branch(lp_parser *p, const lp_branch *branches, const char *expected)
{
    for (const lp_branch *branch = branches; branch->keyword; branch++) {
        if (lp_parser_accept(p, branch->keyword)) {
            return branch->parse(p);
        }
    }
    return lp_lexer_expected(p->lexer, expected, p->err);
}

lp_status lp_parser_expect(lp_parser *p, const char *words)
{
    while (*words) {
        char word[LONGEST_KEYWORD];
        const size_t length = strcspn(words, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        LP_TRY(lp_lexer_expect(p->lexer, word, p->err));
        words += length + (words[length] == ' ');
    }
    return LP_OK;
}

bool lp_parser_accept(lp_parser *p, const char *words)
{
    size_t count = 0;
    for (; *words; count++) {
        char word[LONGEST_KEYWORD];
        const size_t length = strcspn(words, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        if (!lp_token_is(lp_lexer_peek(p->lexer, count), word)) {
            return false;
        }
        words += length + (words[length] == ' ');
    }
    p->lexer->next += count;
    return true;
}

bool lp_parser_at_end(const lp_parser *p)
{
    const lp_token *next = lp_lexer_peek(p->lexer, 0);
    return next->kind == LP_TOKEN_END || lp_token_is(next, ";");
}

size_t lp_parser_offset(const lp_parser *p)
{
    return lp_lexer_peek(p->lexer, 0)->offset;
}

lp_status lp_parser_text_since(lp_parser *p, size_t offset, const char **out)
{
    const lp_lexer *lexer = p->lexer;
    const size_t end = lexer->tokens.items[lexer->next - 1].end;
    *out = lp_arena_copy(p->arena, lp_cursor_of(lexer->source.data + offset, end - offset));
    return *out ? LP_OK : lp_no_memory(p->err);
}

lp_status lp_parser_parts(lp_parser *p, lp_texts *out)
{
    *out = (lp_texts){0};
    do {
        const lp_token *token = lp_lexer_peek(p->lexer, 0);
        if (!(lp_token_is_name(token) || token->kind == LP_TOKEN_STRING) || !token->text[0]) {
            const bool is_bare_path = lp_token_is(token, "/") || lp_token_is(token, ".");
            return lp_lexer_expected(
                p->lexer, is_bare_path ? "a name (a path goes in 'quotes')" : "a name", p->err);
        }
        if (out->count == MOST_NAME_PARTS) {
            return lp_lexer_expected(p->lexer, "a name of fewer parts", p->err);
        }
        LP_TRY_ALLOC(LP_PUSH(p->arena, out, lp_lexer_take(p->lexer)->text), p->err);
    } while (lp_lexer_accept(p->lexer, "."));
    return LP_OK;
}

static bool is_format(const char *word)
{
    static const char *const formats[] = {"delta", "iceberg", "parquet", "orc",
                                          "avro",  "csv",     "json"};
    for (size_t i = 0; i < LP_COUNT(formats); i++) {
        if (strcasecmp(word, formats[i]) == 0) {
            return true;
        }
    }
    return false;
}

lp_status lp_parser_name_of(lp_parser *p, lp_texts parts, lp_sql_name *out)
{
    const char *last = parts.items[parts.count - 1];
    if (lp_looks_like_location(last) &&
        (parts.count == 1 || (parts.count == 2 && is_format(parts.items[0])))) {
        out->path = last;
        return LP_OK;
    }
    for (size_t i = 0; i < parts.count; i++) {
        if (strpbrk(parts.items[i], "/*?")) {
            return lp_fail(p->err, LP_USAGE, "'%s' cannot be a part of a table's name",
                           parts.items[i]);
        }
    }
    out->parts = parts;
    return LP_OK;
}

lp_status lp_parser_name_in(lp_parser *p, const char *text, size_t offset, lp_sql_name *out)
{
    if (lp_looks_like_location(text) && !strchr(text, '`')) {
        out->path = text;
        return LP_OK;
    }
    char *backquoted = lp_arena_text(p->arena, text);
    LP_TRY_ALLOC(backquoted, p->err);
    for (char *at = backquoted; !strchr(text, '`') && (at = strchr(at, '"'));) {
        *at = '`';
    }
    lp_texts parts = {0};
    lp_status status = lp_name_split(backquoted, p->arena, &parts, p->err);
    if (status == LP_OK && parts.count > MOST_NAME_PARTS) {
        status = lp_fail(p->err, LP_USAGE, "expected a name of fewer parts");
    }
    status = status == LP_OK ? lp_parser_name_of(p, parts, out) : status;
    return status == LP_USAGE ? lp_lexer_fail(p->lexer, offset, p->err, "%s", p->err->message)
                              : status;
}

lp_status lp_parser_table(lp_parser *p)
{
    const lp_token *first = lp_lexer_peek(p->lexer, 0);
    lp_texts parts;
    LP_TRY(lp_parser_parts(p, &parts));
    return first->kind == LP_TOKEN_STRING && parts.count == 1
               ? lp_parser_name_in(p, first->text, first->offset, &p->statement->table)
               : lp_parser_name_of(p, parts, &p->statement->table);
}

void lp_parser_begin(lp_parser *p, const lp_operation *operation,
                     lp_status (*run)(lp_step *step, lp_error *err))
{
    lp_sql_statement *statement = p->statement;
    lp_request_init(&statement->request, operation);
    statement->writes = true;
    statement->run = run;
}

lp_status lp_parser_set(lp_parser *p, size_t offset, const char *parameter, const char *text)
{
    LP_TRY_ALLOC(text, p->err);
    return lp_request_set(&p->statement->request, parameter, text, p->err) == LP_OK
               ? LP_OK
               : lp_lexer_fail(p->lexer, offset, p->err, "%s", p->err->message);
}

/* A variable that was left in quotes would match no partition, and pass for nothing to do. */
lp_status lp_parser_set_predicate(lp_parser *p, size_t offset, const char *parameter,
                                  const char *text)
{
    if (strstr(text, "${")) {
        return lp_lexer_fail(
            p->lexer, offset, p->err,
            "${variables} are not substituted; expand them first, as envsubst does");
    }
    if (strcasestr(text, "\"$file_modified_time\"") || strcasestr(text, "\"$path\"")) {
        return lp_parser_lacks(p, offset, "selecting by \"$file_modified_time\" or \"$path\"");
    }
    return lp_parser_set(p, offset, parameter, text);
}

lp_status lp_parser_flag(lp_parser *p, const char *parameter)
{
    return lp_request_set(&p->statement->request, parameter, "true", p->err);
}

lp_status lp_parser_predicate(lp_parser *p, const char *parameter)
{
    const size_t start = lp_parser_offset(p);
    const lp_predicate *predicate;
    const char *text;
    LP_TRY(lp_predicate_read(p->lexer, &predicate, p->err));
    LP_TRY(lp_parser_text_since(p, start, &text));
    return lp_parser_set_predicate(p, start, parameter, text);
}

/* Only its shape is checked: model/layout_text.h reads it once there is a schema. */
static lp_status skip_term(lp_parser *p)
{
    lp_lexer *lexer = p->lexer;
    lp_texts path;
    LP_TRY(lp_lexer_take_path(lexer, &path, p->err));
    if (lp_lexer_accept(lexer, "(")) {
        do {
            if (lp_lexer_peek(lexer, 0)->kind == LP_TOKEN_NUMBER) {
                lp_lexer_take(lexer);
            } else {
                LP_TRY(lp_lexer_take_path(lexer, &path, p->err));
            }
        } while (lp_lexer_accept(lexer, ","));
        LP_TRY(lp_parser_expect(p, ")"));
    }
    if (lp_lexer_accept(lexer, "AS")) {
        return lp_lexer_take_path(lexer, &path, p->err);
    }
    (void)(lp_lexer_accept(lexer, "ASC") || lp_lexer_accept(lexer, "DESC"));
    if (lp_lexer_accept(lexer, "NULLS") && !lp_lexer_accept(lexer, "FIRST") &&
        !lp_lexer_accept(lexer, "LAST")) {
        return lp_lexer_expected(lexer, "FIRST or LAST", p->err);
    }
    return LP_OK;
}

lp_status lp_parser_terms(lp_parser *p, const char *parameter)
{
    const bool is_enclosed = lp_lexer_accept(p->lexer, "(");
    const size_t start = lp_parser_offset(p);
    do {
        LP_TRY(skip_term(p));
    } while (lp_lexer_accept(p->lexer, ","));
    const char *text;
    LP_TRY(lp_parser_text_since(p, start, &text));
    LP_TRY(lp_parser_set(p, start, parameter, text));
    return is_enclosed ? lp_parser_expect(p, ")") : LP_OK;
}

lp_status lp_parser_integer(lp_parser *p, const char *parameter)
{
    const size_t start = lp_parser_offset(p);
    const char *sign = lp_lexer_accept(p->lexer, "-") ? "-" : "";
    const lp_token *token = lp_lexer_peek(p->lexer, 0);
    if (token->kind != LP_TOKEN_NUMBER && token->kind != LP_TOKEN_STRING) {
        return lp_lexer_expected(p->lexer, "a whole number", p->err);
    }
    lp_lexer_take(p->lexer);
    return lp_parser_set(p, start, parameter, lp_arena_format(p->arena, "%s%s", sign, token->text));
}

lp_status lp_parser_notice(lp_parser *p, const char *format, ...)
{
    char text[LP_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *notice = lp_arena_text(p->arena, text);
    LP_TRY_ALLOC(notice && LP_PUSH(p->arena, &p->statement->notices, notice), p->err);
    return LP_OK;
}

lp_status lp_parser_lacks(lp_parser *p, size_t offset, const char *what)
{
    return lp_fail(p->err, LP_REFUSED,
                   "line %zu: %s is not supported, and to ignore it would change the result",
                   lp_utf8_locate(p->lexer->source, offset).line, what);
}
