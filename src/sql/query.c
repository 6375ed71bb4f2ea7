#include "sql/query.h"

#include <strings.h>

#include "base/calendar.h"
#include "base/iso8601.h"
#include "base/suggest.h"
#include "model/sql_literal.h"
#include "sql/step.h"

enum { MOST_SOURCES = 64 };

typedef struct {
    lp_parser *p;
    lp_lexer *lexer;
    lp_query *query;
    lp_buffer out;
} translator;

static const lp_token *peek(const translator *t, size_t ahead)
{
    return lp_lexer_peek(t->lexer, ahead);
}

static const lp_token *previous(const translator *t)
{
    return &t->lexer->tokens.items[t->lexer->next - (t->lexer->next > 0)];
}

/* `words` ends with NULL. */
static bool is_among(const lp_token *token, const char *const *words)
{
    while (*words && !lp_token_is(token, *words)) {
        words++;
    }
    return *words != NULL;
}

static void write_quoted(translator *t, char quote, const char *text)
{
    lp_buffer_byte(&t->out, (uint8_t)quote);
    for (; *text; text++) {
        lp_buffer_append(&t->out, text, *text == quote);
        lp_buffer_append(&t->out, text, 1);
    }
    lp_buffer_byte(&t->out, (uint8_t)quote);
}

/* ---- Tables ---- */

static lp_status reject_kind(translator *t, const char *typed)
{
    lp_suggestion nearest = {.typed = typed};
    for (size_t i = 0; lp_metadata_tables[i]; i++) {
        lp_suggestion_offer(&nearest, lp_metadata_tables[i]->name);
    }
    if (nearest.best) {
        return lp_lexer_fail(t->lexer, previous(t)->offset, t->p->err,
                             "unknown metadata table; did you mean %s?", nearest.best);
    }
    return lp_lexer_fail(t->lexer, previous(t)->offset, t->p->err,
                         "only metadata is queried: add .files, .partitions, .snapshots, "
                         ".history, .manifests or .refs");
}

/* Dremio's TABLE(table_files('t')), from its first parenthesis. */
static lp_status read_table_function(translator *t, lp_query_source *out)
{
    lp_parser *p = t->p;
    LP_TRY(lp_parser_expect(p, "("));
    const char *name = lp_lexer_take(t->lexer)->text;
    const char *kind =
        strncasecmp(name, "table_", strlen("table_")) == 0 ? name + strlen("table_") : "";
    out->kind = lp_metadata_table_find(strcasecmp(kind, "snapshot") == 0 ? "snapshots" : kind);
    LP_TRY(out->kind ? lp_parser_expect(p, "(") : reject_kind(t, kind));
    if (peek(t, 0)->kind != LP_TOKEN_STRING) {
        return lp_lexer_expected(t->lexer, "a table's name in 'quotes'", p->err);
    }
    const lp_token *table = lp_lexer_take(t->lexer);
    LP_TRY(lp_parser_name_in(p, table->text, table->offset, &out->table));
    if (out->kind == &lp_files_table) {
        LP_TRY_ALLOC(out->amendment = lp_arena_format(
                         p->arena,
                         "UPDATE %s SET content = CASE content WHEN 0 THEN 'DATA' "
                         "WHEN 1 THEN 'POSITION_DELETES' ELSE 'EQUALITY_DELETES' END",
                         out->name),
                     p->err);
    }
    return lp_parser_expect(p, ") )");
}

