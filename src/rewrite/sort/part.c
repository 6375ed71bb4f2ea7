#include "rewrite/sort/part.h"

enum {
    MOST_SHARED = UINT16_MAX + 1,
    FEWEST_FOR_VERDICT = 1000,
    BYTES_PER_SHARED = 24, /* beside the value: its offset, its slots, a writer's translation */

    /* Beyond these, rows are weighed one by one. */
    LONG_VALUE = 256,
    LONG_LIST = 64,
};

void lp_held_column_release(lp_held_column *column)
{
    lp_pq_dictionary_release(&column->dictionary);
}

size_t lp_part_row_size(const lp_part *part, const lp_held_column *column, size_t row)
{
    const size_t first = part->starts ? part->starts[row] : row;
    const size_t end = part->starts ? part->starts[row + 1] : row + 1;
    size_t size = (end - first) * (column->width + 2);
    for (size_t i = first; i < end && column->width == 0; i++) {
        size += lp_part_has_value(part, column, i) ? lp_part_value(part, column, i).len + 8 : 4;
    }
    return size;
}

static void *carve(uint8_t **memory, size_t size)
{
    *memory += size;
    return size > 0 ? *memory - size : NULL;
}

lp_status lp_part_allocate(lp_part *part, const lp_held_column *column, lp_part_shape shape,
                           lp_error *err)
{
    const size_t entries = shape.entries;
    const size_t starts = column->repeats ? ((size_t)shape.rows + 1) * sizeof *part->starts : 0;
    const size_t offsets = shape.has_offsets ? entries * sizeof *part->offsets : 0;
    const size_t indices = shape.is_shared ? entries * sizeof *part->indices : 0;
    const size_t repetition = column->repeats ? entries : 0;
    const size_t definition = shape.has_nulls ? entries : 0;
    *part = (lp_part){
        .stride = entries > 0 ? shape.data_size / entries : 0,
        .shape = shape,
        .size = starts + offsets + indices + repetition + definition + shape.data_size,
    };
    LP_TRY_ALLOC(part->memory = lp_alloc(part->size + LP_PADDING), err);
    uint8_t *rest = part->memory;
    part->starts = carve(&rest, starts);
    part->offsets = carve(&rest, offsets);
    part->indices = carve(&rest, indices);
    part->repetition = carve(&rest, repetition);
    part->definition = carve(&rest, definition);
    part->data = rest;
    return LP_OK;
}

void lp_part_release(lp_part *part)
{
    lp_free(part->memory);
    *part = (lp_part){0};
}

/* ---- Collecting values ---- */

/* Stores each value once, so that a long one that repeats often takes no more room than it did. */
static lp_status add_repeats(lp_pq_value_buffer *values, const lp_pq_vector *vector, lp_error *err)
{
    uint32_t *ends = lp_alloc_zeroed(vector->values.count, sizeof *ends);
    LP_TRY_ALLOC(ends, err);
    for (size_t i = 0; i < vector->present; i++) {
        const uint32_t index = vector->indices[i];
        const lp_cursor value = lp_pq_values_bytes(&vector->values, index, 1);
        if (ends[index] == 0) {
            lp_buffer_append(&values->data, value.data, value.len);
            ends[index] = (uint32_t)values->data.len;
        }
        lp_buffer_u32(&values->offsets, ends[index] - (uint32_t)value.len);
    }
    values->count += vector->present;
    lp_free(ends);
    return LP_OK;
}

static lp_status add_own(lp_part_builder *builder, const lp_pq_vector *vector, lp_error *err)
{
    const lp_pq_values *from = &vector->values;
    builder->values.width = from->width;
    if (vector->indices && from->width == 0 &&
        lp_pq_vector_plain_size(vector) > 2 * lp_pq_values_bytes(from, 0, from->count).len) {
        LP_TRY(add_repeats(&builder->values, vector, err));
    } else {
        lp_pq_value_buffer_gather(&builder->values, from, vector->indices, vector->present);
    }
    LP_TRY(lp_buffer_check(&builder->values.offsets, err));
    return lp_buffer_check(&builder->values.data, err);
}

static lp_status view_dictionary(lp_held_column *column, lp_error *err)
{
    const size_t known = column->shared.count;
    LP_TRY(lp_pq_value_buffer_view(&column->dictionary.values, &column->shared, err));
    for (size_t i = known; i < column->shared.count; i++) {
        const size_t length = lp_pq_value_at(&column->shared, i).len;
        column->longest_shared = LP_MAX(column->longest_shared, length);
    }
    if (column->shared.count > known) {
        column->shared_id = lp_pq_new_dictionary_id();
    }
    return LP_OK;
}

