/*
 * property_rules.h: the table properties that a request may change. Each format refuses, in
 * addition, those that need a change to its protocol.
 */
#pragma once

#include "ops/operation.h"

/* `value` is NULL for a property that is removed. */
lp_status lp_property_check(const lp_session *session, const char *key, const char *value,
                            lp_error *err);
