/*
 * sql_literal.h: a constant as SQL spells it, before any column gives it a type.
 */
#pragma once

#include "model/sql_lexer.h"
#include "model/value.h"

typedef enum {
    LP_LITERAL_NULL,
    LP_LITERAL_BOOLEAN,
    LP_LITERAL_NUMBER,
    LP_LITERAL_TEXT,
    LP_LITERAL_BINARY,
    LP_LITERAL_DATE,
    LP_LITERAL_TIME,
    LP_LITERAL_TIMESTAMP,
} lp_literal_kind;

typedef struct {
    lp_literal_kind kind;
    bool double_quoted; /* a text that may be meant as a name */
    lp_cursor bytes;    /* a text or binary value; a number's digits; "true" or "false" */
    lp_int128 nanos;    /* since 1970; for a time, since midnight */
} lp_literal;

/* Whether the next token starts a constant and cannot be a name. */
bool lp_literal_is_next(const lp_lexer *lexer);

/*
 * Takes a constant, with any intervals added to it or subtracted from it. A time may also come from
 * CAST, date, to_date, timestamp, to_timestamp, date_add, date_sub or date_trunc of a constant.
 */
lp_status lp_literal_read(lp_lexer *lexer, lp_literal *out, lp_error *err);

/* As date_trunc. False if there is no such unit. */
bool lp_literal_truncate(lp_literal *time, lp_cursor unit);

/* Reads the text of a date, a time or a timestamp, as `kind` says. */
bool lp_literal_parse_time(lp_literal_kind kind, lp_cursor text, lp_int128 *nanos);
