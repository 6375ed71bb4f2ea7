#include "parquet/vector.h"

#include <stdatomic.h>

#include "parquet/kernels.h"

uint64_t lp_pq_new_dictionary_id(void)
{
    static atomic_uint_least64_t issued;
    return atomic_fetch_add_explicit(&issued, 1, memory_order_relaxed) + 1;
}

static size_t gathered_size(const lp_pq_values *values, const uint32_t *indices, size_t count)
{
    if (values->width > 0 || count == 0) {
        return count * values->width;
    }
    if (!indices) {
        return values->offsets[count] - values->offsets[0];
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += values->offsets[indices[i] + 1] - values->offsets[indices[i]];
    }
    return size;
}

size_t lp_pq_vector_plain_size(const lp_pq_vector *vector)
{
    return gathered_size(&vector->values, vector->indices, vector->present);
}

static void skip_values(lp_pq_vector *vector, size_t count)
{
    if (vector->indices) {
        vector->indices += count;
    } else if (count > 0) {
        vector->values.count -= count;
        if (vector->values.width > 0) {
            vector->values.data += count * vector->values.width;
        } else {
            vector->values.offsets += count;
        }
    }
}

lp_pq_vector lp_pq_vector_take_entries(lp_pq_vector *vector, size_t entries, uint8_t defined)
{
    lp_pq_vector front = *vector;
    if (entries >= vector->entries) {
        *vector = (lp_pq_vector){0};
        return front;
    }
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    front.entries = entries;
    front.rows = front.repetition ? kernels->count_level(front.repetition, entries, 0) : entries;
    front.present = vector->present == vector->entries
                        ? entries
                        : kernels->count_level(front.definition, entries, defined);
    if (!front.indices) {
        front.values.count = front.present;
    }
    front.stored = NULL;

    vector->entries -= entries;
    vector->rows -= front.rows;
    vector->present -= front.present;
    vector->repetition = front.repetition ? front.repetition + entries : NULL;
    vector->definition = front.definition ? front.definition + entries : NULL;
    skip_values(vector, front.present);
    if (entries > 0) {
        vector->stored = NULL;
    }
    return front;
}

/* Where row number `rows` starts. The levels must hold that many row starts and one more. */
static size_t find_row(const uint8_t *repetition, size_t entries, size_t rows)
{
    enum { STRIDE = 256 };
    size_t at = 0;
    for (; at + STRIDE <= entries; at += STRIDE) {
        const size_t starts = lp_pq_kernels()->count_level(repetition + at, STRIDE, 0);
        if (starts > rows) {
            break;
        }
        rows -= starts;
    }
    while (repetition[at] != 0 || rows-- > 0) {
        at++;
    }
    return at;
}

lp_pq_vector lp_pq_vector_take(lp_pq_vector *vector, size_t rows, uint8_t defined)
{
    size_t entries = vector->entries;
    if (rows < vector->rows) {
        entries = vector->repetition ? find_row(vector->repetition, entries, rows) : rows;
    }
    return lp_pq_vector_take_entries(vector, entries, defined);
}

void lp_pq_value_buffer_clear(lp_pq_value_buffer *buffer, size_t width)
{
    buffer->count = 0;
    buffer->width = width;
    buffer->data.len = 0;
    buffer->offsets.len = 0;
}

/* The offsets hold each value's start; the end of the last is added when a view is taken. */
void lp_pq_value_buffer_add(lp_pq_value_buffer *buffer, lp_cursor value)
{
    if (buffer->width == 0) {
        lp_buffer_u32(&buffer->offsets, (uint32_t)buffer->data.len);
        lp_buffer_u32(&buffer->data, (uint32_t)value.len);
    }
    lp_buffer_append(&buffer->data, value.data, value.len);
    buffer->count++;
}

/* Inlined with a constant for `moved`, which may exceed the width, each copy is one move. */
static inline __attribute__((always_inline)) void move_each(const uint8_t *from, size_t width,
                                                            size_t moved, const uint32_t *indices,
                                                            size_t count, uint8_t *to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * width, from + indices[i] * width, moved);
    }
}

void lp_pq_gather_fixed(const lp_pq_values *from, const uint32_t *indices, size_t count,
                        uint8_t *to)
{
    if (from->width == 4) {
        move_each(from->data, 4, 4, indices, count, to);
    } else if (from->width == 8) {
        move_each(from->data, 8, 8, indices, count, to);
    } else if (from->width <= 16) {
        move_each(from->data, from->width, 16, indices, count, to);
    } else {
        move_each(from->data, from->width, from->width, indices, count, to);
    }
}

static void gather_byte_arrays(const lp_pq_values *from, const uint32_t *indices, size_t count,
                               uint8_t *data, size_t at, uint32_t *starts)
{
    for (size_t i = 0; i < count; i++) {
        const lp_cursor value = lp_pq_values_bytes(from, indices[i], 1);
        starts[i] = (uint32_t)at;
        if (value.len <= LP_PADDING) {
            memcpy(data + at, value.data, LP_PADDING);
        } else {
            memcpy(data + at, value.data, value.len);
        }
        at += value.len;
    }
}

void lp_pq_value_buffer_gather(lp_pq_value_buffer *buffer, const lp_pq_values *from,
                               const uint32_t *indices, size_t count)
{
    const size_t at = buffer->data.len;
    const size_t size = gathered_size(from, indices, count);
    uint8_t *to = lp_buffer_extend(&buffer->data, size);
    uint32_t *starts = lp_buffer_extend(&buffer->offsets, from->width ? 0 : count * sizeof *starts);
    if (!to || !starts || count == 0) {
        return;
    }
    buffer->count += count;
    if (!indices) {
        memcpy(to, lp_pq_values_bytes(from, 0, count).data, size);
        for (size_t i = 0; from->width == 0 && i < count; i++) {
            starts[i] = from->offsets[i] - from->offsets[0] + (uint32_t)at;
        }
    } else if (from->width == 0) {
        gather_byte_arrays(from, indices, count, buffer->data.data, at, starts);
    } else {
        lp_pq_gather_fixed(from, indices, count, to);
    }
}

lp_status lp_pq_value_buffer_view(lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err)
{
    uint8_t *end = lp_buffer_reserve(&buffer->offsets, sizeof(uint32_t));
    LP_TRY_ALLOC(end && lp_buffer_reserve(&buffer->data, 0), err);
    LP_TRY(lp_buffer_check(&buffer->data, err));
    LP_TRY(lp_buffer_check(&buffer->offsets, err));
    if (buffer->width == 0 && buffer->data.len > UINT32_MAX) {
        return lp_fail(err, LP_REFUSED, "more than 4 GB of values in one page");
    }
    lp_store_u32(end, (uint32_t)buffer->data.len);
    *out = (lp_pq_values){
        .count = buffer->count,
        .width = buffer->width,
        .data = buffer->data.data,
        .offsets = (const void *)buffer->offsets.data,
    };
    return LP_OK;
}

void lp_pq_value_buffer_release(lp_pq_value_buffer *buffer)
{
    lp_buffer_release(&buffer->data);
    lp_buffer_release(&buffer->offsets);
    buffer->count = 0;
}
