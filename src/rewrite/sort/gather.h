/*
 * gather.h: reads rows in the order of their references, one column at a time.
 * Any number of threads may gather from a set while none changes it.
 */
#pragma once

#include "rewrite/column.h"
#include "rewrite/sort/block.h"

/* Visits the rows' entries as vectors, which are indexed while the column shares a dictionary. */
lp_status lp_gather_column(const lp_block_set *set, size_t column, const lp_row_ref *refs,
                           size_t count, lp_vector_visitor visit, void *argument, lp_error *err);

/* Copies at most LP_BLOCK_ROWS rows into a new block, which is the caller's even on failure. */
lp_status lp_gather_block(const lp_block_set *set, const lp_row_ref *refs, size_t count,
                          lp_block *out, lp_error *err);
