/*
 * schema.h: the tables of the state database.
 */
#pragma once

/*
 * Step N takes a database from schema version N to N + 1, so their number is the current version.
 * A released step never changes: add another. Ends with NULL.
 */
extern const char *const lp_state_migrations[];
