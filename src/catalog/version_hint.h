/*
 * version_hint.h: Iceberg tables by path, as a catalog whose names are locations.
 *
 * A version-hint ("Hadoop") table commits by creating metadata/vN.metadata.json for the next N.
 * Any other table, and a single metadata file, loads as read-only: a catalog may own it.
 */
#pragma once

#include "catalog/catalog.h"

/* It only loads and commits. It holds nothing, so it may be copied, and is not closed. */
lp_catalog lp_version_hint_catalog(lp_store *store);

/* Writes the first version of a table. LP_REFUSED if the folder holds one. */
lp_status lp_version_hint_create(lp_store *store, const char *root, const lp_json *metadata,
                                 lp_error *err);

/* Writes the hint that a creation which was killed still owes. Some readers cannot do without. */
void lp_version_hint_finish_creation(lp_store *store, const char *root);
