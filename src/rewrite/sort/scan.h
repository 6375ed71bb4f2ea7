/*
 * scan.h: reads only the key columns of files, several files at once.
 */
#pragma once

#include "rewrite/column.h"
#include "rewrite/rewrite.h"
#include "rewrite/sort/key.h"

typedef struct {
    const lp_rewriter *rewriter;
    const lp_file_list *files;
    const lp_deleted_rows *deleted; /* one for each file */
    const lp_sort_key *keys;        /* which the spec's schema must store */
    size_t key_count;
} lp_key_scan;

/* Where a vector comes from. */
typedef struct {
    size_t file;
    const lp_source *source;
    size_t key;
    lp_key_field field;
    int64_t row; /* of the vector's first entry, among the file's live rows */
} lp_scanned;

/* Called from several threads, but for one file in order. */
typedef lp_status (*lp_scan_visitor)(void *argument, const lp_scanned *at,
                                     const lp_pq_vector *vector, lp_error *err);

lp_status lp_key_scan_run(const lp_key_scan *scan, lp_scan_visitor visit, void *argument,
                          lp_error *err);

static inline bool lp_scanned_has_value(const lp_scanned *at, const lp_pq_vector *vector,
                                        size_t entry)
{
    return !vector->definition || vector->definition[entry] == at->field.leaf->definition_level;
}

/* The key of one entry, after `present` that have values. It lasts until the buffer is used again.
 */
lp_status lp_scanned_encode(const lp_scanned *at, const lp_pq_vector *vector, size_t entry,
                            size_t present, lp_pq_value_buffer *buffer, lp_cursor *out,
                            lp_error *err);
