/*
 * fit.h: how the columns of a staging area fill those of a table. Columns are matched by name, at
 * every depth: exactly, or else without regard to case.
 */
#pragma once

#include "table/table.h"

/* It points into itself, so it stays where it is made. */
typedef struct {
    lp_write_spec origin;

    /* For rewriting staged files as the table's. Its schema has every column of the table. */
    lp_write_spec spec;
    lp_field schema;
} lp_fit;

/* Borrows from both tables. LP_REFUSED names the first column that does not fit, and says why. */
lp_status lp_fit_make(lp_table *staging, lp_table *table, lp_arena *arena, lp_fit *out,
                      lp_error *err);

/* Starts an LP_REFUSED message with "the column a.b ". */
lp_status lp_refuse_column(const lp_field *schema, int32_t id, lp_error *err, const char *format,
                           ...) __attribute__((format(printf, 4, 5)));
