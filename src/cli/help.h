/*
 * help.h: --help, written from the declarations.
 */
#pragma once

#include "cli/screen.h"
#include "ops/operation.h"

/* For one operation, or for the program if it is NULL. */
void lp_help_print(const lp_operation *operation, lp_screen *screen);

/* The pieces that the man page shares. Each function appends. */
#define LP_HELP_PURPOSE "maintains Iceberg tables, Delta tables and Parquet folders"
extern const char *const lp_help_exit_codes[]; /* by code; ends with NULL */
void lp_help_usage(const lp_operation *operation, lp_buffer *out);
void lp_help_term(const lp_parameter *parameter, lp_buffer *out);    /* "--only data|manifests" */
void lp_help_meaning(const lp_parameter *parameter, lp_buffer *out); /* with its default */
