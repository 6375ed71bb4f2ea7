/*
 * names.h: the names of tables. Dots separate the parts; a part that holds one is put in backticks.
 */
#pragma once

#include "base/arena.h"

/* LP_USAGE if a part is empty or a backtick is not closed. */
lp_status lp_name_split(const char *name, lp_arena *arena, lp_texts *parts, lp_error *err);

/* `parent` is a name, or empty. NULL when out of memory. */
const char *lp_name_join(lp_arena *arena, const char *parent, const char *part);

/* Whether a namespace can hold a table whose name starts with `prefix`, in any case. */
bool lp_name_may_hold(const char *namespace_name, const char *prefix);

/* Sorts, and drops repeats. */
void lp_names_sort(lp_texts *names);

/* Adds "LEAD a, b and 7 more" to an error, and the name that `typed` (or NULL) may stand for. */
void lp_names_note(const char *lead, const char *typed, const char *const *names, size_t count,
                   lp_error *err);
