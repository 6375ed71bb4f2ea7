/*
 * catalog.h: tables by name.
 */
#pragma once

#include "store/store.h"

typedef struct lp_catalog lp_catalog;

/* Opens a catalog by URI. It never creates one. The store is borrowed until it is closed. */
lp_status lp_catalog_open(lp_store *store, const char *uri, lp_catalog **out, lp_error *err);

/* Takes NULL. */
void lp_catalog_close(lp_catalog *catalog);
