/*
 * statement.h: a parsed statement, and the parser's tools.
 *
 * Each family of statements has a file that parses them and runs them. Parsing finds all that can
 * be wrong without a table, so most of a request is made then. Everything lives in the lexer's
 * arena.
 */
#pragma once

#include "model/sql_lexer.h"
#include "sql/sql.h"

typedef struct lp_step lp_step;

/* A table as a statement spells it. */
typedef struct {
    const char *path; /* or else: */
    lp_texts parts;
    const char *procedure_catalog; /* the c of CALL c.system..., or NULL */
} lp_sql_name;

typedef struct {
    const char *text;
    size_t offset;
    bool explains;
    bool writes;

    lp_sql_name table;
    lp_request request; /* without its table; the operation is NULL if there is none */
    lp_texts notices;
    void *details; /* the family's own */
    lp_status (*run)(lp_step *step, lp_error *err);
} lp_sql_statement;

typedef struct {
    lp_lexer *lexer;
    lp_arena *arena;
    const lp_session *session;
    lp_sql_statement *statement;
    lp_error *err;
} lp_parser;

/* Each starts after the statement's first keyword, and stops before its semicolon. */
lp_status lp_parse_optimize(lp_parser *p);
lp_status lp_parse_reorg(lp_parser *p);
lp_status lp_parse_vacuum(lp_parser *p);
lp_status lp_parse_restore(lp_parser *p);
lp_status lp_parse_rollback(lp_parser *p);
lp_status lp_parse_fsck(lp_parser *p);
lp_status lp_parse_alter(lp_parser *p);
lp_status lp_parse_refresh_table(lp_parser *p);
lp_status lp_parse_convert(lp_parser *p);
lp_status lp_parse_call(lp_parser *p);
lp_status lp_parse_describe(lp_parser *p);
lp_status lp_parse_show(lp_parser *p);
lp_status lp_parse_use(lp_parser *p);
lp_status lp_parse_set(lp_parser *p);
lp_status lp_parse_reset(lp_parser *p);
lp_status lp_parse_select(lp_parser *p);

/* These start after ALTER TABLE t and their own first keyword. */
lp_status lp_parse_execute(lp_parser *p);
lp_status lp_parse_refresh(lp_parser *p);
lp_status lp_parse_forget(lp_parser *p);

/* A keyword, and what parses the rest. A list of them ends with a zeroed item. */
typedef struct {
    const char *keyword;
    lp_status (*parse)(lp_parser *p);
} lp_branch;

/* Takes one of the keywords, and follows it. `expected` describes them. */
lp_status lp_parser_branch(lp_parser *p, const lp_branch *branches, const char *expected);

/* `words` are separated by spaces. Accepting takes all of them or none. */
bool lp_parser_accept(lp_parser *p, const char *words);
lp_status lp_parser_expect(lp_parser *p, const char *words);

bool lp_parser_at_end(const lp_parser *p);

/* Where the next token is. */
size_t lp_parser_offset(const lp_parser *p);

/* The source from `offset` to the end of the token that was taken last. */
lp_status lp_parser_text_since(lp_parser *p, size_t offset, const char **out);

/* Takes a name's parts, each bare or in any quotes. */
lp_status lp_parser_parts(lp_parser *p, lp_texts *out);

/* Tells a path from a name: 'path', delta.`path` and "./path" are paths. */
lp_status lp_parser_name_of(lp_parser *p, lp_texts parts, lp_sql_name *out);

/* The same for what a string holds, such as 'sales.orders'. */
lp_status lp_parser_name_in(lp_parser *p, const char *text, size_t offset, lp_sql_name *out);

/* Takes the statement's table. */
lp_status lp_parser_table(lp_parser *p);

/* Starts the request of a statement that writes. */
void lp_parser_begin(lp_parser *p, const lp_operation *operation,
                     lp_status (*run)(lp_step *step, lp_error *err));

/* Sets an argument of the request. A wrong value gets a caret at `offset`. */
lp_status lp_parser_set(lp_parser *p, size_t offset, const char *parameter, const char *text);
lp_status lp_parser_set_predicate(lp_parser *p, size_t offset, const char *parameter,
                                  const char *text);
lp_status lp_parser_flag(lp_parser *p, const char *parameter);

/* Each takes its part of the statement as the value of a parameter. */
lp_status lp_parser_predicate(lp_parser *p, const char *parameter);
lp_status lp_parser_terms(lp_parser *p, const char *parameter); /* day(ts) DESC, ... */
lp_status lp_parser_integer(lp_parser *p, const char *parameter);

lp_status lp_parser_notice(lp_parser *p, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* LP_REFUSED: the statement is well formed, but asks for what we lack. */
lp_status lp_parser_lacks(lp_parser *p, size_t offset, const char *what);
