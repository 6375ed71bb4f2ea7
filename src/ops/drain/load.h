/*
 * load.h: staged files, rewritten as new files of the table: compacted, partitioned and checked.
 * Nothing here commits.
 */
#pragma once

#include "ops/drain/fit.h"
#include "ops/drain/rules.h"
#include "ops/drain/staging.h"
#include "ops/execute.h"

/* Zero is empty. It borrows from the table and from the staging's survey. */
typedef struct {
    lp_arena arena;
    lp_table *table;
    const lp_field *overriding; /* a folder's stored columns, which win over its names; or NULL */
    lp_fit fit;
    lp_row_checks checks;
    lp_repartition repartition;
    lp_planned_tasks tasks;
    lp_job *jobs;

    lp_file_list taken;
    lp_file_list outputs;
    int64_t rows;
} lp_load;

/* Finds all that metadata can show to be wrong. Writes nothing. */
lp_status lp_load_plan(lp_load *load, lp_staging *staging, lp_table *table, int64_t target_size,
                       lp_error *err);

/* Files that cannot be rewritten are added to the staging's `left`. */
lp_status lp_load_write(lp_load *load, lp_staging *staging, bool verify, lp_error *err);

/* Deletes whatever was written, which no commit may name. */
void lp_load_discard(lp_load *load);

void lp_load_release(lp_load *load);
