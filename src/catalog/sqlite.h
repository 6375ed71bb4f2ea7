/*
 * sqlite.h: the SQL catalog of pyiceberg and the JDBC catalog of Iceberg's Java library, in SQLite.
 *
 * One file may hold several catalogs. A table is looked for in all of them; where that finds two,
 * `catalog.namespace.table` or a URI that ends in `?catalog_name=NAME` chooses.
 */
#pragma once

#include "catalog/catalog.h"

/* "sqlite:///relative.db", "sqlite:////absolute.db" or "jdbc:sqlite:path". */
bool lp_sqlite_catalog_accepts(const char *uri);

lp_status lp_sqlite_catalog_open(lp_store *store, const char *uri, lp_catalog **out, lp_error *err);
