/*
 * guard.h: how far back a statement that deletes may reach. Each dialect keeps its own guard, in
 * place of vacuum's; but in a session that may not lift vacuum's, both hold.
 */
#pragma once

#include "sql/procedure.h"

#define LP_HOURS(count) (INT64_C(3600000) * (count))

typedef struct {
    const char *dialect;
    bool is_for_orphans;
    int64_t usual_ms; /* unless the statement, or for expiry the table, says; zero for vacuum's */
    int64_t least_ms;
    bool raises;          /* a shorter age becomes the least, and is not refused */
    lp_sql_setting floor; /* replaces the least */
} lp_guard;

/* A statement's limit. Zero is none given. */
typedef struct {
    lp_sql_value time;
    bool has_age;
    int64_t age_ms;
} lp_cutoff;

/* Puts the cutoff in the step's request, and lets it past vacuum's own guard. */
lp_status lp_guard_apply(lp_step *step, const lp_guard *guard, const lp_cutoff *cutoff,
                         lp_error *err);

/* Delta's vacuum spares a file that no version names for the whole retention, too. */
lp_status lp_guard_spare_orphans(lp_step *step, lp_error *err);

/* For a statement whose guard is vacuum's: lifts it if the user has asked for that. */
lp_status lp_guard_lift_if_asked(lp_step *step, lp_error *err);
