/*
 * signals.h: how the process answers signals.
 */
#pragma once

#include "base/context.h"

/* A closed pipe or a file size limit then fails a write, and does not end the process. */
void lp_signals_ignore_write_faults(void);

/* The first SIGINT or SIGTERM cancels the context, and a second kills. NULL stops listening. */
void lp_signals_cancel(lp_context *context);

/* Takes back a cancellation by SIGINT, and listens again. False after SIGTERM, which stands. */
bool lp_signals_resume(lp_context *context);
