/*
 * facts.h: what a data file says of itself, whatever its format.
 */
#pragma once

#include "model/file.h"
#include "model/schema.h"

/* A few bytes can describe any number of fields, so more than these are refused. */
enum { LP_MAX_FILE_FIELDS = 200000 };

typedef struct {
    /*
     * The file's own columns. Ids count from 1, depth first. A column of a text file that holds no
     * value is LP_TYPE_VOID.
     */
    const lp_field *schema;
    bool types_are_inferred; /* from text, so that disagreeing ones may merge into strings */

    int64_t rows;
    const lp_column_stats *columns; /* of those leaves whose bounds can be trusted */
    size_t column_count;
} lp_file_facts;
