/*
 * generate.h: `lakepack generate`, which writes the man page and the shells' completions from the
 * declarations, as help.h does --help.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_generate_operation;

/* Each appends a whole file. */
void lp_generate_man_page(lp_buffer *out);
void lp_generate_bash(lp_buffer *out);
void lp_generate_zsh(lp_buffer *out);
void lp_generate_fish(lp_buffer *out);
