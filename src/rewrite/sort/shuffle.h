/*
 * shuffle.h: puts the rows of one block in the order of their keys.
 *
 * A block fits in the cache, where moving rows is cheap. Once every block is in order, gathering
 * from all of them reads each from front to back, and fetches no line of memory twice.
 */
#pragma once

#include "base/context.h"
#include "rewrite/sort/block.h"

/* Equal rows keep their order. Blocks may be given from many threads. */
lp_status lp_block_shuffle(lp_context *context, const lp_block_set *set, lp_block *block,
                           lp_error *err);
