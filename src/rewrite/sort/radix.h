/*
 * radix.h: sorts the rows of a block set by their keys. Equal rows keep their order.
 */
#pragma once

#include "base/context.h"
#include "rewrite/sort/block.h"

/* What a sort needs for each row while it runs. Its result takes an lp_row_ref. */
enum { LP_SORT_BYTES_PER_ROW = 24 };

/* Gives a reference to each of the set's rows. The array is the caller's to free. */
lp_status lp_radix_sort(lp_context *context, const lp_block_set *set, lp_row_ref **out,
                        lp_error *err);
