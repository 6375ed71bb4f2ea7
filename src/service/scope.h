/*
 * scope.h: the catalogs that a service looks after, and the one spelling of a name within them.
 */
#pragma once

#include "catalog/config.h"
#include "state/watched.h"

typedef struct {
    const char *name;
    const char *key; /* what its rows in the state database are filed under; see catalog_keys.h */
} lp_served_catalog;

typedef struct {
    const lp_config *config;
    lp_served_catalog *items; /* one for each of the config's */
    size_t count;
} lp_served_catalogs;

/* Leaves the keys NULL. */
lp_status lp_served_catalogs_list(const lp_config *config, lp_arena *arena, lp_served_catalogs *out,
                                  lp_error *err);

/* NULL if none has that key. */
const lp_served_catalog *lp_served_catalog_find(const lp_served_catalogs *catalogs,
                                                const char *key);

/* A catalog, or a table in one. */
typedef struct {
    const lp_served_catalog *catalog;
    const char *name;  /* in full */
    const char *table; /* within the catalog; NULL for the catalog itself */
} lp_scope;

/* LP_NOT_FOUND unless the text is a catalog's name, or starts with one and a dot. */
lp_status lp_scope_parse(const lp_served_catalogs *catalogs, const char *text, lp_arena *arena,
                         lp_scope *out, lp_error *err);

/* The same for a table, which may also lie in the default catalog without saying so. */
lp_status lp_scope_parse_table(const lp_served_catalogs *catalogs, const char *text,
                               lp_arena *arena, lp_scope *out, lp_error *err);

/* From a full name that is known to be the catalog's. It is borrowed. */
static inline lp_scope lp_scope_of_table(const lp_served_catalog *catalog, const char *name)
{
    return (lp_scope){catalog, name, name + strlen(catalog->name) + 1};
}

static inline lp_watched_id lp_scope_id(const lp_scope *table)
{
    return (lp_watched_id){table->catalog->key, table->name};
}
