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
    lp_properties parameters;

    const char *input_format;
    const char *serde;
    lp_properties serde_parameters;
    lp_properties columns; /* names, and types as Hive spells them */
    lp_properties keys;    /* the same of the partition columns */
    int64_t bucket_count;
} lp_metastore_entry;

/* Fills `database` and `table`, in lower case. */
lp_status lp_metastore_parse_name(const char *name, lp_arena *arena, lp_metastore_entry *out,
                                  lp_error *err);

bool lp_metastore_is_view(const char *type);
lp_status lp_metastore_refuse_view(const lp_metastore_entry *entry, lp_error *err);

/* Spark keeps the true location in the SerDe's `path`. */
const char *lp_metastore_folder(const lp_metastore_entry *entry);

/* As a catalog's `locate` and `load`. Views and plain tables are refused. */
lp_status lp_metastore_locate(const lp_metastore_entry *entry, const char **location,
                              lp_error *err);
lp_status lp_metastore_load(lp_catalog *catalog, const char *name, const lp_metastore_entry *entry,
                            lp_arena *arena, lp_catalog_table *out, lp_error *err);

bool lp_metastore_points_at(const lp_metastore_entry *entry, const lp_catalog_table *state);

/* Edits the parameters to point at `next`. LP_CONFLICT unless they point at `base`. */
lp_status lp_metastore_advance(lp_metastore_entry *entry, const lp_catalog_table *base,
                               const lp_catalog_table *next, lp_arena *arena, lp_error *err);
