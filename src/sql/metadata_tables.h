/*
 * metadata_tables.h: what SELECT reads: Iceberg's metadata tables, for a table of any format.
 *
 * Times are text in UTC. Structs, lists and maps are JSON, and bytes within them hexadecimal.
 */
#pragma once

#include <sqlite3.h>

#include "table/table.h"

#define LP_SQL_JSON_TYPE "JSON TEXT"
#define LP_SQL_BOOLEAN_TYPE "BOOLEAN"

typedef enum {
    LP_SHOWN_ALWAYS,
    LP_SHOWN_IF_PARTITIONED,
    LP_FILLED_IF_NAMED, /* it is costly, so it is null unless the query may read it */
} lp_column_presence;

typedef struct {
    const char *name;
    const char *type; /* as SQLite declares it */
    lp_column_presence presence;
} lp_metadata_column;

/* Takes rows one value at a time, in the order of all the columns. Failure is sticky. */
typedef struct {
    lp_table *table;
    bool with_details;
    sqlite3_stmt *insert;
    int filled;
    bool failed;
    lp_arena arena;     /* for the whole table */
    lp_arena row_arena; /* reset after each row */
    lp_buffer text;
} lp_row_loader;

typedef struct {
    const char *name;
    const lp_metadata_column *columns; /* ends with a zeroed item */
    lp_status (*load)(lp_row_loader *rows, lp_error *err);
} lp_metadata_table;

/* Ends with NULL. */
extern const lp_metadata_table *const lp_metadata_tables[];

/* In any case. NULL if there is none. */
const lp_metadata_table *lp_metadata_table_find(const char *name);

/* Whether some table has a struct, a list or a map of that name. */
bool lp_metadata_column_is_nested(const char *name);

/* Makes the SQLite table `name`. Without `table` it stays empty, and has every column. */
lp_status lp_metadata_table_create(const lp_metadata_table *kind, lp_table *table,
                                   bool with_details, sqlite3 *database, const char *name,
                                   lp_error *err);

/* The rest is for the tables' loaders. */

extern const lp_metadata_table lp_files_table;
extern const lp_metadata_table lp_data_files_table;
extern const lp_metadata_table lp_delete_files_table;
extern const lp_metadata_table lp_partitions_table;
extern const lp_metadata_table lp_manifests_table;
extern const lp_metadata_table lp_snapshots_table;
extern const lp_metadata_table lp_history_table;
extern const lp_metadata_table lp_refs_table;

void lp_load_known(lp_row_loader *rows, int64_t number);      /* null for LP_UNKNOWN */
void lp_load_time(lp_row_loader *rows, int64_t milliseconds); /* likewise */
void lp_load_text(lp_row_loader *rows, const char *text);
void lp_load_json(lp_row_loader *rows, const lp_json *value);

/* Columns that were not given are null. */
lp_status lp_load_end_row(lp_row_loader *rows, lp_error *err);

/* A value within a struct. It lives in the row's arena. */
lp_json *lp_load_value(lp_row_loader *rows, const lp_type *type, const lp_value *value);
