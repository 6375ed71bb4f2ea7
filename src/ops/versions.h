/*
 * versions.h: what history, restore and repair say alike about versions and their rows.
 */
#pragma once

#include "table/table.h"

/* An object with the members that every entry of a history has. */
lp_json *lp_version_json(const lp_version_record *record, lp_arena *arena);

/* Rows less the deletes that metadata counts. */
typedef struct {
    int64_t rows;      /* or LP_UNKNOWN */
    bool may_be_fewer; /* there are deletes that only reading them would count */
} lp_live_rows;

void lp_live_rows_add(lp_live_rows *sum, const lp_data_file *file);
