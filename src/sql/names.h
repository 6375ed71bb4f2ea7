/*
 * names.h: which table a statement's name stands for.
 *
 * A script names its cluster's catalog, which may not be configured here. So a name may have
 * several readings, and the first under which a table exists is taken.
 */
#pragma once

#include "sql/step.h"

/* Sets `step->place`. A name that fits no table is left for its operation to report. */
lp_status lp_sql_resolve(lp_step *step, const lp_sql_name *name, lp_error *err);

/* The catalog that a statement means by `name`. NULL if it can mean none. */
const char *lp_sql_find_catalog(const lp_step *step, const char *name);
lp_status lp_sql_need_catalog(const lp_step *step, const char *name, const char **out,
                              lp_error *err);

/* The tables of a catalog, sorted, whose names start with `prefix` in any case. */
lp_status lp_sql_list(const lp_session *session, const char *catalog, const char *prefix,
                      lp_arena *arena, lp_texts *out, lp_error *err);

/* `parent` and the parts from `first` on, as one name. NULL when out of memory. */
const char *lp_sql_join(lp_arena *arena, const char *parent, lp_texts parts, size_t first);

/* Where the tables are that a namespace holds: `*prefix` is empty or ends with a dot. */
lp_status lp_sql_find_namespace(lp_step *step, lp_texts parts, const char **catalog,
                                const char **prefix, lp_texts *tables, lp_error *err);
