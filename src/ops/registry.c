#include "ops/registry.h"

/* clang-format off */
const lp_operation *const lp_operations[] = {
    &lp_describe_operation,
    &lp_files_operation,
    &lp_advise_operation,
    &lp_optimize_operation,
    &lp_vacuum_operation,
    &lp_layout_operation,
    &lp_alter_operation,
    &lp_history_operation,
    &lp_restore_operation,
    &lp_check_operation,
    &lp_plan_operation,
    &lp_work_operation,
    &lp_commit_operation,
    &lp_convert_operation,
    &lp_drain_operation,
    &lp_refresh_operation,
    NULL,
};
/* clang-format on */

static bool is_called(const lp_operation *operation, const char *name)
{
    for (const char *const *alias = operation->aliases; alias && *alias; alias++) {
        if (strcmp(*alias, name) == 0) {
            return true;
        }
    }
    return strcmp(operation->name, name) == 0;
}

const lp_operation *lp_operation_find(const char *name)
{
    for (size_t i = 0; lp_operations[i]; i++) {
        if (is_called(lp_operations[i], name)) {
            return lp_operations[i];
        }
    }
    return NULL;
}
