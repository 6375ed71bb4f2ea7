/*
 * catalog_keys.h: telling catalogs apart in a state folder that they share.
 *
 * A name is not enough. Two config files may each have a "prod", and any catalog that is given by
 * URI is named "default". Neither may inherit the policies of the other, or run its jobs.
 */
#pragma once

#include "service/scope.h"

/* Sets each catalog's key. Within a writing transaction. */
lp_status lp_catalog_keys_assign(lp_served_catalogs *catalogs, lp_database *database,
                                 lp_arena *arena, lp_error *err);
