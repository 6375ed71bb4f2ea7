/*
 * inference.h: the type and bounds of a column of text, from its values one by one.
 */
#pragma once

#include "model/facts.h"

typedef enum {
    LP_SEEN_NOTHING,
    LP_SEEN_BOOLEAN,
    LP_SEEN_INTEGER,
    LP_SEEN_REAL,
    LP_SEEN_DATE,
    LP_SEEN_TIME,
    LP_SEEN_TIMESTAMP,
    LP_SEEN_INSTANT,
    LP_SEEN_TEXT,
} lp_seen;

/* Zero has seen nothing. */
typedef struct {
    lp_seen seen;
    int64_t present; /* values that are not null */
    int64_t nans;
    bool has_null_word; /* such as "NA", which is text in a column of text */
    bool is_doubtful;   /* readers may take a value otherwise, so no bounds are given */

    /* Integers; or reals; or microseconds, for dates too. */
    lp_value lower;
    lp_value upper;
} lp_inference;

/* How a CSV file may write numbers that are not whole. */
typedef enum {
    LP_DECIMAL_POINT,
    LP_DECIMAL_EITHER,
    LP_DECIMAL_LIKELY_COMMA, /* so "1.234" may be a whole number */
} lp_decimal_mark;

/* A CSV cell, trimmed. It may hold any type; an empty one is null. */
void lp_infer_cell(lp_inference *column, lp_cursor cell, lp_decimal_mark mark);

/* JSON's values. A string may hold a date or a time, but never a number. */
void lp_infer_number(lp_inference *column, lp_cursor digits);
void lp_infer_boolean(lp_inference *column, bool value);
void lp_infer_string(lp_inference *column, lp_cursor text);

lp_type lp_inferred_type(const lp_inference *column);

/* For a column with at most one value in each of `rows`. False if nothing can be trusted. */
bool lp_inferred_stats(const lp_inference *column, int32_t field_id, int64_t rows,
                       lp_column_stats *out);
