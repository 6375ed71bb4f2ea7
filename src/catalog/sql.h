/*
 * sql.h: the SQL catalog of pyiceberg and the JDBC catalog of Iceberg's Java library, on any
 * database that can run a statement.
 *
 * One database may hold several catalogs. A configured catalog is the one of its own name. Given
 * by URI, a table is looked for in all of them; where that finds two, `catalog.namespace.table`
 * or a URI that ends in `?catalog_name=NAME` chooses.
 */
#pragma once

#include "catalog/backend.h"

typedef struct {
    const char *text; /* with $1, $2 and so on, first used in that order */
    const char *const *arguments;
    size_t argument_count;
    bool is_write;

    lp_arena *arena;
    lp_texts cells; /* the result, row by row; NULL comes as empty text */
    int64_t rows_changed;
} lp_catalog_query;

typedef struct lp_sql_catalog lp_sql_catalog;
struct lp_sql_catalog {
    lp_catalog base;

    /* Runs on a connection of its own, so calls may overlap. A write fails as a commit does. */
    lp_status (*run)(const lp_sql_catalog *catalog, lp_catalog_query *statement, lp_error *err);

    const char *catalog_name; /* NULL for any */
    bool has_type_column;     /* the second schema version, which also holds views */
};

/* Takes catalog_name from a URI's query, and gives the other parameters. */
lp_status lp_sql_catalog_read_query(lp_sql_catalog *catalog, const char *query, const char **others,
                                    lp_error *err);

/* Ends opening. The statement gives the names of the columns of iceberg_tables, in lower case. */
lp_status lp_sql_catalog_start(lp_sql_catalog *catalog, const char *columns_statement,
                               lp_error *err);

lp_status lp_sql_catalog_list(lp_catalog *catalog, const char *prefix, lp_arena *arena,
                              lp_texts *names, lp_error *err);
lp_status lp_sql_catalog_list_heads(lp_catalog *catalog, lp_arena *arena, lp_texts *names,
                                    lp_texts *heads, lp_error *err);
lp_status lp_sql_catalog_load(lp_catalog *catalog, const char *name, lp_arena *arena,
                              lp_catalog_table *out, lp_error *err);
lp_status lp_sql_catalog_commit(lp_catalog *catalog, const lp_catalog_table *base,
                                const lp_catalog_change *change, lp_error *err);
lp_status lp_sql_catalog_register(lp_catalog *catalog, const char *name,
                                  const lp_catalog_entry *entry, lp_arena *arena, lp_error *err);