/* Spark's t.files and 'path#files', and Trino's "t$files". */
static lp_status read_table_name(translator *t, lp_query_source *out)
{
    const lp_token *first = peek(t, 0);
    lp_texts parts;
    LP_TRY(lp_parser_parts(t->p, &parts));
    const char *last = parts.items[parts.count - 1];
    const char *mark = strrchr(last, '$') ? strrchr(last, '$') : strrchr(last, '#');
    out->kind = lp_metadata_table_find(mark ? mark + 1 : last);
    if (!out->kind || mark == last || (!mark && parts.count == 1)) {
        return reject_kind(t, mark ? mark + 1 : last);
    }
    if (mark && *mark == '$' && out->kind == &lp_partitions_table) {
        LP_TRY_ALLOC(out->amendment = lp_arena_format(
                         t->p->arena,
                         "ALTER TABLE %s ADD total_size INTEGER AS (total_data_file_size_in_bytes)",
                         out->name),
                     t->p->err);
    }
    if (mark) {
        parts.items[parts.count - 1] =
            lp_arena_copy(t->p->arena, lp_cursor_of(last, (size_t)(mark - last)));
        LP_TRY_ALLOC(parts.items[parts.count - 1], t->p->err);
    } else {
        parts.count--;
    }
    return first->kind == LP_TOKEN_STRING && parts.count == 1
               ? lp_parser_name_in(t->p, parts.items[0], first->offset, &out->table)
               : lp_parser_name_of(t->p, parts, &out->table);
}

static bool next_is_source(const translator *t)
{
    const lp_token *token = peek(t, 0);
    return token->kind == LP_TOKEN_STRING || lp_token_is(token, "TABLE") ||
           (lp_token_is_name(token) &&
            (lp_token_is(peek(t, 1), ".") || strpbrk(token->text, "$#")));
}

static lp_status translate_source(translator *t)
{
    static const char *const clauses[] = {"WHERE", "GROUP",  "ORDER",     "HAVING",  "LIMIT",
                                          "UNION", "EXCEPT", "INTERSECT", "WINDOW",  "JOIN",
                                          "INNER", "LEFT",   "RIGHT",     "NATURAL", "FULL",
                                          "CROSS", "ON",     "USING",     NULL};
    lp_query_source source = {
        .name = lp_arena_format(t->p->arena, "metadata_%zu", t->query->sources.count)};
    LP_TRY_ALLOC(source.name, t->p->err);
    if (t->query->sources.count == MOST_SOURCES) {
        return lp_lexer_fail(t->lexer, peek(t, 0)->offset, t->p->err, "more than %d tables",
                             MOST_SOURCES);
    }
    LP_TRY(lp_parser_accept(t->p, "TABLE") ? read_table_function(t, &source)
                                           : read_table_name(t, &source));
    LP_TRY_ALLOC(LP_PUSH(t->p->arena, &t->query->sources, source), t->p->err);
    const bool has_alias = lp_token_is_name(peek(t, 0)) && !is_among(peek(t, 0), clauses);
    lp_buffer_format(&t->out, " %s %s", source.name, has_alias ? "" : source.kind->name);
    return LP_OK;
}

/* ---- Expressions ---- */

static void note_name(translator *t, const char *name)
{
    for (const lp_metadata_column *column = lp_files_table.columns; column->name; column++) {
        t->query->needs_details |=
            column->presence == LP_FILLED_IF_NAMED && strcasecmp(column->name, name) == 0;
    }
}

static bool reaches_in(const translator *t, size_t ahead)
{
    return lp_token_is_name(peek(t, ahead)) &&
           (lp_token_is(peek(t, ahead + 1), ".") || lp_token_is(peek(t, ahead + 1), "[")) &&
           lp_metadata_column_is_nested(peek(t, ahead)->text);
}

