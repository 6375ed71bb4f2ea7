#include "cli/commands.h"

#include "cli/demo.h"
#include "cli/generate.h"
#include "cli/sql_command.h"
#include "mcp/command.h"
#include "ops/registry.h"
#include "server/commands.h"
#include "service/auto.h"

/* clang-format off */
static const lp_operation *const front_ends[] = {
    &lp_sql_operation,
    &lp_auto_operation,
    &lp_serve_operation,
    &lp_token_operation,
    &lp_mcp_operation,
    &lp_demo_operation,
    &lp_generate_operation,
    NULL,
};
/* clang-format on */

const lp_operation *lp_command_at(size_t index)
{
    size_t operation_count = 0;
    while (lp_operations[operation_count]) {
        operation_count++;
    }
    if (index < operation_count) {
        return lp_operations[index];
    }
    index -= operation_count;
    return index < LP_COUNT(front_ends) ? front_ends[index] : NULL;
}

const lp_operation *lp_command_find(const char *name)
{
    for (size_t i = 0; front_ends[i]; i++) {
        if (strcmp(front_ends[i]->name, name) == 0) {
            return front_ends[i];
        }
    }
    return lp_operation_find(name);
}
