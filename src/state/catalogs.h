/*
 * catalogs.h: the named catalogs that have used the state database, and the key of each.
 */
#pragma once

#include "state/database.h"

typedef struct {
    const char *name;
    const char *address;     /* stands for where it is */
    const char *config_file; /* the file that gives its address, or NULL */
} lp_catalog_identity;

/*
 * A known catalog of that name is the same one if it has that address; or if it came from that
 * file, and so has moved. Otherwise this one gets a new key. Within a writing transaction.
 */
lp_status lp_catalogs_identify(lp_database *database, const lp_catalog_identity *identity,
                               lp_arena *arena, const char **key, lp_error *err);
