/*
 * liveness.h: which users of a state folder are alive.
 *
 * Each holds a lock on one byte of the folder's liveness.lock. The kernel drops it however the
 * process ends, so no clock is trusted and no lease can run out under a slow job.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Zero is absent. */
typedef struct {
    int64_t id; /* positive, and never used again */
    int descriptor;
} lp_liveness;

/* The state folder must exist. */
lp_status lp_liveness_announce(lp_liveness *out, lp_error *err);

/* Of any id but its own. In doubt, the other is alive. */
bool lp_liveness_sees(const lp_liveness *own, int64_t id);

void lp_liveness_withdraw(lp_liveness *own);
