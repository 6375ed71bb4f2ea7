/*
 * typed_literal.h: a SQL constant, as a value of the column that it is compared with.
 */
#pragma once

#include "model/sql_literal.h"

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
