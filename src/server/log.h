/*
 * log.h: the server's log: a line of JSON for each event, on standard error.
 */
#pragma once

#include "codec/json.h"

/* Starts an event, {time, level, event}, for the caller to add to. */
lp_json *lp_log_event(lp_arena *arena, const char *level, const char *event);

/* Any thread may call it. An event that ran out of memory is dropped. */
void lp_log_write(const lp_json *event);
