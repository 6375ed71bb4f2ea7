/*
 * command.h: `lakepack mcp`.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_mcp_operation;
