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

typedef struct {
    const char *location;
    lp_file_format format;
    const lp_field *columns; /* those in the files; NULL if the files alone say */
    const lp_field *keys;    /* the partition columns, as a struct's children */
    LP_LIST(lp_declared_partition) partitions;
    bool is_transactional;
    bool is_bucketed;
} lp_declaration;

/* A copy that borrows nothing. NULL when out of memory. */
const lp_declaration *lp_declaration_copy(const lp_declaration *declaration, lp_arena *arena);
