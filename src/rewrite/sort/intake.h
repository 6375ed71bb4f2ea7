/*
 * intake.h: decodes the live rows of sources into blocks, one column to a thread.
 */
#pragma once

#include <stdatomic.h>

#include "base/context.h"
#include "rewrite/column.h"
#include "rewrite/rota.h"
#include "rewrite/sort/block.h"

/* Zero beyond the first group of fields, which the caller sets and keeps alive. */
typedef struct {
    lp_context *context;
    const lp_write_spec *spec;
    lp_block_set *set;  /* for its columns; no block is added to it */
    const bool *wanted; /* the leaves to read; NULL for all */
    const bool *is_key; /* for each leaf */
    size_t block_size;

    /*
     * For readers that rest within a row group. Those that do not fit decode its start again for
     * each block, so blocks may then be larger: as large as can be built in `large_block_memory`.
     */
    size_t reader_memory;
    size_t large_block_memory;

    lp_buffer pieces;
    size_t next_piece;
    size_t piece_end; /* of the block being read */
    int64_t last_rows;
    struct lp_intake_column *columns;
    lp_rota rota;
    lp_block *block;
    size_t row_limit;
    double row_weight; /* these two in the last block */
    double row_peak;

    /* The memory of the block being read, with the copies that are made on its way. */
    atomic_size_t building;
    atomic_size_t peak;
    size_t most_building;
} lp_intake;

/* Queues a bound source, which is borrowed until no more blocks come. */
lp_status lp_intake_add(lp_intake *intake, const lp_source *source, lp_error *err);

/* About the memory that building the next block takes, if it is a large one; else zero. */
size_t lp_intake_large_block_due(const lp_intake *intake);

/* The next block, without keys and the caller's even on failure; it has no rows at the end. */
lp_status lp_intake_next(lp_intake *intake, lp_block *out, lp_error *err);

void lp_intake_close(lp_intake *intake);

/* About what the readers of all columns hold while they rest within the source. */
size_t lp_intake_reader_memory(const lp_source *source, size_t leaf_count);
