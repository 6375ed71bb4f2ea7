/*
 * session.h: sessions for work that runs side by side.
 */
#pragma once

#include "ops/operation.h"

/*
 * Makes a session like `model`, on the same threads, but with its own store (a catalog's settings
 * cover a whole one), progress and cancellation. Close it after a failure too.
 */
lp_status lp_session_fork(const lp_session *model, lp_context *context, lp_session *out,
                          lp_error *err);
void lp_session_close_fork(lp_session *session);
