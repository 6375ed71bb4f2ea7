/*
 * help.h: --help, written from the declarations.
 */
#pragma once

#include "cli/screen.h"
#include "ops/operation.h"

/* For one operation, or for the program if it is NULL. */
void lp_help_print(const lp_operation *operation, lp_screen *screen);
