/*
 * predicate_tree.h: what predicates and filters are made of. For the files that implement
 * predicate.h.
 */
#pragma once

#include "model/like.h"
#include "model/predicate.h"
#include "model/sql_literal.h"
#include "model/typed_literal.h"

/* Every other form is one of these, negated or combined. */
typedef enum {
    LP_CONDITION_ALL_OF, /* TRUE, if it has no operands */
    LP_CONDITION_ANY_OF, /* FALSE, if it has none */
    LP_CONDITION_IS_NULL,
    LP_CONDITION_IN,
    LP_CONDITION_BELOW,
    LP_CONDITION_ABOVE,
    LP_CONDITION_LIKE,
} lp_condition_kind;

static inline bool lp_condition_has_operands(lp_condition_kind kind)
{
    return kind == LP_CONDITION_ALL_OF || kind == LP_CONDITION_ANY_OF;
}

/* The parser bounds a tree's depth, so code may recurse over one. */
struct lp_predicate {
    lp_condition_kind kind;
    bool negated;
    LP_LIST(const lp_predicate *) operands;

    lp_texts column;
    bool by_day; /* while parsing: it is date(column) that is compared */
    LP_LIST(lp_literal) literals;
    bool inclusive; /* below and above: or equal */
    uint8_t escape; /* like */
};

/*
 * Only conditions on columns are negated, and a null makes none of them true but IS NULL, negated
 * or not. So no third truth value has to travel up the tree: a node is true, or it is not.
 */
struct lp_filter {
    lp_condition_kind kind;
    bool negated;
    LP_LIST(const lp_filter *) operands;

    const lp_field *schema;
    const lp_field *column;
    bool never_true;           /* it compares with NULL */
    lp_rows_matched nan_match; /* SOME where engines disagree about NaN */

    lp_typed_literal limit;   /* below and above */
    bool inclusive;           /* below and above */
    LP_LIST(lp_value) values; /* in: ascending */
    lp_like pattern;          /* like */
};
