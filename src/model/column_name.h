/*
 * column_name.h: from a name that a user typed, such as device.os, to a column.
 */
#pragma once

#include "model/schema.h"

/* The first `count` parts, with dots between them; NULL when out of memory. */
const char *lp_column_join(lp_arena *arena, const lp_texts *parts, size_t count);

/* Descends through structs alone. LP_USAGE names an unknown column and the nearest one. */
lp_status lp_column_find(const lp_field *schema, const lp_texts *parts, lp_arena *arena,
                         const lp_field **out, lp_error *err);
