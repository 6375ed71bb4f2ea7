/*
 * policies.h: the policies that were set through the API, in the state database.
 */
#pragma once

#include "state/database.h"

typedef struct {
    const char *catalog; /* its key */
    const char *scope;
    const char *policy; /* JSON */
    bool is_confined;   /* it came from a network */
} lp_stored_policy;

typedef LP_LIST(lp_stored_policy) lp_stored_policies;

lp_status lp_stored_policies_load(lp_database *database, lp_arena *arena, lp_stored_policies *out,
                                  lp_error *err);

/* Replaces that of the same scope. A NULL policy removes it. */
lp_status lp_stored_policy_save(lp_database *database, const lp_stored_policy *stored,
                                lp_error *err);