static bool dictionary_pays(const lp_held_column *column)
{
    const size_t count = column->shared.count;
    return count <= MOST_SHARED &&
           column->dictionary.values.data.len + count * BYTES_PER_SHARED <=
               column->dictionary_limit &&
           (count < FEWEST_FOR_VERDICT || count * 100 < column->interned * 99);
}

static lp_status stop_sharing(lp_part_builder *builder, lp_error *err)
{
    lp_held_column *column = builder->column;
    const lp_pq_vector collected = {
        .present = builder->indices.len / sizeof(uint32_t),
        .values = column->shared,
        .indices = (const void *)builder->indices.data,
    };
    column->dictionary_limit = 0;
    LP_TRY(add_own(builder, &collected, err));
    lp_buffer_release(&column->dictionary.buckets);
    lp_buffer_release(&column->dictionary.translation);
    if (!column->has_shared_parts) {
        lp_pq_dictionary_release(&column->dictionary);
        column->shared = (lp_pq_values){0};
    }
    return LP_OK;
}

static lp_status add_shared(lp_part_builder *builder, const lp_pq_vector *vector, lp_error *err)
{
    lp_held_column *column = builder->column;
    uint32_t *indices = lp_buffer_extend(&builder->indices, vector->present * sizeof *indices);
    LP_TRY_ALLOC(indices, err);
    if (vector->indices && vector->dictionary_id == column->shared_id) {
        memcpy(indices, vector->indices, vector->present * sizeof *indices);
        return LP_OK;
    }
    bool unchanged;
    column->dictionary.values.width = column->width;
    LP_TRY(lp_pq_dictionary_index(&column->dictionary, vector, indices, &unchanged, err));
    LP_TRY(view_dictionary(column, err));
    column->interned += vector->present;
    return dictionary_pays(column) ? LP_OK : stop_sharing(builder, err);
}

static lp_status add_values(lp_part_builder *builder, const lp_pq_vector *vector, lp_error *err)
{
    /* A stretch at a time, so that a dictionary is given up before it is far beyond its limit. */
    enum { STRETCH = 4096 };
    lp_pq_vector rest = *vector;
    rest.repetition = rest.definition = NULL;
    rest.entries = rest.rows = rest.present;
    while (rest.present > 0 && lp_held_column_shares(builder->column)) {
        const lp_pq_vector front = lp_pq_vector_take_entries(&rest, STRETCH, 0);
        LP_TRY(add_shared(builder, &front, err));
    }
    return rest.present > 0 ? add_own(builder, &rest, err) : LP_OK;
}

lp_status lp_part_builder_add(void *builder, const lp_pq_vector *vector, lp_error *err)
{
    lp_part_builder *self = builder;
    if (vector->repetition) {
        lp_buffer_append(&self->repetition, vector->repetition, vector->entries);
    }
    if (vector->definition) {
        lp_buffer_append(&self->definition, vector->definition, vector->entries);
    }
    if (!vector->indices && vector->encoding != self->column->encoding) {
        self->column->encoding = vector->encoding;
    }
    self->rows += vector->rows;
    self->entries += vector->entries;
    self->present += vector->present;
    return add_values(self, vector, err);
}

/* ---- Finishing a part ---- */

/* Byte arrays that are all of one length need no offsets. */
static void measure_byte_arrays(const lp_part_builder *builder, lp_part_shape *shape, size_t *total)
{
    const lp_pq_value_buffer *values = &builder->values;
    const uint32_t *offsets = (const void *)values->offsets.data;
    const size_t stride = values->data.len / LP_MAX(values->count, 1);
    size_t longest = 0;
    bool is_even = !shape->has_nulls && stride * values->count == values->data.len;
    for (size_t i = 0; i < values->count; i++) {
        const size_t length = lp_load_u32(values->data.data + offsets[i]);
        is_even &= offsets[i] == i * stride;
        longest = LP_MAX(longest, length);
        *total += length + 8;
    }
    shape->has_offsets = !is_even;
    shape->is_lumpy = longest > LONG_VALUE;
}

