/*
 * bound.h: fitting a result into an agent's context.
 */
#pragma once

#include "codec/json.h"

enum { LP_MOST_REPLY_BYTES = 32 * 1024, LP_MOST_REPLY_ITEMS = 1000 };

/*
 * Shortens an object's lists, maps and texts, in place, until its JSON is about
 * LP_MOST_REPLY_BYTES. Its own keys all stay. It gains `truncated`, which maps each key that lost
 * items to how many it had, and any other that lost something within to true.
 */
lp_status lp_bound_result(lp_json *result, lp_arena *arena, lp_error *err);

/* Records in `truncated` that a list had `count` items. */
void lp_bound_note(lp_json *result, const char *key, size_t count, lp_arena *arena);
