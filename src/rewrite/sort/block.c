#include "rewrite/sort/block.h"

#include <assert.h>

enum { ALLOCATOR_OVERHEAD = 32 };

lp_status lp_block_set_open(lp_block_set *set, const lp_pq_schema *schema, size_t key_width,
                            size_t dictionary_memory, lp_error *err)
{
    *set = (lp_block_set){.leaf_count = schema->leaf_count};
    LP_TRY_ALLOC(set->columns = lp_alloc_zeroed(schema->leaf_count + 1, sizeof *set->columns), err);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const lp_pq_node *leaf = schema->leaves[i];
        set->columns[i] = (lp_held_column){
            .width = lp_pq_value_width(leaf),
            .defined = leaf->definition_level,
            .repeats = leaf->repetition_level > 0,
            .dictionary_limit =
                leaf->physical == LP_PQ_BOOLEAN ? 0 : dictionary_memory / schema->leaf_count,
        };
    }
    set->columns[schema->leaf_count].width = key_width;
    return LP_OK;
}

static bool make_slot(lp_block_set *set)
{
    assert(set->slot_count < LP_MOST_BLOCKS);
    if (set->slot_count == set->capacity) {
        const size_t capacity = 2 * set->capacity + 16;
        lp_block *blocks = lp_realloc(set->blocks, capacity * sizeof *blocks);
        if (!blocks) {
            return false;
        }
        set->blocks = blocks;
        set->capacity = capacity;
    }
    set->slot_count++;
    return true;
}

lp_status lp_block_set_add(lp_block_set *set, lp_block *block, size_t *slot, lp_error *err)
{
    while (set->first_free < set->slot_count && set->blocks[set->first_free].parts) {
        set->first_free++;
    }
    if (set->first_free == set->slot_count && !make_slot(set)) {
        lp_block_release(block, set);
        return lp_no_memory(err);
    }
    *slot = set->first_free++;
    set->blocks[*slot] = *block;
    set->rows += block->rows;
    set->memory += block->memory;
    *block = (lp_block){0};
    return LP_OK;
}

void lp_block_set_drop(lp_block_set *set, size_t slot)
{
    set->rows -= set->blocks[slot].rows;
    set->memory -= set->blocks[slot].memory;
    set->first_free = LP_MIN(set->first_free, slot);
    lp_block_release(&set->blocks[slot], set);
}

void lp_block_set_clear(lp_block_set *set)
{
    while (set->slot_count > 0) {
        lp_block_set_drop(set, --set->slot_count);
    }
}

void lp_block_set_close(lp_block_set *set)
{
    lp_block_set_clear(set);
    for (size_t i = 0; set->columns && i <= set->leaf_count; i++) {
        lp_held_column_release(&set->columns[i]);
    }
    lp_free(set->columns);
    lp_free(set->blocks);
    *set = (lp_block_set){0};
}

lp_status lp_block_start(lp_block *block, const lp_block_set *set, size_t rows, lp_error *err)
{
    assert(rows <= LP_BLOCK_ROWS);
    *block = (lp_block){.rows = rows};
    LP_TRY_ALLOC(block->parts = lp_alloc_zeroed(set->leaf_count + 1, sizeof *block->parts), err);
    return LP_OK;
}

static lp_status weigh_rows(lp_block *block, const lp_part *part, const lp_held_column *column,
                            lp_error *err)
{
    if (!block->own_weights) {
        LP_TRY_ALLOC(block->own_weights = lp_alloc_zeroed(block->rows, sizeof(uint32_t)), err);
        block->memory += block->rows * sizeof(uint32_t);
    }
    for (size_t row = 0; row < block->rows; row++) {
        const size_t size = lp_part_row_size(part, column, row);
        block->own_weights[row] = (uint32_t)LP_MIN(block->own_weights[row] + size, UINT32_MAX);
        block->weight += size;
    }
    return LP_OK;
}

lp_status lp_block_weigh(lp_block *block, const lp_block_set *set, lp_error *err)
{
    lp_free(block->own_weights);
    *block = (lp_block){.rows = block->rows, .parts = block->parts};
    for (size_t i = 0; i <= set->leaf_count; i++) {
        const lp_part *part = &block->parts[i];
        block->memory += sizeof *part + part->size + LP_PADDING + ALLOCATOR_OVERHEAD;
        if (part->shape.is_lumpy) {
            LP_TRY(weigh_rows(block, part, &set->columns[i], err));
        } else {
            block->common_weight += part->shape.row_size;
        }
    }
    block->weight += block->rows * block->common_weight;
    return LP_OK;
}

void lp_block_release(lp_block *block, const lp_block_set *set)
{
    for (size_t i = 0; block->parts && i <= set->leaf_count; i++) {
        lp_part_release(&block->parts[i]);
    }
    lp_free(block->parts);
    lp_free(block->own_weights);
    *block = (lp_block){0};
}

size_t lp_block_set_fit(const lp_block_set *set, const lp_row_ref *refs, size_t count,
                        size_t *weight)
{
    const size_t limit = *weight;
    size_t sum = 0;
    size_t rows = 0;
    for (; rows < count; rows++) {
        const lp_block *block = &set->blocks[lp_row_ref_slot(refs[rows])];
        const size_t own = block->own_weights ? block->own_weights[lp_row_ref_row(refs[rows])] : 0;
        if (sum + block->common_weight + own > limit && rows > 0) {
            break;
        }
        sum += block->common_weight + own;
    }
    *weight = sum;
    return rows;
}
