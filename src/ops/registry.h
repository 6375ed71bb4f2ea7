/*
 * registry.h: every operation.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_describe_operation;
extern const lp_operation lp_files_operation;
extern const lp_operation lp_advise_operation;
extern const lp_operation lp_optimize_operation;
extern const lp_operation lp_vacuum_operation;
extern const lp_operation lp_history_operation;
extern const lp_operation lp_restore_operation;
extern const lp_operation lp_layout_operation;
extern const lp_operation lp_alter_operation;
extern const lp_operation lp_check_operation;
extern const lp_operation lp_plan_operation;
extern const lp_operation lp_work_operation;
extern const lp_operation lp_commit_operation;
extern const lp_operation lp_convert_operation;
extern const lp_operation lp_drain_operation;
extern const lp_operation lp_refresh_operation;

/* In the order that help lists them. Ends with NULL. */
extern const lp_operation *const lp_operations[];

/* By name or alias. NULL if there is none. */
const lp_operation *lp_operation_find(const char *name);
