/*
 * advice.h: what is wrong with a table, why, and what to do about it.
 */
#pragma once

#include "plan/health.h"

/* It has a command, a setting or both. */
typedef struct {
    const char *code;
    bool is_cause; /* of small files: they come back unless it is dealt with */
    const char *title;
    const char *evidence;
    const char *fix;
    const char *setting; /* to change in the program that writes the table, or NULL */
    const char *command; /* for a POSIX shell, or NULL */
} lp_finding;

typedef struct {
    LP_LIST(lp_finding) findings;

    /* Estimates for following it: what a scan of the table is spared, and what must be rewritten.
     */
    double gain_bytes;
    double cost_bytes;
    double priority; /* the one against the other */
} lp_advice;

/*
 * `subject` names the table in commands, and is already quoted for a shell. The advice lives in
 * the vitals' arena.
 */
lp_status lp_advise(const lp_vitals *vitals, const lp_health *health, const char *subject,
                    lp_advice *out, lp_error *err);
