/*
 * iceberg.h: Apache Iceberg tables behind the table interface.
 */
#pragma once

#include "catalog/catalog.h"
#include "table/table.h"

/*
 * Opens the table whose root holds `metadata`, or one metadata file. Only a version-hint table
 * opened at its root is writable: any other may belong to a catalog.
 */
lp_status lp_iceberg_open_path(lp_context *context, lp_store *store, const char *location,
                               lp_table **out, lp_error *err);

/* Opens "namespace.table". The catalog is borrowed until the table is closed. */
lp_status lp_iceberg_open_name(lp_context *context, lp_store *store, lp_catalog *catalog,
                               const char *name, lp_table **out, lp_error *err);

/* Makes a version-hint table. */
lp_status lp_iceberg_create(lp_context *context, lp_store *store, const char *location,
                            const lp_table_definition *definition, lp_table **out, lp_error *err);

/*
 * Makes a table for a catalog to register, and has `name` do that with its metadata file. The
 * file's own name is fixed, so that of two such calls only one makes a table. If `name` fails with
 * a known outcome, the table is taken away again.
 */
typedef lp_status (*lp_iceberg_namer)(void *argument, const char *metadata_location, lp_error *err);
lp_status lp_iceberg_create_named(lp_context *context, lp_store *store, const char *location,
                                  const lp_table_definition *definition, lp_iceberg_namer name,
                                  void *argument, lp_error *err);

/* The metadata file that lp_iceberg_create_named wrote, if the table is still at it; else NULL. */
const char *lp_iceberg_first_metadata(lp_table *table);
