#include "model/sql_lexer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/utf8.h"

enum { NO_BREAK_SPACE = 0xa0, BYTE_ORDER_MARK = 0xfeff };
enum { SHOWN_AROUND_CARET = 60, LONGEST_QUOTE = 40 };

/* Zero past the end. */
static uint8_t byte_at(const lp_lexer *lexer, size_t at)
{
    return at < lexer->source.len ? lexer->source.data[at] : 0;
}

static lp_cursor rest_from(const lp_lexer *lexer, size_t at)
{
    lp_cursor rest = lexer->source;
    lp_cursor_skip(&rest, at);
    return rest;
}

static bool looking_at(const lp_lexer *lexer, size_t at, const char *text)
{
    const lp_cursor rest = rest_from(lexer, at);
    return lp_cursor_is(lp_cursor_of(rest.data, LP_MIN(rest.len, strlen(text))), text);
}

/* Zero, with a length of zero, at the end and where the bytes are not UTF-8. */
static uint32_t character_at(const lp_lexer *lexer, size_t at, size_t *length)
{
    uint32_t character = 0;
    *length = lp_utf8_decode(rest_from(lexer, at), &character);
    return character;
}

/* What word processors and web pages make of ' and ". */
static bool is_curly_quote(uint32_t character)
{
    return character >= 0x2018 && character <= 0x201f;
}

static bool is_word_character(uint32_t character)
{
    if (character >= 0x80) {
        const bool is_punctuation = character >= 0x2000 && character <= 0x206f;
        return character != NO_BREAK_SPACE && !is_punctuation;
    }
    return lp_is_letter((int)character) || lp_is_digit((int)character) || character == '_' ||
           character == '$';
}

static size_t end_of_line(const lp_lexer *lexer, size_t at)
{
    while (at < lexer->source.len && byte_at(lexer, at) != '\n' && byte_at(lexer, at) != '\r') {
        at++;
    }
    return at;
}

/* Dremio's // must stand apart, so that a bare URL is no comment. */
static bool starts_line_comment(const lp_lexer *lexer, size_t at)
{
    return looking_at(lexer, at, "--") ||
           (looking_at(lexer, at, "//") &&
            (at == 0 || lp_is_space(byte_at(lexer, at - 1)) || byte_at(lexer, at - 1) == ';'));
}

static lp_status skip_blanks(const lp_lexer *lexer, size_t *at, lp_error *err)
{
    for (;;) {
        size_t length;
        const uint32_t character = character_at(lexer, *at, &length);
        /* Scripts that were joined with cat have a mark each. */
        if (lp_is_space((int)character) || character == NO_BREAK_SPACE ||
            character == BYTE_ORDER_MARK) {
            *at += length;
        } else if (starts_line_comment(lexer, *at)) {
            *at = end_of_line(lexer, *at);
        } else if (looking_at(lexer, *at, "/*")) {
            const lp_cursor body = rest_from(lexer, *at + 2);
            const uint8_t *end = memmem(body.data, body.len, "*/", 2);
            if (!end) {
                return lp_lexer_fail(lexer, *at, err, "this comment is never closed");
            }
            *at = (size_t)(end - lexer->source.data) + 2;
        } else {
            return LP_OK;
        }
    }
}

static size_t end_of_word(const lp_lexer *lexer, size_t at)
{
    size_t length;
    while (is_word_character(character_at(lexer, at, &length))) {
        at += length;
    }
    return at;
}

static size_t end_of_digits(const lp_lexer *lexer, size_t at)
{
    while (lp_is_digit(byte_at(lexer, at))) {
        at++;
    }
    return at;
}

/* `start` if no number is there. Digits that run into letters, as in 2nd, are a word. */
static size_t end_of_number(const lp_lexer *lexer, size_t start)
{
    size_t at = end_of_digits(lexer, start);
    if (byte_at(lexer, at) == '.' && (at > start || lp_is_digit(byte_at(lexer, at + 1)))) {
        at = end_of_digits(lexer, at + 1);
    }
    if (at > start && lp_to_lower(byte_at(lexer, at)) == 'e') {
        const size_t digits =
            at + 1 + (byte_at(lexer, at + 1) == '+' || byte_at(lexer, at + 1) == '-');
        at = lp_is_digit(byte_at(lexer, digits)) ? end_of_digits(lexer, digits) : at;
    }
    return end_of_word(lexer, at) == at ? at : start;
}

static size_t end_of_symbol(const lp_lexer *lexer, size_t at)
{
    static const char *const long_symbols[] = {
        "<=>", "<=", ">=", "<>", "!=", "==", "=>", "||", "::"};
    for (size_t i = 0; i < LP_COUNT(long_symbols); i++) {
        if (looking_at(lexer, at, long_symbols[i])) {
            return at + strlen(long_symbols[i]);
        }
    }
    return at + (byte_at(lexer, at) > ' ' && byte_at(lexer, at) < 0x7f);
}

