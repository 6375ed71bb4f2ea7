/*
 * metastore.h: what a table's entry means in the Hive Metastore and in Glue, which copies it.
 */
#pragma once

#include "catalog/backend.h"

/* Texts that are absent are empty. */
typedef struct {
    const char *database;
    const char *table;
    const char *type; /* such as EXTERNAL_TABLE or VIRTUAL_VIEW */
    const char *location;
    const char *spark_path; /* the SerDe's `path`, where Spark keeps the true location */
    lp_properties parameters;
} lp_metastore_entry;

/* Fills `database` and `table`, in lower case. */
lp_status lp_metastore_parse_name(const char *name, lp_arena *arena, lp_metastore_entry *out,
                                  lp_error *err);

bool lp_metastore_is_view(const char *type);

/* As a catalog's `locate` and `load`. Views and plain tables are refused. */
lp_status lp_metastore_locate(const lp_metastore_entry *entry, const char **location,
                              lp_error *err);
lp_status lp_metastore_load(lp_catalog *catalog, const char *name, const lp_metastore_entry *entry,
                            lp_arena *arena, lp_catalog_table *out, lp_error *err);

bool lp_metastore_points_at(const lp_metastore_entry *entry, const lp_catalog_table *state);

/* Edits the parameters to point at `next`. LP_CONFLICT unless they point at `base`. */
lp_status lp_metastore_advance(lp_metastore_entry *entry, const lp_catalog_table *base,
                               const lp_catalog_table *next, lp_arena *arena, lp_error *err);
