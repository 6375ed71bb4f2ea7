/*
 * query.h: a SELECT in Spark's, Trino's or Dremio's spelling, put in SQLite's.
 *
 * It is translated token by token, and SQLite does the parsing. What differs is the names of
 * tables, `/`, constant times, casts, and reaching into structs and maps.
 */
#pragma once

#include "sql/metadata_tables.h"
#include "sql/statement.h"

typedef struct {
    lp_sql_name table;
    const lp_metadata_table *kind;
    const char *name;      /* in SQLite */
    const char *amendment; /* gives the loaded table its dialect's columns; may be NULL */
} lp_query_source;

/* Where a part of the translation came from. */
typedef struct {
    size_t start;
    size_t end;
    size_t source_start;
    size_t source_end;
    const char *label; /* names a column that is just this part; may be NULL */
} lp_query_piece;

typedef struct {
    const char *text;
    lp_cursor script;
    LP_LIST(lp_query_source) sources;
    LP_LIST(lp_query_piece) pieces;
    bool needs_details;
} lp_query;

/* Takes the statement from its first token. */
lp_status lp_query_translate(lp_parser *p, lp_query *out);

/* The place in the script that a place in the translation stands for. */
size_t lp_query_source_offset(const lp_query *query, size_t offset);

/* SQLite names a column by its expression. This is that expression as the user wrote it. */
lp_cursor lp_query_label(const lp_query *query, const char *column_name);

/* query_functions.c: adds Spark's functions that SQLite lacks, and the collation by_value. */
bool lp_query_add_functions(sqlite3 *database);
