/*
 * policy.h: one policy, as JSON: its keys, its defaults, and what it asks of each chore.
 *
 * Beside the schedule's own keys, a chore's section takes parameters of its operation, which that
 * operation's declaration checks. docs/service.md lists them all.
 */
#pragma once

#include "ops/operation.h"
#include "service/cron.h"
#include "state/watched.h"

/* In a file every value is a text, and a key may have dashes. */
typedef enum { LP_POLICY_FROM_FILE, LP_POLICY_FROM_API } lp_policy_source;

/*
 * Checks a policy, and copies it with typed values and without nulls. The functions below take only
 * such copies. LP_USAGE names the key that is wrong, and its line if it has one.
 */
lp_status lp_policy_parse(const lp_json *written, lp_policy_source source, bool is_of_table,
                          lp_arena *arena, lp_json **out, lp_error *err);

/* These three return NULL when out of memory. */
lp_json *lp_policy_defaults(lp_arena *arena);
lp_json *lp_policy_schema(lp_arena *arena);

/* The keys of `policy` that `base`, which may be NULL, lacks or has otherwise. */
lp_json *lp_policy_difference(lp_arena *arena, const lp_json *policy, const lp_json *base);

/* Lays `over`, which may be NULL, on `policy`, key by key. Running out of memory is sticky. */
void lp_policy_overlay(lp_arena *arena, lp_json *policy, const lp_json *over);

/* The rest need a policy that lies over the defaults. */
bool lp_policy_wants(const lp_json *policy, lp_chore chore);

/* When a chore's turn comes after the one at `last_ms`, which is zero if it never had one. */
int64_t lp_policy_next_turn(const lp_json *policy, lp_chore chore, int64_t last_ms, int64_t now_ms);

/* The request that does a chore on a table. It borrows from the arguments. */
lp_status lp_policy_request(const lp_json *policy, lp_chore chore, const char *table,
                            lp_request *out, lp_error *err);
