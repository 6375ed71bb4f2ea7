#include "rewrite/sort/shuffle.h"

#include "rewrite/sort/radix.h"

/* Inlined with a constant width, each copy is one move. */
static inline __attribute__((always_inline)) void
take_items(const void *from, size_t width, const uint32_t *order, size_t count, void *to)
{
    for (size_t i = 0; to && i < count; i++) {
        memcpy((uint8_t *)to + i * width, (const uint8_t *)from + order[i] * width, width);
    }
}

/* Each copy may run into the next value's place, which is written after it, or into the padding. */
static inline void copy_value(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size <= LP_PADDING) {
        memcpy(to, from, LP_PADDING);
    } else {
        memcpy(to, from, size);
    }
}

static void take_slots(const lp_part *from, const uint32_t *order, lp_part *to)
{
    const size_t count = from->shape.entries;
    const size_t stride = from->stride;
    if (stride == sizeof(uint64_t)) {
        take_items(from->data, sizeof(uint64_t), order, count, to->data);
    } else if (stride == sizeof(uint32_t)) {
        take_items(from->data, sizeof(uint32_t), order, count, to->data);
    } else {
        for (size_t i = 0; stride > 0 && i < count; i++) {
            copy_value(to->data + i * stride, from->data + order[i] * stride, stride);
        }
    }
}

static size_t size_of_values(const lp_part *part, const lp_held_column *column)
{
    size_t size = 0;
    for (size_t i = 0; i < part->shape.entries; i++) {
        size += lp_part_has_value(part, column, i) ? 4 + lp_part_value(part, column, i).len : 0;
    }
    return size;
}

/* Values that entries share stay where they are. */
static void take_byte_arrays(const lp_part *from, const lp_held_column *column,
                             const uint32_t *order, lp_part *to)
{
    const size_t count = from->shape.entries;
    if (size_of_values(from, column) != from->shape.data_size) {
        take_items(from->offsets, sizeof *to->offsets, order, count, to->offsets);
        memcpy(to->data, from->data, from->shape.data_size);
        return;
    }
    for (size_t i = 0, at = 0; i < count; i++) {
        to->offsets[i] = (uint32_t)at;
        if (lp_part_has_value(from, column, order[i])) {
            const uint8_t *value = from->data + from->offsets[order[i]];
            const size_t size = 4 + (size_t)lp_load_u32(value);
            copy_value(to->data + at, value, size);
            at += size;
        }
    }
}

/* Sets the new starts, and gives the order of the entries. NULL when out of memory. */
static const uint32_t *order_entries(const lp_part *from, const uint32_t *rows, lp_part *to,
                                     lp_buffer *room)
{
    /* Most lists are short. This many entries, running over into the padding, spare a branch. */
    enum { ALWAYS = 4 };
    uint32_t *entries = lp_buffer_resize(room, from->shape.entries, sizeof *entries);
    uint32_t at = 0;
    for (size_t i = 0; entries && i < from->shape.rows; i++) {
        const uint32_t first = from->starts[rows[i]];
        const uint32_t length = from->starts[rows[i] + 1] - first;
        uint32_t *list = entries + at;
        for (uint32_t j = 0; j < ALWAYS; j++) {
            list[j] = first + j;
        }
        for (uint32_t j = ALWAYS; j < length; j++) {
            list[j] = first + j;
        }
        to->starts[i] = at;
        at += length;
    }
    to->starts[from->shape.rows] = at;
    return entries;
}

static lp_status shuffle_part(lp_part *part, const lp_held_column *column, const uint32_t *rows,
                              lp_buffer *room, lp_error *err)
{
    lp_part to;
    LP_TRY(lp_part_allocate(&to, column, part->shape, err));
    const uint32_t *order = column->repeats ? order_entries(part, rows, &to, room) : rows;
    if (!order) {
        lp_part_release(&to);
        return lp_no_memory(err);
    }
    const size_t count = part->shape.entries;
    take_items(part->repetition, 1, order, count, to.repetition);
    take_items(part->definition, 1, order, count, to.definition);
    take_items(part->indices, sizeof *to.indices, order, count, to.indices);
    if (part->offsets) {
        take_byte_arrays(part, column, order, &to);
    } else {
        take_slots(part, order, &to);
    }
    lp_part_release(part);
    *part = to;
    return LP_OK;
}

lp_status lp_block_shuffle(lp_context *context, const lp_block_set *set, lp_block *block,
                           lp_error *err)
{
    /* In a set of one block, a reference is a row's number. */
    const lp_block_set alone = {set->columns, set->leaf_count, block, 1, .rows = block->rows};
    lp_row_ref *rows = NULL;
    lp_buffer room = {0};
    lp_status status = lp_radix_sort(context, &alone, &rows, err);
    for (size_t i = 0; i <= set->leaf_count && status == LP_OK; i++) {
        status = shuffle_part(&block->parts[i], &set->columns[i], rows, &room, err);
    }
    lp_free(rows);
    lp_buffer_release(&room);
    return status == LP_OK ? lp_block_weigh(block, set, err) : status;
}
