/*
 * result.h: how the values that several operations report are written, so that they agree.
 * Running out of memory is sticky, as in json.h.
 */
#pragma once

#include "codec/json.h"
#include "model/file.h"

/* Null for LP_UNKNOWN and for LP_VERSION_NONE. */
void lp_result_set_known(lp_arena *arena, lp_json *object, const char *key, int64_t value);

/* As "2026-10-01T12:00:00.5+00:00"; null for LP_UNKNOWN. */
void lp_result_set_time(lp_arena *arena, lp_json *object, const char *key, int64_t milliseconds);

/* The buffer's contents as a string. The buffer is released. */
void lp_result_take_text(lp_arena *arena, lp_json *object, const char *key, lp_buffer *text);

/* Sets `partition` to "day=2026-10-01/country=us". */
void lp_result_set_partition(lp_arena *arena, lp_json *object, const lp_partition *partition);

/* A sum that stays LP_UNKNOWN once a part is, and that sizes forged in metadata cannot overflow. */
int64_t lp_result_sum(int64_t sum, int64_t part);
