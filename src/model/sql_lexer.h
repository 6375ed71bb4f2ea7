/*
 * sql_lexer.h: SQL text as tokens, and a parser's place among them.
 *
 * It takes every dialect's comments, any letter case, a byte-order mark and CRLF. A quote is
 * written twice inside its own kind of quoting. A backslash is an ordinary character, except before
 * a quote or a backslash in a CALL's text, where Spark's scripts use it as an escape.
 */
#pragma once

#include "base/arena.h"

enum { LP_SQL_MAX_DEPTH = 200, LP_SQL_MAX_STATEMENT = 1 << 20 };

typedef enum {
    LP_TOKEN_END,
    LP_TOKEN_WORD,          /* a keyword or a bare name */
    LP_TOKEN_NUMBER,        /* without a sign */
    LP_TOKEN_STRING,        /* '...' */
    LP_TOKEN_DOUBLE_QUOTED, /* a name in standard SQL, a string in Spark's */
    LP_TOKEN_BACKQUOTED,    /* a name */
    LP_TOKEN_SYMBOL,
} lp_token_kind;

typedef struct {
    lp_token_kind kind;
    const char *text; /* without its quotes */
    size_t offset;    /* of its first byte in the source */
    size_t end;       /* just past its last */
} lp_token;

typedef struct {
    lp_cursor source; /* borrowed */
    lp_arena *arena;  /* holds the tokens, and what is parsed from them */
    LP_LIST(lp_token) tokens;
    size_t next;
    int depth;
    bool is_in_call; /* while splitting */
    int64_t now_ms;  /* one instant for the whole text */
} lp_lexer;

/* Splits the whole source. LP_USAGE for what is no token, and for too long a statement. */
lp_status lp_lexer_start(lp_lexer *lexer, lp_cursor source, lp_arena *arena, lp_error *err);

/* Past the last token there is always LP_TOKEN_END. */
const lp_token *lp_lexer_peek(const lp_lexer *lexer, size_t ahead);
const lp_token *lp_lexer_take(lp_lexer *lexer);

/* Whether it is this keyword, in any case, or this symbol. What is quoted never is. */
bool lp_token_is(const lp_token *token, const char *text);
bool lp_token_is_name(const lp_token *token);

/* Both take the next token only if it is this keyword or symbol. */
bool lp_lexer_accept(lp_lexer *lexer, const char *text);
lp_status lp_lexer_expect(lp_lexer *lexer, const char *text, lp_error *err);

/* Takes a name with its dotted parts, such as sales.`big orders`. */
lp_status lp_lexer_take_path(lp_lexer *lexer, lp_texts *parts, lp_error *err);

/* Around each recursion of a parser. LP_USAGE beyond LP_SQL_MAX_DEPTH. */
lp_status lp_lexer_descend(lp_lexer *lexer, lp_error *err);
void lp_lexer_ascend(lp_lexer *lexer);

/* LP_USAGE with the line and column, the message, the line itself and a caret under `offset`. */
void lp_lexer_describe(const lp_lexer *lexer, size_t offset, lp_error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define lp_lexer_fail(lexer, offset, err, ...) \
    (lp_lexer_describe((lexer), (offset), (err), __VA_ARGS__), LP_USAGE)

/* The same at the next token: "expected WHAT, found ...". */
void lp_lexer_describe_unexpected(const lp_lexer *lexer, const char *what, lp_error *err);
#define lp_lexer_expected(lexer, what, err) \
    (lp_lexer_describe_unexpected((lexer), (what), (err)), LP_USAGE)
