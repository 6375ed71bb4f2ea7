/*
 * properties.h: ordered settings whose keys and values are text.
 */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *key;
    const char *value;
} lp_property;

typedef LP_LIST(lp_property) lp_properties;

/* NULL if absent. */
const char *lp_properties_get(const lp_properties *properties, const char *key);

/* Adds or replaces, copying both texts. False when out of memory. */
bool lp_properties_set(lp_properties *properties, lp_arena *arena, const char *key,
                       const char *value);

/*
 * Each leaves `*value` alone when the key is absent. A value that cannot be read is LP_REFUSED,
 * naming the property: it never stands for the default. A size may lack its unit.
 */
lp_status lp_properties_boolean(const lp_properties *properties, const char *key, bool *value,
                                lp_error *err);
lp_status lp_properties_integer(const lp_properties *properties, const char *key, int64_t *value,
                                lp_error *err);
lp_status lp_properties_size(const lp_properties *properties, const char *key, int64_t *value,
                             lp_error *err);
