#include "parquet/hybrid.h"

#include "parquet/kernels.h"

/*
 * DuckDB unpacks 32 values at a time only from a byte's start, and finds one again with each run.
 * Other writers' runs are about this long too, which keeps the header to one byte.
 */
enum { LONGEST_PACKED = 480 };

typedef struct {
    size_t count;          /* cut to what is wanted */
    const uint8_t *packed; /* NULL for a repeated value */
    uint32_t value;
} run;

static size_t groups_of(size_t count)
{
    return (count + 7) / 8;
}

static inline lp_status take_run(lp_cursor *in, int width, size_t wanted, run *out, lp_error *err)
{
    uint64_t header;
    LP_TRY(lp_cursor_varint(in, &header, err));
    const uint64_t length = (header >> 1) & UINT32_MAX;
    lp_cursor bytes;
    if (header & 1) {
        /* The last group may be cut short after its last real value. */
        out->count = LP_MIN(length * 8, wanted);
        LP_TRY(lp_cursor_take(in, (out->count * (size_t)width + 7) / 8, &bytes, err));
        out->packed = width > 0 ? bytes.data : NULL;
        out->value = 0;
    } else {
        out->count = LP_MIN(length, wanted);
        LP_TRY(lp_cursor_take(in, groups_of((size_t)width), &bytes, err));
        out->packed = NULL;
        out->value = (uint32_t)(lp_load_u32(bytes.data) & ((UINT64_C(1) << (bytes.len * 8)) - 1));
    }
    return LP_OK;
}

lp_status lp_pq_decode_levels(lp_cursor in, int width, size_t count, uint8_t *out, lp_error *err)
{
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    while (count > 0) {
        run next;
        LP_TRY_NOTE(take_run(&in, width, count, &next, err), err, "decoding levels");
        if (next.packed) {
            kernels->unpack_levels(next.packed, width, groups_of(next.count), out);
        } else if (next.count <= 32) {
            memset(out, (int)next.value, 32); /* a constant size is two stores, not a call */
        } else {
            memset(out, (int)next.value, next.count);
        }
        out += next.count;
        count -= next.count;
    }
    return LP_OK;
}

/* Fills whole blocks, into the padding: short runs then cost no mispredicted loop exit. */
static inline void fill_indices(uint32_t *out, size_t count, uint32_t value)
{
    enum { BLOCK = LP_PADDING / sizeof *out };
    for (size_t at = 0; at < count; at += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++) {
            out[at + i] = value;
        }
    }
}

lp_status lp_pq_decode_indices(lp_cursor in, int width, size_t count, uint32_t *out, lp_error *err)
{
    if (width > 32) {
        return lp_fail(err, LP_CORRUPT, "dictionary indices of %d bits", width);
    }
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    while (count > 0) {
        run next;
        LP_TRY_NOTE(take_run(&in, width, count, &next, err), err, "decoding dictionary indices");
        if (next.packed) {
            kernels->unpack_indices(next.packed, width, groups_of(next.count), out);
        } else {
            fill_indices(out, next.count, next.value);
        }
        out += next.count;
        count -= next.count;
    }
    return LP_OK;
}

static void put_repeat(uint32_t value, size_t count, int width, lp_buffer *out)
{
    lp_buffer_varint(out, (uint64_t)count << 1);
    lp_buffer_append(out, &value, groups_of((size_t)width));
}

void lp_pq_pack_levels(const uint8_t *levels, size_t count, int width, lp_buffer *out)
{
    uint8_t *packed = lp_buffer_extend(out, groups_of(count) * (size_t)width);
    if (!packed) {
        return;
    }
    const size_t whole = count / 8;
    lp_pq_kernels()->pack_levels(levels, width, whole, packed);
    if (count % 8) {
        uint8_t last[8] = {0};
        memcpy(last, levels + whole * 8, count % 8);
        lp_pq_kernels()->pack_levels(last, width, 1, packed + whole * (size_t)width);
    }
}

static void pack_indices(const uint32_t *indices, size_t count, int width, lp_buffer *out)
{
    uint8_t *packed = lp_buffer_extend(out, groups_of(count) * (size_t)width);
    if (!packed) {
        return;
    }
    const size_t whole = count / 8;
    lp_pq_kernels()->pack_indices(indices, width, whole, packed);
    if (count % 8) {
        uint32_t last[8] = {0};
        memcpy(last, indices + whole * 8, count % 8 * sizeof *last);
        lp_pq_kernels()->pack_indices(last, width, 1, packed + whole * (size_t)width);
    }
}

void lp_pq_encode_levels(const uint8_t *levels, size_t count, int width, lp_buffer *out)
{
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    while (count > 0) {
        size_t length = kernels->level_run_length(levels, count);
        if (length >= LP_PQ_LEVEL_RUN || length == count) {
            put_repeat(levels[0], length, width, out);
        } else {
            length =
                kernels->find_level_run(levels, LP_MIN(count, LONGEST_PACKED + LP_PQ_LEVEL_RUN));
            length = LP_MIN(length, LONGEST_PACKED);
            lp_buffer_varint(out, groups_of(length) << 1 | 1);
            lp_pq_pack_levels(levels, length, width, out);
        }
        levels += length;
        count -= length;
    }
}

void lp_pq_encode_indices(const uint32_t *indices, size_t count, int width, lp_buffer *out)
{
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    while (count > 0) {
        size_t length = kernels->index_run_length(indices, count);
        if (length >= LP_PQ_INDEX_RUN || length == count) {
            put_repeat(indices[0], length, width, out);
        } else {
            length =
                kernels->find_index_run(indices, LP_MIN(count, LONGEST_PACKED + LP_PQ_INDEX_RUN));
            length = LP_MIN(length, LONGEST_PACKED);
            lp_buffer_varint(out, groups_of(length) << 1 | 1);
            pack_indices(indices, length, width, out);
        }
        indices += length;
        count -= length;
    }
}
