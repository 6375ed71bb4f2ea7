/*
 * swap.h: moving a table's pointer in a Hive Metastore.
 */
#pragma once

#include "catalog/catalog.h"

/* An lp_pointer_swap. */
lp_status lp_hive_swap(lp_catalog *catalog, const lp_catalog_table *base,
                       const lp_catalog_table *next, lp_error *err);
