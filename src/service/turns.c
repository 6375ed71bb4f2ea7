#include "service/turns.h"

#include <xxhash.h>

#include "base/calendar.h"

enum { FIRST_BACKOFF_MS = 5 * 60 * 1000, MOST_DOUBLINGS = 16, HOUR_MS = 3600 * 1000 };

int64_t lp_turn_next(const lp_json *policy, lp_chore chore, const lp_chore_state *state,
                     int64_t now_ms)
{
    /* Times that a wrong clock put far ahead must not hold a table up until they come. */
    if (state->retry_ms != 0) {
        return state->retry_ms > now_ms + LP_MS_PER_DAY + HOUR_MS ? now_ms : state->retry_ms;
    }
    if (chore == LP_CHORE_MEASURE) {
        return now_ms;
    }
    const int64_t last_ms = state->last_turn_ms > now_ms + HOUR_MS ? 0 : state->last_turn_ms;
    return lp_policy_next_turn(policy, chore, last_ms, now_ms);
}

void lp_turn_note_failure(lp_chore_state *state, const char *message, int64_t now_ms)
{
    const int64_t doublings = LP_MIN(LP_MAX(state->failures, 0), MOST_DOUBLINGS);
    state->retry_ms = now_ms + LP_MIN((int64_t)FIRST_BACKOFF_MS << doublings, LP_MS_PER_DAY);
    state->failures++;
    state->settled = 0;
    state->error = message;
}

void lp_turn_note_success(lp_chore_state *state)
{
    state->retry_ms = 0;
    state->failures = 0;
    state->error = NULL;
}

uint64_t lp_turn_fingerprint(uint64_t head, const char *arguments)
{
    return XXH64(arguments, strlen(arguments), head) | 1;
}
