/*
 * shell.h: users' text in the commands that we suggest.
 */
#pragma once

#include "base/buffer.h"

/* Appends one word that a POSIX shell reads back as exactly that text. */
void lp_shell_quote(const char *text, lp_buffer *out);
