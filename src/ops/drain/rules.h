/*
 * rules.h: holding new files to their table's row rules. The files are checked as written, so the
 * values are those that readers will see.
 */
#pragma once

#include "model/predicate.h"
#include "table/table.h"

typedef struct {
    const lp_row_rule *rule;
    const lp_filter *filter; /* NULL for a length, and for a column that must be supplied */
    size_t most_characters;  /* zero unless it is a length */
} lp_row_check;

typedef struct {
    lp_table *table;
    LP_LIST(lp_row_check) checks;
} lp_row_checks;

/* LP_REFUSED names a rule that we cannot evaluate. Reads nothing. */
lp_status lp_row_checks_compile(lp_table *table, lp_arena *arena, lp_row_checks *out,
                                lp_error *err);

/* LP_REFUSED names a rule that a row breaks, or a partition value that the table cannot hold. */
lp_status lp_row_checks_run(const lp_row_checks *checks, const lp_file_list *files, lp_error *err);
