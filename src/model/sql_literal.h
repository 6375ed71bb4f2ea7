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

/* The value of a type that is nearest to a constant, and on which side of it the constant is. */
typedef struct {
    lp_value value;
    int side; /* -1 below, 0 equal, 1 above; no value of the type lies between the two */
} lp_typed_literal;

/*
 * LP_USAGE if the constant cannot be of the type. Only a float or a double is rounded, to the
 * nearest, as it was when the column's own values were written.
 */
lp_status lp_literal_convert(const lp_literal *literal, const lp_type *type, lp_arena *arena,
                             lp_typed_literal *out, lp_error *err);
