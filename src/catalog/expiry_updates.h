/*
 * expiry_updates.h: the updates that remove snapshots and references, for updates.c.
 */
#pragma once

#include "codec/json.h"

/*
 * "remove-snapshots", with their statistics and their part of the snapshot log. LP_CONFLICT if a
 * reference still names one of them.
 */
lp_status lp_expiry_updates_remove_snapshots(lp_json *metadata, const lp_json *step, lp_error *err);

/* "remove-snapshot-ref". It refuses to remove main. */
lp_status lp_expiry_updates_remove_ref(lp_json *metadata, const lp_json *step, lp_error *err);
