/*
 * declaration.h: what a metastore says of a table that is a folder of files.
 */
#pragma once

#include "model/file.h"
#include "model/schema.h"

typedef struct {
    const char *const *values; /* as text, one for each key; NULL for null */
    const char *location;
} lp_declared_partition;

/* How delimited text is written. A character that is not used is zero. */
typedef struct {
    uint8_t delimiter;
    uint8_t quote;
    uint8_t escape;
    uint8_t comment; /* starts a line that is no row */
    int64_t header_rows;
    int64_t footer_rows;
    bool escapes_in_quotes_only;
    bool quotes_hold_lines;
    bool skips_blank_lines; /* else each is a row of nulls */
} lp_declared_syntax;

typedef struct {
    const char *location;
    lp_file_format format;
    lp_declared_syntax syntax; /* of CSV */
    const lp_field *columns;   /* those in the files; NULL if the files alone say */
    const lp_field *keys;      /* the partition columns, as a struct's children */
    LP_LIST(lp_declared_partition) partitions;
    bool lists_partitions; /* else the files are all those below its location */
    bool is_transactional;
    bool is_bucketed;
    bool remaps_columns; /* so a file's column may not be the table's of that name */
    bool mixes_formats;  /* some partition is of another */
} lp_declaration;

/* Whether its files mean nothing without its syntax and columns. Takes NULL. */
static inline bool lp_declares_text(const lp_declaration *declaration)
{
    return declaration && declaration->format == LP_FILE_CSV && declaration->columns;
}

/* A copy that borrows nothing. NULL when out of memory. */
const lp_declaration *lp_declaration_copy(const lp_declaration *declaration, lp_arena *arena);
