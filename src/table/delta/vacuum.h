/*
 * vacuum.h: Delta's part in a vacuum: what its log names (reach.c), which of the log's own files
 * may go (log_cleanup.c), and the commits that record it (vacuum.c).
 */
#pragma once

#include "table/delta/table.h"
#include "table/survey.h"

/* What reading every commit has shown. */
typedef struct {
    int64_t *committed_ms; /* for each of the log's commits */
    int64_t keep_from;     /* the oldest version that `keep_last` holds on to */
} lp_delta_timeline;

/* Names the files of the log itself. */
lp_status lp_delta_survey_log(const lp_delta_table *table, const lp_delta_timeline *timeline,
                              lp_survey *survey, lp_error *err);

/* As in lp_table_ops. */
lp_status lp_delta_retention(lp_table *base, lp_retention_rules *out, lp_error *err);
lp_status lp_delta_survey(lp_table *base, lp_survey *survey, lp_error *err);
lp_status lp_delta_record_vacuum(lp_delta_table *table, const lp_change *change,
                                 lp_commit_result *out, lp_error *err);
