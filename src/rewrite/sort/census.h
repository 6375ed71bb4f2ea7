/*
 * census.h: how much data each value of a column has.
 */
#pragma once

#include "rewrite/rewrite.h"

typedef struct {
    lp_value value;
    int64_t rows;  /* live ones */
    int64_t bytes; /* those rows' share of their files' sizes */
} lp_value_count;

typedef LP_LIST(lp_value_count) lp_value_counts;

/*
 * Reads one orderable column of Parquet files, and lists its values in rising order, null first,
 * in `arena`. Memory stays bounded: among very many distinct values the rarest are forgotten, and
 * the others' counts may then fall short by about a thirty-thousandth of the total.
 */
lp_status lp_count_values(const lp_rewriter *rewriter, const lp_file_list *files, int32_t field_id,
                          lp_arena *arena, lp_value_counts *out, lp_error *err);
