/*
 * source.h: a data file, open for reading as the table's columns.
 */
#pragma once

#include "model/file.h"
#include "parquet/file.h"
#include "rewrite/binding.h"

/* Positions count the rows of the whole file. Zero is none deleted. */
typedef struct {
    uint64_t *bits;
    int64_t count;
} lp_deleted_rows;

static inline bool lp_row_is_deleted(const lp_deleted_rows *deleted, int64_t row)
{
    return deleted->bits[row / 64] >> (row % 64) & 1;
}

int64_t lp_count_deleted(const lp_deleted_rows *deleted, int64_t first, int64_t count);

/* Zero is closed. */
typedef struct {
    const lp_data_file *entry;
    lp_pq_file file;
    lp_deleted_rows deleted;   /* borrowed */
    const lp_binding *binding; /* borrowed */
} lp_source;

/* Opens the file, and checks that it holds the rows that the table says. */
lp_status lp_source_open(lp_source *source, lp_store *store, const lp_data_file *entry,
                         lp_error *err);

/* Binds an open source to a target of its own, for reading it apart from any other file. */
lp_status lp_source_bind_alone(lp_source *source, const lp_write_spec *spec, lp_pq_schema *target,
                               lp_error *err);

void lp_source_close(lp_source *source);