static lp_status shape_of(const lp_part_builder *builder, lp_part_shape *shape, lp_error *err)
{
    const lp_held_column *column = builder->column;
    *shape = (lp_part_shape){
        .rows = (uint32_t)builder->rows,
        .entries = (uint32_t)builder->entries,
        .is_shared = lp_held_column_shares(column),
        .has_nulls = builder->present < builder->entries,
    };
    size_t total = builder->entries * (column->width + 2);
    size_t data_size = column->width ? builder->entries * column->width : builder->values.data.len;
    if (shape->is_shared) {
        const size_t average = column->dictionary.values.data.len / LP_MAX(column->shared.count, 1);
        total += column->width ? 0 : builder->present * average;
        shape->is_lumpy = column->longest_shared > LONG_VALUE;
        data_size = 0;
    }
    if (data_size > UINT32_MAX || builder->entries > UINT32_MAX) {
        return lp_fail(err, LP_REFUSED, "a few rows hold more than 4 GB in one column");
    }
    if (!shape->is_shared && column->width == 0) {
        measure_byte_arrays(builder, shape, &total);
    }
    shape->data_size = (uint32_t)data_size;
    shape->row_size = (uint32_t)LP_MIN(total / LP_MAX(builder->rows, 1), UINT32_MAX);
    return LP_OK;
}

static void find_starts(lp_part *part)
{
    const size_t entries = part->shape.entries;
    size_t row = 0;
    for (size_t i = 0; i < entries; i++) {
        part->starts[row] = (uint32_t)i;
        row += part->repetition[i] == 0;
    }
    part->starts[row] = (uint32_t)entries;
    for (size_t i = 0; i < row; i++) {
        part->shape.is_lumpy |= part->starts[i + 1] - part->starts[i] > LONG_LIST;
    }
}

/*
 * Gives every entry a slot of `width` bytes, from items `stride` apart. A null's holds its
 * neighbour's value. Inlined with constants, each copy is one move.
 */
static inline __attribute__((always_inline)) void spread(const lp_part *part, uint8_t defined,
                                                         const lp_buffer *items, size_t stride,
                                                         size_t width, void *slots)
{
    const uint8_t *definition = part->definition;
    const size_t entries = part->shape.entries;
    const uint8_t *from = items->data;
    uint8_t *to = slots;
    size_t i = 0;
    for (size_t at = 0; at < items->len; i++) {
        memcpy(to + i * width, from + at, width);
        at += !definition || definition[i] == defined ? stride : 0;
    }
    memset(to + i * width, 0, (entries - i) * width);
}

static void fill_slots(const lp_part_builder *builder, lp_part *part)
{
    const uint8_t defined = builder->column->defined;
    const size_t width = builder->column->width;
    const lp_buffer *data = &builder->values.data;
    if (part->indices) {
        spread(part, defined, &builder->indices, sizeof(uint32_t), sizeof(uint16_t), part->indices);
    } else if (width == sizeof(uint64_t) && part->definition) {
        spread(part, defined, data, sizeof(uint64_t), sizeof(uint64_t), part->data);
    } else if (width > 0 && part->definition) {
        spread(part, defined, data, width, width, part->data);
    } else if (data->len > 0) {
        memcpy(part->data, data->data, data->len);
    }
    if (part->offsets) {
        spread(part, defined, &builder->values.offsets, sizeof(uint32_t), sizeof(uint32_t),
               part->offsets);
    }
}

lp_status lp_part_builder_finish(lp_part_builder *builder, lp_part *out, lp_error *err)
{
    lp_held_column *column = builder->column;
    lp_part_shape shape;
    LP_TRY(lp_buffer_check(&builder->repetition, err));
    LP_TRY(lp_buffer_check(&builder->definition, err));
    LP_TRY(shape_of(builder, &shape, err));
    LP_TRY(lp_part_allocate(out, column, shape, err));
    if (out->definition) {
        memcpy(out->definition, builder->definition.data, builder->entries);
    }
    if (out->repetition) {
        memcpy(out->repetition, builder->repetition.data, builder->entries);
        find_starts(out);
    }
    fill_slots(builder, out);

    /* Written only when they change, which they do not for rows that were gathered. */
    if (shape.has_nulls && !column->has_nulls) {
        column->has_nulls = true;
    }
    if (shape.is_shared && builder->present > 0 && !column->has_shared_parts) {
        column->has_shared_parts = true;
    }
    return LP_OK;
}

void lp_part_builder_release(lp_part_builder *builder)
{
    lp_buffer_release(&builder->repetition);
    lp_buffer_release(&builder->definition);
    lp_buffer_release(&builder->indices);
    lp_pq_value_buffer_release(&builder->values);
}