/* Whether the two bytes at `at` stand for the second. */
static bool is_escape(const lp_lexer *lexer, size_t at, uint8_t quote)
{
    const uint8_t next = byte_at(lexer, at + 1);
    if (byte_at(lexer, at) == '\\') {
        return lexer->is_in_call && quote != '`' && (next == '\'' || next == '"' || next == '\\');
    }
    return byte_at(lexer, at) == quote && next == quote;
}

static lp_status scan_quoted(const lp_lexer *lexer, size_t *at, lp_token *token, lp_error *err)
{
    const uint8_t quote = byte_at(lexer, *at);
    const size_t start = *at + 1;
    size_t end = start;
    while (byte_at(lexer, end) != quote || is_escape(lexer, end, quote)) {
        if (byte_at(lexer, end) == 0) {
            return lp_lexer_fail(lexer, *at, err, "this quote is never closed");
        }
        end += 1 + is_escape(lexer, end, quote);
    }
    const lp_cursor body = lp_cursor_of(lexer->source.data + start, end - start);
    if (!lp_utf8_is_valid(body)) {
        return lp_lexer_fail(lexer, *at, err, "the quoted text is not UTF-8");
    }
    char *text = lp_arena_copy(lexer->arena, body);
    LP_TRY_ALLOC(text, err);
    size_t length = 0;
    for (size_t i = 0; i < body.len; i++) {
        i += is_escape(lexer, start + i, quote);
        text[length++] = (char)body.data[i];
    }
    text[length] = '\0';
    token->kind = quote == '\''  ? LP_TOKEN_STRING
                  : quote == '"' ? LP_TOKEN_DOUBLE_QUOTED
                                 : LP_TOKEN_BACKQUOTED;
    token->text = text;
    *at = end + 1;
    return LP_OK;
}

static lp_status reject_character(const lp_lexer *lexer, size_t at, lp_error *err)
{
    size_t length;
    const uint32_t character = character_at(lexer, at, &length);
    if (length == 0) {
        return lp_lexer_fail(lexer, at, err, "the text is not UTF-8");
    }
    if (is_curly_quote(character)) {
        return lp_lexer_fail(lexer, at, err, "this is a curly quote; use a straight one (')");
    }
    return lp_lexer_fail(lexer, at, err, "unexpected character U+%04X", character);
}

static lp_status scan_token(const lp_lexer *lexer, size_t *at, lp_token *token, lp_error *err)
{
    static const struct {
        lp_token_kind kind;
        size_t (*find_end)(const lp_lexer *lexer, size_t at);
    } shapes[] = {
        {LP_TOKEN_NUMBER, end_of_number},
        {LP_TOKEN_WORD, end_of_word},
        {LP_TOKEN_SYMBOL, end_of_symbol},
    };
    *token = (lp_token){.kind = LP_TOKEN_END, .text = "", .offset = *at};
    LP_TRY(skip_blanks(lexer, at, err));
    if (*at == lexer->source.len) {
        return LP_OK;
    }
    token->offset = *at;
    const uint8_t first = byte_at(lexer, *at);
    if (first == '\'' || first == '"' || first == '`') {
        return scan_quoted(lexer, at, token, err);
    }
    for (size_t i = 0; i < LP_COUNT(shapes); i++) {
        const size_t end = shapes[i].find_end(lexer, *at);
        if (end > *at) {
            const lp_cursor text = lp_cursor_of(lexer->source.data + *at, end - *at);
            LP_TRY_ALLOC(token->text = lp_arena_copy(lexer->arena, text), err);
            token->kind = shapes[i].kind;
            *at = end;
            return LP_OK;
        }
    }
    return reject_character(lexer, *at, err);
}

/* Whether the newest tokens are CALL, a name and a dot. */
static bool has_begun_call(const lp_lexer *lexer)
{
    const size_t count = lexer->tokens.count;
    const lp_token *end = lexer->tokens.items + count;
    return count >= 3 && lp_token_is(end - 3, "CALL") && lp_token_is_name(end - 2) &&
           lp_token_is(end - 1, ".");
}

lp_status lp_lexer_start(lp_lexer *lexer, lp_cursor source, lp_arena *arena, lp_error *err)
{
    *lexer = (lp_lexer){
        .source = lp_utf8_skip_mark(source), .arena = arena, .now_ms = lp_clock_now_ms()};
    size_t at = 0;
    size_t statement = SIZE_MAX; /* where its first token is */
    lp_token token;
    do {
        LP_TRY(scan_token(lexer, &at, &token, err));
        token.end = token.kind == LP_TOKEN_END ? token.offset : at;
        const bool ends_statement = token.kind == LP_TOKEN_END || lp_token_is(&token, ";");
        statement = ends_statement ? SIZE_MAX : LP_MIN(statement, token.offset);
        if (!ends_statement && at - statement > LP_SQL_MAX_STATEMENT) {
            return lp_lexer_fail(lexer, statement, err, "this statement is longer than 1 MB");
        }
        LP_TRY_ALLOC(LP_PUSH(arena, &lexer->tokens, token), err);
        lexer->is_in_call = !ends_statement && (lexer->is_in_call || has_begun_call(lexer));
    } while (token.kind != LP_TOKEN_END);
    return LP_OK;
}

