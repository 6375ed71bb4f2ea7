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
