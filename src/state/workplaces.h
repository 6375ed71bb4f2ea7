/*
 * workplaces.h: where the journals are of the plain folders that were given a work folder.
 */
#pragma once

#include "base/arena.h"

/* `*out` is NULL if the dataset was given none. */
lp_status lp_workplaces_get(const char *dataset, lp_arena *arena, const char **out, lp_error *err);

lp_status lp_workplaces_set(const char *dataset, const char *workplace, lp_error *err);