/* [alias.]column, followed by .field and [key] in any number. */
static lp_status translate_member(translator *t, const char **label)
{
    static const char *const comparisons[] = {"=",  "==",  "!=", "<>",  "<",       "<=", ">",
                                              ">=", "<=>", "IN", "NOT", "BETWEEN", NULL};
    const char *alias = NULL;
    if (!reaches_in(t, 0)) {
        alias = lp_lexer_take(t->lexer)->text;
        lp_lexer_take(t->lexer);
    }
    const char *column = lp_lexer_take(t->lexer)->text;
    lp_texts keys = {0};
    for (bool is_field; (is_field = lp_parser_accept(t->p, ".")) || lp_parser_accept(t->p, "[");) {
        if (peek(t, 0)->kind == LP_TOKEN_SYMBOL || peek(t, 0)->kind == LP_TOKEN_END) {
            return lp_lexer_expected(t->lexer, is_field ? "a field" : "a key", t->p->err);
        }
        LP_TRY_ALLOC(LP_PUSH(t->p->arena, &keys, lp_lexer_take(t->lexer)->text), t->p->err);
        LP_TRY(is_field ? LP_OK : lp_parser_expect(t->p, "]"));
        *label = is_field ? keys.items[keys.count - 1] : NULL;
    }
    /* Spark converts text that meets a number. SQLite does so only for a value of a declared type.
     */
    const bool is_compared =
        strcasecmp(column, "summary") == 0 || is_among(peek(t, 0), comparisons);
    note_name(t, column);
    lp_buffer_text(&t->out, is_compared ? "CAST(member(" : "member(");
    if (alias) {
        write_quoted(t, '`', alias);
        lp_buffer_byte(&t->out, '.');
    }
    write_quoted(t, '`', column);
    for (size_t i = 0; i < keys.count; i++) {
        lp_buffer_byte(&t->out, ',');
        write_quoted(t, '\'', keys.items[i]);
    }
    lp_buffer_text(&t->out, is_compared ? ") AS TEXT) COLLATE by_value" : ")");
    return LP_OK;
}

/* `*found` is false, and nothing is taken, unless a constant date or timestamp is next. */
static lp_status translate_time(translator *t, bool *found)
{
    const bool is_shifted =
        peek(t, 0)->kind == LP_TOKEN_STRING && lp_token_is(peek(t, 2), "INTERVAL");
    *found = false;
    if (!(peek(t, 0)->kind == LP_TOKEN_WORD || is_shifted) || !lp_literal_is_next(t->lexer)) {
        return LP_OK;
    }
    const bool is_typed = peek(t, 1)->kind == LP_TOKEN_STRING;
    lp_lexer ahead = *t->lexer;
    lp_literal time;
    const lp_status status = lp_literal_read(&ahead, &time, t->p->err);
    if (status != LP_OK) {
        return status != LP_USAGE || is_typed || !lp_token_is(peek(t, 0), "CAST") ? status : LP_OK;
    }
    *found = time.kind == LP_LITERAL_DATE || time.kind == LP_LITERAL_TIMESTAMP;
    if (*found) {
        t->lexer->next = ahead.next;
        lp_buffer_byte(&t->out, '\'');
        if (time.kind == LP_LITERAL_DATE) {
            lp_iso_format_date((int64_t)(time.nanos / LP_NANOS_PER_DAY), &t->out);
        } else {
            lp_sql_format_time(time.nanos, &t->out);
        }
        lp_buffer_byte(&t->out, '\'');
    }
    return LP_OK;
}

static const char *respell(const translator *t, const lp_token *token)
{
    static const lp_property operators[] = {{"/", "* 1.0 / "}, {"DIV", "/ "}, {"<=>", " IS "}};
    static const lp_property functions[] = {
        {"if", "iif"},
        {"nvl", "ifnull"},
        {"to_date", "date"},
        {"greatest", "max"},
        {"least", "min"},
        {"size", "cardinality"},
        {"unix_timestamp", "unixepoch"},
        {"approx_percentile", "percentile_approx"},
    };
    for (size_t i = 0; i < LP_COUNT(operators); i++) {
        if (lp_token_is(token, operators[i].key)) {
            return operators[i].value;
        }
    }
    for (size_t i = 0; lp_token_is(peek(t, 0), "(") && i < LP_COUNT(functions); i++) {
        if (lp_token_is(token, functions[i].key)) {
            return functions[i].value;
        }
    }
    return token->text;
}

/* Whether a time column, or its max() or min(), has just been taken. */
static bool follows_time_column(const translator *t)
{
    static const char *const times[] = {"committed_at", "made_current_at", "last_updated_at", NULL};
    const lp_token *last = previous(t);
    if (!lp_token_is(last, ")") || !is_among(last - 1, times)) {
        return is_among(last, times);
    }
    const lp_token *opening = last - (lp_token_is(last - 2, ".") ? 4 : 2);
    return lp_token_is(opening, "(") &&
           (lp_token_is(opening - 1, "max") || lp_token_is(opening - 1, "min"));
}

