/*
 * row_rule.h: what a table asks of new rows, beyond the types and the nullability in its schema.
 */
#pragma once

#include "model/schema.h"

typedef enum {
    LP_RULE_CHECK,         /* `text` is a SQL condition, which must be true of every row */
    LP_RULE_LENGTH,        /* `text` is the column's declared type, which has a char or a varchar */
    LP_RULE_GENERATED,     /* the column's value is the SQL expression `text` */
    LP_RULE_IDENTITY,      /* the table numbers the rows in this column */
    LP_RULE_SUPPLIED,      /* it would number them, but takes a writer's own values too */
    LP_RULE_DEFAULT,       /* a row that comes without the column takes the SQL expression `text` */
    LP_RULE_DEFAULT_VALUE, /* the same, as lp_value_parse reads it; NULL if it is nested */
} lp_row_rule_kind;

typedef struct {
    lp_row_rule_kind kind;
    const char *name; /* of a check that belongs to no one column; else NULL */
    int32_t field_id; /* or LP_NO_ID */
    const char *text;
} lp_row_rule;

typedef LP_LIST(lp_row_rule) lp_row_rules;
