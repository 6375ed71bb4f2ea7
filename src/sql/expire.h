/*
 * expire.h: what VACUUM shares with the statements that expire snapshots and remove orphans.
 */
#pragma once

#include "sql/step.h"

/* These start after VACUUM TABLE t and their own first keyword. */
lp_status lp_parse_expire(lp_parser *p);
lp_status lp_parse_remove(lp_parser *p);

/* A row for each file in a vacuum's result. */
void lp_report_deleted_files(lp_step *step, const lp_json *outcome, const char *column);
