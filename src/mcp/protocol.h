/*
 * protocol.h: MCP's messages, in JSON-RPC 2.0. Both the revisions that begin with `initialize` and
 * the one whose every request names its revision are spoken; neither needs any state here.
 */
#pragma once

#include "mcp/tools.h"

enum {
    LP_RPC_PARSE_ERROR = -32700,
    LP_RPC_INVALID_REQUEST = -32600,
    LP_RPC_INTERNAL_ERROR = -32603,
};

/* What a message asks for. At most one of the last three is set. */
typedef struct {
    const lp_json *id;
    const lp_json *params;

    lp_json *response;        /* to be sent at once */
    const lp_operation *tool; /* to be called */
    const lp_json *cancelled; /* the id of a call that is no longer wanted */
} lp_mcp_message;

/* Running out of memory is sticky in all of these, as in json.h. */
lp_mcp_message lp_mcp_read(const lp_toolbox *tools, const lp_json *message, lp_arena *arena);

lp_json *lp_mcp_response(const lp_mcp_message *request, lp_json *result, lp_arena *arena);

/* `id` is NULL where the request's could not be read. */
lp_json *lp_mcp_error(const lp_json *id, int code, const char *message, lp_arena *arena);

/* A notification of a call's progress; NULL if the client asked for none. */
lp_json *lp_mcp_progress(const lp_mcp_message *request, double seconds, const char *message,
                         lp_arena *arena);
