/*
 * pointer.h: committing to a catalog that holds nothing but the location of the current metadata.
 */
#pragma once

#include "catalog/catalog.h"

/* Points the table at `next` if it is still at `base`. It fails as a catalog's commit does. */
typedef lp_status (*lp_pointer_swap)(lp_catalog *catalog, const lp_catalog_table *base,
                                     const lp_catalog_table *next, lp_error *err);

/* Writes the next metadata file, and swaps the pointer. */
lp_status lp_pointer_commit(lp_catalog *catalog, const lp_catalog_table *base,
                            const lp_catalog_change *change, lp_pointer_swap swap, lp_error *err);
