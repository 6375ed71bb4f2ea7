/*
 * clock.h: the time of day, elapsed time and waiting.
 */
#pragma once

#include <stdint.h>

/* Milliseconds since 1970, UTC. */
int64_t lp_clock_now_ms(void);

/* Shifts lp_clock_now_ms for the whole process, so that a test can let days pass. */
void lp_clock_set_offset_ms(int64_t offset);

/* Seconds from an arbitrary start; never runs backwards. */
double lp_clock_elapsed(void);

/* Sleeps before retry number `attempt` (from 0): `first_ms`, doubling up to `most_ms`, jittered. */
void lp_clock_back_off(int attempt, int64_t first_ms, int64_t most_ms);