static lp_status translate_token(translator *t)
{
    static const char *const before_star[] = {"SELECT", "DISTINCT", "ALL", ",", ".", NULL};
    static const char *const foreign[] = {"[", "]", "?", ":", "@", "#", NULL};
    if (is_among(peek(t, 0), foreign) ||
        (peek(t, 0)->kind == LP_TOKEN_WORD && peek(t, 0)->text[0] == '$')) {
        return lp_lexer_expected(t->lexer, "an expression", t->p->err);
    }
    /* SQLite would take a time for its year. */
    if ((lp_token_is(peek(t, 0), "-") || lp_token_is(peek(t, 0), "+")) && follows_time_column(t)) {
        return lp_lexer_fail(t->lexer, peek(t, 0)->offset, t->p->err,
                             "a time column takes no + or -; use datediff or unix_timestamp");
    }
    t->query->needs_details |= lp_token_is(peek(t, 0), "NATURAL") ||
                               (lp_token_is(peek(t, 0), "*") && is_among(previous(t), before_star));
    const lp_token *token = lp_lexer_take(t->lexer);
    note_name(t, token->text);
    if (token->kind >= LP_TOKEN_STRING && token->kind <= LP_TOKEN_BACKQUOTED) {
        write_quoted(t, (char)t->lexer->source.data[token->offset], token->text);
    } else {
        lp_buffer_text(&t->out, respell(t, token));
    }
    return LP_OK;
}

static lp_status translate_group(translator *t, bool starts_with_table, bool is_cast);

/* SQLite takes any word for a type, and would make a number of what is cast to STRING or DATE. */
static lp_status translate_cast(translator *t)
{
    static const char *const texts[] = {"STRING", "VARCHAR", "CHAR", "TEXT", "TIMESTAMP", NULL};
    static const char *const reals[] = {"DOUBLE", "FLOAT", "REAL", NULL};
    static const char *const wholes[] = {"INT",      "INTEGER", "BIGINT", "LONG",
                                         "SMALLINT", "TINYINT", NULL};
    t->lexer->next += 2;
    lp_buffer_text(&t->out, "convert(CAST(");
    LP_TRY(translate_group(t, false, true));
    LP_TRY(lp_parser_expect(t->p, "AS"));
    const lp_token *type = peek(t, 0);
    const bool is_date = lp_token_is(type, "DATE");
    const bool is_decimal = lp_token_is(type, "DECIMAL") || lp_token_is(type, "NUMERIC");
    const char *stored = is_date || is_among(type, texts)      ? "TEXT"
                         : is_decimal || is_among(type, reals) ? "REAL"
                         : is_among(type, wholes)              ? "INTEGER"
                                                               : NULL;
    if (!stored) {
        return lp_lexer_expected(t->lexer, "a type such as BIGINT, DOUBLE, STRING or DATE",
                                 t->p->err);
    }
    lp_lexer_take(t->lexer);
    const char *scale = "0";
    if (lp_parser_accept(t->p, "(")) {
        lp_lexer_take(t->lexer);
        if (lp_parser_accept(t->p, ",") && peek(t, 0)->kind == LP_TOKEN_NUMBER) {
            scale = lp_lexer_take(t->lexer)->text;
        }
        LP_TRY(lp_parser_expect(t->p, ")"));
    }
    lp_buffer_format(&t->out, " AS %s), %s)", stored,
                     is_decimal ? scale
                     : is_date  ? "'date'"
                                : "NULL");
    return lp_parser_expect(t->p, ")");
}

