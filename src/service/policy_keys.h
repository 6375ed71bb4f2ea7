/*
 * policy_keys.h: the keys of a policy, declared once for its parser and its schema.
 */
#pragma once

#include "ops/operation.h"
#include "state/watched.h"

enum { LP_MOST_POLICY_KEYS = 24 };

/* In place of a chore: the top of a policy. */
#define LP_POLICY_TOP LP_CHORE_MEASURE

typedef struct {
    const lp_parameter *items[LP_MOST_POLICY_KEYS];
    size_t count;
    size_t own_count; /* the first ones are the schedule's; the others go to the operation */
} lp_policy_keys;

lp_policy_keys lp_policy_keys_of(lp_chore section);

/* Whether two keys of a section exclude each other, as `every` and `cron` do. */
bool lp_policy_keys_are_rivals(const char *a, const char *b);
