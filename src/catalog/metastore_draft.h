/*
 * metastore_draft.h: a new entry for the Hive Metastore or Glue, as other engines write theirs.
 */
#pragma once

#include "catalog/metastore.h"

typedef struct {
    lp_metastore_entry entry;
    lp_properties columns; /* names, and types as Hive spells them */
    lp_properties serde_parameters;
} lp_metastore_draft;

lp_status lp_metastore_draft_entry(const char *name, const lp_catalog_entry *table, lp_arena *arena,
                                   lp_metastore_draft *out, lp_error *err);
