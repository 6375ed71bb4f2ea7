/*
 * metastore_plain.h: an entry of the Hive Metastore or Glue that describes a folder of files.
 */
#pragma once

#include "catalog/metastore.h"

/* As a catalog's `declare`, without the partitions. What we could not read rightly is refused. */
lp_status lp_metastore_declare(const lp_metastore_entry *entry, lp_arena *arena,
                               lp_declaration *out, lp_error *err);

/* One of the partitions that a metastore lists. All of it is copied. */
typedef struct {
    lp_texts values;
    const char *location; /* empty if it has none */
    int64_t bucket_count;

    /* What is empty or absent here is as in the table. */
    const char *input_format;
    const char *serde;
    lp_properties serde_parameters;
} lp_metastore_partition;

/* Refuses one that would be misread with the table's settings. */
lp_status lp_metastore_add_partition(const lp_metastore_entry *table,
                                     const lp_metastore_partition *partition, lp_arena *arena,
                                     lp_declaration *declaration, lp_error *err);
