/*
 * statistics.h: those of an ORC column's statistics that its writer is known to get right.
 */
#pragma once

#include "model/facts.h"
#include "orc/footer.h"

/*
 * For a leaf outside lists and maps. What is absent, damaged or doubtful stays unknown.
 * The bounds borrow from the footer.
 */
lp_column_stats lp_orc_column_stats(const lp_orc_footer *footer, size_t column,
                                    const lp_field *field);
