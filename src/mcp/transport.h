/*
 * transport.h: MCP on standard input and output, a message to a line.
 *
 * Tools run one at a time, in the order of their calls, beside the thread that reads. So a ping or
 * a cancellation is heard while a compaction runs.
 */
#pragma once

#include "mcp/tools.h"

/* Serves until the input ends and its calls are answered, or the session is cancelled. */
lp_status lp_mcp_serve(const lp_toolbox *tools, lp_error *err);
