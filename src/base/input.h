/*
 * input.h: a local file, a pipe or standard input, read whole.
 */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

/* Appends all of it; "-" is standard input. It stops waiting when the context is cancelled. */
lp_status lp_input_read(lp_context *context, const char *path, lp_buffer *out, lp_error *err);