const lp_token *lp_lexer_peek(const lp_lexer *lexer, size_t ahead)
{
    return &lexer->tokens.items[LP_MIN(lexer->next + ahead, lexer->tokens.count - 1)];
}

const lp_token *lp_lexer_take(lp_lexer *lexer)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    lexer->next += token->kind != LP_TOKEN_END;
    return token;
}

bool lp_token_is(const lp_token *token, const char *text)
{
    return (token->kind == LP_TOKEN_WORD || token->kind == LP_TOKEN_SYMBOL) &&
           lp_cursor_is_word(lp_cursor_of_text(token->text), text);
}

bool lp_token_is_name(const lp_token *token)
{
    return token->kind == LP_TOKEN_WORD || token->kind == LP_TOKEN_DOUBLE_QUOTED ||
           token->kind == LP_TOKEN_BACKQUOTED;
}

bool lp_lexer_accept(lp_lexer *lexer, const char *text)
{
    const bool found = lp_token_is(lp_lexer_peek(lexer, 0), text);
    lexer->next += found;
    return found;
}

lp_status lp_lexer_expect(lp_lexer *lexer, const char *text, lp_error *err)
{
    if (lp_lexer_accept(lexer, text)) {
        return LP_OK;
    }
    char quoted[LONGEST_QUOTE];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    return lp_lexer_expected(lexer, lp_is_letter(text[0]) ? text : quoted, err);
}

lp_status lp_lexer_take_path(lp_lexer *lexer, lp_texts *parts, lp_error *err)
{
    *parts = (lp_texts){0};
    do {
        if (!lp_token_is_name(lp_lexer_peek(lexer, 0))) {
            return lp_lexer_expected(lexer, "a name", err);
        }
        LP_TRY_ALLOC(LP_PUSH(lexer->arena, parts, lp_lexer_take(lexer)->text), err);
    } while (lp_lexer_accept(lexer, "."));
    return LP_OK;
}

lp_status lp_lexer_descend(lp_lexer *lexer, lp_error *err)
{
    if (lexer->depth == LP_SQL_MAX_DEPTH) {
        return lp_lexer_fail(lexer, lp_lexer_peek(lexer, 0)->offset, err,
                             "nested more than %d deep", LP_SQL_MAX_DEPTH);
    }
    lexer->depth++;
    return LP_OK;
}

void lp_lexer_ascend(lp_lexer *lexer)
{
    lexer->depth--;
}

/* Room for the characters on both sides of the caret, of four bytes each, and a NUL. */
enum { EXCERPT_SIZE = 2 * SHOWN_AROUND_CARET * 4 + 1 };

/* Copies the part of its line that lies around `offset`. Returns how many characters precede it. */
static int excerpt(const lp_lexer *lexer, size_t offset, char text[EXCERPT_SIZE])
{
    size_t at = offset;
    while (at > 0 && offset - at < SHOWN_AROUND_CARET && byte_at(lexer, at - 1) != '\n') {
        at--;
    }
    while (at < offset && lp_utf8_continues(byte_at(lexer, at))) {
        at++;
    }
    const size_t end = end_of_line(lexer, offset);
    int before = 0;
    for (int shown = 0; at < end && shown < 2 * SHOWN_AROUND_CARET; shown++) {
        size_t length;
        const uint32_t character = character_at(lexer, at, &length);
        before += at < offset;
        /* Tabs would move the caret, and other controls would command the terminal. */
        if (character < ' ' || (character >= 0x7f && character < NO_BREAK_SPACE)) {
            *text++ = lp_is_space((int)character) ? ' ' : '?';
        } else {
            memcpy(text, lexer->source.data + at, length);
            text += length;
        }
        at += LP_MAX(length, 1);
    }
    *text = '\0';
    return before;
}

void lp_lexer_describe(const lp_lexer *lexer, size_t offset, lp_error *err, const char *format, ...)
{
    char message[sizeof err->message / 3];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char line[EXCERPT_SIZE];
    const int indent = excerpt(lexer, offset, line);
    const lp_text_position at = lp_utf8_locate(lexer->source, offset);
    lp_error_set(err, "line %zu, column %zu: %s\n    %s\n    %*s^", at.line, at.column, message,
                 line, indent, "");
}

void lp_lexer_describe_unexpected(const lp_lexer *lexer, const char *what, lp_error *err)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    if (token->kind == LP_TOKEN_END) {
        lp_lexer_describe(lexer, token->offset, err, "expected %s, found the end", what);
    } else {
        const lp_cursor shown = lp_utf8_prefix(lp_cursor_of_text(token->text), LONGEST_QUOTE);
        lp_lexer_describe(lexer, token->offset, err, "expected %s, found '%.*s'", what,
                          (int)shown.len, token->text);
    }
}
