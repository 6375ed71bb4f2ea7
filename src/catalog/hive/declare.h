/*
 * declare.h: a plain table of a Hive Metastore, and its partitions.
 */
#pragma once

#include "catalog/catalog.h"

/* As a catalog's `declare`. */
lp_status lp_hive_declare(lp_catalog *catalog, const char *name, bool with_partitions,
                          lp_arena *arena, lp_declaration *out, lp_error *err);
