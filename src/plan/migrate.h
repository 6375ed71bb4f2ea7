/*
 * migrate.h: moving the files of earlier partition specs into the current one.
 *
 * A task writes at least one file for each new partition that it meets. So all the rows that may
 * end up in one partition go into one task, with the small files that are there already. Tasks are
 * told apart only by what old and new specs both determine: from month(ts) to day(ts), the month.
 */
#pragma once

#include "plan/arrange.h"

/*
 * Appends the tasks, which belong to no selection, and takes their inputs out of `files`. The
 * arranger's order may be NULL. With `marks`, outputs that meet no file of the current spec are
 * marked as in that order.
 */
lp_status lp_plan_migration(const lp_arranger *arranger, lp_repartition *repartition, bool marks,
                            lp_file_list *files, lp_error *err);
