/*
 * commands.h: the commands that run the server and let people into it.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_serve_operation;
extern const lp_operation lp_token_operation;
