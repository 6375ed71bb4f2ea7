/*
 * unmix.h: finding a receipt's rows in a staging table that other programs have changed since.
 *
 * Nothing keeps another engine from compacting while a receipt is open. Its new files then hold
 * taken rows, perhaps with others. The history shows which files went in, and those that were not
 * taken are still there to be read: their rows are written afresh, in place of the mixed files.
 */
#pragma once

#include "ops/drain/staging.h"
#include "rewrite/rewrite.h"

/*
 * `replaced` are the live files that hold taken rows, and `outputs` are new files with their other
 * rows. Both live in the staging's arena. LP_REFUSED if the rows can no longer be told apart.
 */
lp_status lp_unmix(lp_staging *staging, const lp_receipt *receipt, lp_task_result *out,
                   lp_error *err);

/* For one file, as two versions list it. */
bool lp_files_have_same_deletes(const lp_data_file *a, const lp_data_file *b);
