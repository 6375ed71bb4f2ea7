/*
 * deletes.h: which rows of each data file are deleted. Vectors, position files and equality files
 * all end as one bitmap for each file, so nothing after this step tells them apart.
 */
#pragma once

#include "rewrite/source.h"

typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_write_spec *spec;
    int64_t memory; /* for the keys of equality deletes */
} lp_delete_reader;

/* Gives one item for each of the Parquet files, in `arena`. Each delete file is read once. */
lp_status lp_deletes_resolve(const lp_delete_reader *reader, const lp_file_list *files,
                             lp_arena *arena, lp_deleted_rows **out, lp_error *err);

/* The file's rows before deletes: as its table says, or else its footer. */
lp_status lp_count_rows(lp_store *store, const lp_data_file *entry, int64_t *rows, lp_error *err);

/* Why the file's deletes cannot be read, or NULL if they can. */
const char *lp_deletes_obstacle(const lp_data_file *file);
