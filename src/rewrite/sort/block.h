/*
 * block.h: decoded rows in memory. Rows are never moved to be sorted: references to them are, and
 * the columns are then gathered through those.
 */
#pragma once

#include "parquet/schema.h"
#include "rewrite/sort/part.h"

enum { LP_BLOCK_ROWS = 1 << 16, LP_MOST_BLOCKS = 1 << 16 };

/* A block's place in its set, above a row's place in the block. */
typedef uint32_t lp_row_ref;

static inline lp_row_ref lp_row_ref_of(size_t slot, size_t row)
{
    return (lp_row_ref)(slot * LP_BLOCK_ROWS + row);
}

static inline size_t lp_row_ref_slot(lp_row_ref ref)
{
    return ref / LP_BLOCK_ROWS;
}

static inline size_t lp_row_ref_row(lp_row_ref ref)
{
    return ref % LP_BLOCK_ROWS;
}

/* Takes the next rows in order. They stay in memory for the call. */
typedef lp_status (*lp_row_consumer)(void *argument, const lp_row_ref *refs, size_t count,
                                     lp_error *err);

/* Zero is no block. */
typedef struct {
    size_t rows;
    lp_part *parts; /* one for each column of the set */

    /* A row's weight is its size with every value spelled out: a common part, plus its own. */
    size_t common_weight;
    uint32_t *own_weights; /* NULL if rows are alike */
    size_t weight;         /* of all rows */
    size_t memory;
} lp_block;

/* Zero is closed. */
typedef struct {
    /* The leaves of the schema, and after them the rows' keys. */
    lp_held_column *columns;
    size_t leaf_count;

    lp_block *blocks;
    size_t slot_count;
    size_t capacity;
    size_t first_free; /* no slot below this is free */

    size_t rows;
    size_t memory; /* of the blocks */
} lp_block_set;

/* `key_width` is zero if it varies. The columns share `dictionary_memory`. */
lp_status lp_block_set_open(lp_block_set *set, const lp_pq_schema *schema, size_t key_width,
                            size_t dictionary_memory, lp_error *err);

/* Takes a weighed block over, even on failure, and leaves it zero. */
lp_status lp_block_set_add(lp_block_set *set, lp_block *block, size_t *slot, lp_error *err);
void lp_block_set_drop(lp_block_set *set, size_t slot);
void lp_block_set_clear(lp_block_set *set);
void lp_block_set_close(lp_block_set *set);

/* Starts a block with empty parts. It is weighed once they are filled, and after any change. */
lp_status lp_block_start(lp_block *block, const lp_block_set *set, size_t rows, lp_error *err);
lp_status lp_block_weigh(lp_block *block, const lp_block_set *set, lp_error *err);
void lp_block_release(lp_block *block, const lp_block_set *set);

static inline lp_cursor lp_block_key(const lp_block *block, const lp_block_set *set, size_t row)
{
    return lp_part_value(&block->parts[set->leaf_count], &set->columns[set->leaf_count], row);
}

static inline lp_cursor lp_block_set_key(const lp_block_set *set, lp_row_ref ref)
{
    return lp_block_key(&set->blocks[lp_row_ref_slot(ref)], set, lp_row_ref_row(ref));
}

/* How many of the rows, but at least one, stay within `*weight`, which is set to theirs. */
size_t lp_block_set_fit(const lp_block_set *set, const lp_row_ref *refs, size_t count,
                        size_t *weight);
