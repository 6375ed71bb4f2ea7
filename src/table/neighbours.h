/*
 * neighbours.h: other tables in a table's folder, whose files must not pass for its orphans.
 */
#pragma once

#include "table/survey.h"

/*
 * Marks each inner table's folder as foreign. Where Iceberg metadata describes a Delta table's
 * files, all that it reaches is kept too. LP_REFUSED if the folder itself is another table's.
 */
lp_status lp_survey_neighbours(lp_table *table, const lp_listing *listing, lp_survey *survey,
                               lp_error *err);