static lp_status translate_piece(translator *t, bool wants_table, const char **label)
{
    bool is_time = false;
    if (wants_table && next_is_source(t)) {
        return translate_source(t);
    }
    if (lp_parser_accept(t->p, "(")) {
        lp_buffer_byte(&t->out, '(');
        LP_TRY(translate_group(t, wants_table, false));
        lp_buffer_byte(&t->out, ')');
        return lp_parser_expect(t->p, ")");
    }
    LP_TRY(translate_time(t, &is_time));
    if (is_time) {
        return LP_OK;
    }
    if (lp_token_is(peek(t, 0), "CAST") && lp_token_is(peek(t, 1), "(")) {
        return translate_cast(t);
    }
    const bool is_qualified = lp_token_is_name(peek(t, 0)) && lp_token_is(peek(t, 1), ".");
    return reaches_in(t, 0) || (is_qualified && reaches_in(t, 2)) ? translate_member(t, label)
                                                                  : translate_token(t);
}

/* Up to a closing parenthesis, a cast's AS, or the end of the statement. */
static lp_status translate_group(translator *t, bool starts_with_table, bool is_cast)
{
    static const char *const after_from[] = {"SELECT", "WITH",  "VALUES", "WHERE", "GROUP",
                                             "ORDER",  "LIMIT", "WINDOW", NULL};
    bool is_in_from = starts_with_table;
    bool wants_table = starts_with_table;
    LP_TRY(lp_lexer_descend(t->lexer, t->p->err));
    while (!lp_parser_at_end(t->p) && !lp_token_is(peek(t, 0), ")") &&
           !(is_cast && lp_token_is(peek(t, 0), "AS"))) {
        const lp_token *token = peek(t, 0);
        const bool is_from = lp_token_is(token, "FROM") && !lp_token_is(previous(t), "DISTINCT");
        lp_buffer_append(&t->out, " ", previous(t)->end < token->offset);
        lp_query_piece piece = {.start = t->out.len, .source_start = token->offset};
        LP_TRY(translate_piece(t, wants_table, &piece.label));
        piece.end = t->out.len;
        piece.source_end = previous(t)->end;
        LP_TRY_ALLOC(LP_PUSH(t->p->arena, &t->query->pieces, piece), t->p->err);
        is_in_from = is_from || (is_in_from && !is_among(token, after_from));
        wants_table =
            is_from || lp_token_is(token, "JOIN") || (is_in_from && lp_token_is(token, ","));
    }
    lp_lexer_ascend(t->lexer);
    return LP_OK;
}

lp_status lp_query_translate(lp_parser *p, lp_query *out)
{
    translator t = {p, p->lexer, out, {0}};
    out->script = p->lexer->source;
    p->lexer->depth--; /* the statement itself is no nesting */
    const lp_status status = translate_group(&t, false, false);
    p->lexer->depth++;
    out->text = lp_arena_take(p->arena, &t.out);
    return status == LP_OK && !out->text ? lp_no_memory(p->err) : status;
}

/* A group is listed after its contents, so the first piece that fits is the innermost. */
size_t lp_query_source_offset(const lp_query *query, size_t offset)
{
    for (size_t i = 0; i < query->pieces.count; i++) {
        const lp_query_piece *piece = &query->pieces.items[i];
        if (piece->start <= offset && offset < piece->end) {
            const bool is_closing = offset + 1 == piece->end && query->text[offset] == ')';
            return is_closing ? piece->source_end - 1 : piece->source_start;
        }
    }
    return query->pieces.items[query->pieces.count - 1].source_end;
}

lp_cursor lp_query_label(const lp_query *query, const char *column_name)
{
    const lp_cursor name = lp_cursor_of_text(column_name);
    const char *found = strpbrk(column_name, "(/' ") ? strstr(query->text, column_name) : NULL;
    const lp_query_piece *first = NULL;
    const lp_query_piece *last = NULL;
    for (size_t i = 0; found && i < query->pieces.count; i++) {
        const lp_query_piece *piece = &query->pieces.items[i];
        first = query->text + piece->start == found ? piece : first;
        last = query->text + piece->end == found + name.len ? piece : last;
    }
    if (!first || !last) {
        return name;
    }
    return first == last && first->label ? lp_cursor_of_text(first->label)
                                         : lp_cursor_of(query->script.data + first->source_start,
                                                        last->source_end - first->source_start);
}
