/*
 * values.h: single values as bytes, the form of bounds in manifests (Appendix D).
 */
#pragma once

#include "model/value.h"

/* Reads a bound, also one from before a type promotion. Null if it is NaN or does not fit. */
lp_value lp_ice_bound_decode(const lp_type *type, lp_cursor bytes);

/* A value that is not null. The result borrows from `room`, or from the value. */
enum { LP_ICE_BOUND_ROOM = 16 };
lp_cursor lp_ice_bound_encode(const lp_type *type, const lp_value *value,
                              uint8_t room[LP_ICE_BOUND_ROOM]);

/*
 * Whether every reader takes these bounds to enclose the same values. Iceberg's Java library
 * orders UUIDs as two signed longs, and others as bytes.
 */
bool lp_ice_bounds_are_portable(const lp_type *type, const lp_value *lower, const lp_value *upper);
