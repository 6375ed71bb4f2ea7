/*
 * tools.h: the operations as MCP tools.
 */
#pragma once

#include "ops/operation.h"

typedef struct {
    const lp_session *session; /* confined */
    bool is_read_only;
} lp_toolbox;

/* The `tools` of tools/list. Running out of memory is sticky, as in json.h. */
lp_json *lp_tools_list(const lp_toolbox *tools, lp_arena *arena);

/* NULL if no tool of that name is offered. */
const lp_operation *lp_tools_find(const lp_toolbox *tools, const char *name);

/*
 * The result of tools/call, in which a failure is reported to the agent; NULL when out of memory.
 * `session` is a fork of the toolbox's, and `arguments` may be NULL.
 */
lp_json *lp_tools_call(const lp_session *session, const lp_operation *operation,
                       const lp_json *arguments, lp_arena *arena);
