/*
 * metastore_draft.h: a new entry for the Hive Metastore or Glue, as other engines write theirs.
 */
#pragma once

#include "catalog/metastore.h"

lp_status lp_metastore_draft_entry(const char *name, const lp_catalog_entry *table, lp_arena *arena,
                                   lp_metastore_entry *out, lp_error *err);
