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

/* The same, but a file of up to `most_held` bytes is fetched whole. */
lp_status lp_source_open_holding(lp_source *source, lp_store *store, const lp_data_file *entry,
                                 int64_t most_held, lp_error *err);

/* Binds an open source to a target of its own, for reading it apart from any other file. */
lp_status lp_source_bind_alone(lp_source *source, const lp_write_spec *spec, lp_pq_schema *target,
                               lp_error *err);

void lp_source_close(lp_source *source);

/* `a` may be NULL. */
static inline const lp_data_file *lp_larger_file(const lp_data_file *a, const lp_data_file *b)
{
    return a && a->size >= b->size ? a : b;
}

/* What one item of lp_parallel_read may hold of its file. */
#define LP_MOST_READ_FOR_A_FILE (256 * LP_MB)

/*
 * lp_parallel_for, over items that each open and read one file at a time, of which `largest` is the
 * largest. On a remote store more of them run than there are cores, as far as memory allows.
 */
lp_status lp_parallel_read(lp_context *context, lp_store *store, const lp_data_file *largest,
                           size_t count, lp_work work, void *argument, lp_error *err);
