/*
 * register.h: a new table in a Hive Metastore.
 */
#pragma once

#include "catalog/catalog.h"

/* As in lp_catalog_ops. */
lp_status lp_hive_register(lp_catalog *catalog, const char *name, const lp_catalog_entry *entry,
                           lp_arena *arena, lp_error *err);
