/*
 * gauge.h: looking at the tables of one catalog, without changing them.
 */
#pragma once

#include "ops/target.h"
#include "service/scope.h"
#include "state/watched.h"

/* Close it with lp_target_close, after a failure too. It names no table yet. */
lp_status lp_gauge_open_catalog(const lp_session *session, const lp_served_catalog *catalog,
                                lp_target *out, lp_error *err);

/*
 * A number that changes whenever the table does, and costs far less than opening it. Calls may run
 * concurrently.
 */
lp_status lp_gauge_read_head(const lp_target *table, uint64_t *out, lp_error *err);

/* The same number, from what a catalog's list_heads told. */
uint64_t lp_gauge_head_of(const char *metadata_location);

/* The head must have been read before, so that a commit in between is not taken as measured. */
lp_status lp_gauge_measure(const lp_session *session, const lp_target *table, uint64_t head,
                           lp_arena *arena, lp_measurement *out, lp_error *err);
