/*
 * table.h: one open version of a Delta table, as the files of this folder share it.
 */
#pragma once

#include "table/delta/settings.h"
#include "table/delta/snapshot.h"
#include "table/table.h"

typedef struct {
    lp_table base;
    lp_arena arena;
    lp_delta_snapshot snapshot;
    lp_delta_metadata metadata;
    lp_delta_settings settings;
} lp_delta_table;

/* The operations of lp_table_ops that have files of their own. */
lp_status lp_delta_scan(lp_table *base, const lp_scan_options *options, lp_file_visitor visit,
                        void *argument, lp_error *err);
lp_status lp_delta_write_spec(lp_table *base, lp_write_spec *out, lp_error *err);
lp_status lp_delta_summarize(lp_table *base, lp_metadata_summary *out, lp_error *err);
lp_status lp_delta_append(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                          lp_error *err);
lp_status lp_delta_replace(lp_delta_table *table, lp_change *change, lp_commit_result *out,
                           lp_error *err);
lp_status lp_delta_check_alteration(lp_table *base, const lp_alteration *alteration,
                                    const char **upgrade, lp_error *err);
lp_status lp_delta_alter(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                         lp_error *err);
lp_status lp_delta_tidy(lp_delta_table *table, lp_commit_result *out, lp_error *err);

/* LP_REFUSED if the schema has a shape for which no data file may be written. */
lp_status lp_delta_check_storable(const lp_delta_table *table, lp_error *err);
