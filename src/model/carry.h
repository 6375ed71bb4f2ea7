/*
 * carry.h: which values of one table's column another table's column can take unchanged.
 */
#pragma once

#include "model/schema.h"

/*
 * Whether values of a type keep their meaning in another. A narrower integer, or a coarser
 * timestamp, passes: there each value is checked as it is read.
 */
bool lp_type_carries(const lp_type *from, const lp_type *to);

/*
 * A value of `field->origin` as one of `field`. The `spelling`, which may be NULL, is read in its
 * place, so that a folder "zip=007" stays "007" as text. LP_REFUSED names the column.
 */
lp_status lp_value_carry(const lp_field *field, const lp_value *value, const char *spelling,
                         lp_arena *arena, lp_value *out, lp_error *err);
