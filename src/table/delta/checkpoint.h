/*
 * checkpoint.h: a version's whole state as one Parquet file (PROTOCOL.md, "Checkpoints").
 *
 * It always has the classic name, which one conditional write publishes whole and every reader
 * knows. Where the table asks for V2 it follows that spec, with its file actions inline.
 */
#pragma once

#include "table/delta/table.h"

typedef struct {
    lp_buffer bytes; /* the caller releases them, after a failure too */
    int64_t actions;
    int64_t adds;
} lp_delta_checkpoint_file;

lp_status lp_delta_checkpoint_encode(lp_delta_table *table, lp_delta_checkpoint_file *out,
                                     lp_error *err);

/* The columns of its rows. `stats_columns` shapes stats_parsed, where the table asks for that. */
lp_status lp_delta_checkpoint_schema(const lp_delta_table *table, const lp_field *stats_columns,
                                     lp_arena *arena, lp_field *out, lp_error *err);
