/*
 * commands.h: every command: the operations on tables, and those that the layers above them declare
 * in the same way.
 */
#pragma once

#include "ops/operation.h"

/* In the order that help lists them. NULL past the last. */
const lp_operation *lp_command_at(size_t index);

/* By name or alias. NULL if there is none. */
const lp_operation *lp_command_find(const char *name);
