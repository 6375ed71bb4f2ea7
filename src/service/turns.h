/*
 * turns.h: when a chore is next due, from how it went before. Pure.
 */
#pragma once

#include "service/policy.h"

/* A retry after a failure comes before, and instead of, the policy's times. */
int64_t lp_turn_next(const lp_json *policy, lp_chore chore, const lp_chore_state *state,
                     int64_t now_ms);

/* Doubles the wait before the next try. The message is borrowed. */
void lp_turn_note_failure(lp_chore_state *state, const char *message, int64_t now_ms);
void lp_turn_note_success(lp_chore_state *state);

/* Stands for a request, given as its stored arguments, on a table with this head. Never zero. */
uint64_t lp_turn_fingerprint(uint64_t head, const char *arguments);
