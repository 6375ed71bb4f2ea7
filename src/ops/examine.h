/*
 * examine.h: taking all of a table's vitals. It writes nothing.
 */
#pragma once

#include "ops/call.h"
#include "plan/vitals.h"

/*
 * Reads the open table's metadata and recent history, a few footers and the listing of its folder.
 * What cannot be measured is left unknown, with a warning. It also reports the layout.
 */
lp_status lp_examine(lp_call *call, lp_vitals *out, lp_error *err);
