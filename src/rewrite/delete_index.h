/*
 * delete_index.h: the state that the three kinds of delete share while they are resolved.
 */
#pragma once

#include "rewrite/deletes.h"

/* A data file that has deletes. */
typedef struct {
    const lp_data_file *entry;
    int64_t rows;
    uint64_t *bits;
} lp_delete_target;

/* A position or equality file, and the targets that it applies to, in rising order. */
typedef struct {
    const lp_delete_file *file;
    LP_LIST(size_t) targets;
} lp_shared_delete;

typedef LP_LIST(lp_shared_delete *) lp_shared_deletes;

typedef struct {
    const lp_delete_reader *reader;
    LP_LIST(lp_delete_target) targets;
    lp_shared_deletes positions;
    lp_shared_deletes equalities;
} lp_delete_index;

bool lp_shared_delete_applies(const lp_shared_delete *shared, size_t target);

/* An entry by which a delete file can be read as a source. */
lp_data_file lp_delete_file_entry(const lp_delete_file *file);

lp_status lp_mark_positions(const lp_delete_index *index, lp_error *err);
lp_status lp_mark_equalities(const lp_delete_index *index, lp_error *err);
