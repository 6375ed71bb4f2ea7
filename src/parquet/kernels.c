#include "parquet/kernels.h"

#include <pthread.h>

#include "base/cpu.h"
#include "parquet/kernels_range.h"

static void unpack_levels(const uint8_t *in, int width, size_t groups, uint8_t *out)
{
    const uint64_t mask = (UINT64_C(1) << width) - 1;
    for (; groups > 0; groups--, in += width) {
        uint64_t bits = lp_load_u64(in);
        for (int i = 0; i < 8; i++, bits >>= width) {
            *out++ = (uint8_t)(bits & mask);
        }
    }
}

static void pack_levels(const uint8_t *in, int width, size_t groups, uint8_t *out)
{
    for (; groups > 0; groups--, out += width) {
        uint64_t bits = 0;
        for (int i = 0; i < 8; i++) {
            bits |= (uint64_t)*in++ << (i * width);
        }
        lp_store_u64(out, bits);
    }
}

static void unpack_indices(const uint8_t *in, int width, size_t groups, uint32_t *out)
{
    const uint64_t mask = (UINT64_C(1) << width) - 1;
    size_t bit = 0;
    for (size_t i = 0; i < groups * 8; i++, bit += (size_t)width) {
        out[i] = (uint32_t)(lp_load_u64(in + bit / 8) >> (bit % 8) & mask);
    }
}

static void pack_indices(const uint32_t *in, int width, size_t groups, uint8_t *out)
{
    uint64_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < groups * 8; i++) {
        bits |= (uint64_t)in[i] << held;
        held += (unsigned)width;
        lp_store_u64(out, bits);
        out += held / 8;
        bits >>= held & ~7U;
        held %= 8;
    }
}

static size_t level_run_length(const uint8_t *levels, size_t count)
{
    size_t length = 1;
    while (length + 8 <= count &&
           lp_load_u64(levels + length) == lp_load_u64(levels + length - 1)) {
        length += 8;
    }
    while (length < count && levels[length] == levels[0]) {
        length++;
    }
    return length;
}

static size_t index_run_length(const uint32_t *indices, size_t count)
{
    size_t length = 1;
    while (length < count && indices[length] == indices[0]) {
        length++;
    }
    return length;
}

static size_t find_level_run(const uint8_t *levels, size_t count)
{
    for (size_t at = 0; at + LP_PQ_LEVEL_RUN <= count; at += 8) {
        if (level_run_length(levels + at, LP_PQ_LEVEL_RUN) == LP_PQ_LEVEL_RUN) {
            return at;
        }
    }
    return count;
}

static size_t find_index_run(const uint32_t *indices, size_t count)
{
    for (size_t at = 0; at + LP_PQ_INDEX_RUN <= count; at += 8) {
        if (index_run_length(indices + at, LP_PQ_INDEX_RUN) == LP_PQ_INDEX_RUN) {
            return at;
        }
    }
    return count;
}

static size_t count_level(const uint8_t *levels, size_t count, uint8_t level)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found += levels[i] == level;
    }
    return found;
}

static uint8_t highest_level(const uint8_t *levels, size_t count)
{
    uint8_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = LP_MAX(highest, levels[i]);
    }
    return highest;
}

static uint32_t highest_index(const uint32_t *indices, size_t count)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = LP_MAX(highest, indices[i]);
    }
    return highest;
}

static bool is_sequence(const uint32_t *indices, size_t count, uint32_t first)
{
    for (size_t i = 0; i < count; i++) {
        if (indices[i] != first + (uint32_t)i) {
            return false;
        }
    }
    return true;
}

static void remap(const uint32_t *indices, size_t count, const uint32_t *table, size_t size,
                  uint32_t *out)
{
    (void)size;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        out[i] = table[indices[i]];
    }
}

static void widen_range(const uint8_t *numbers, size_t width, size_t count,
                        lp_pq_inversion inversion, lp_pq_key_range *range)
{
    lp_pq_widen_range_body(numbers, width, count, inversion, range);
}

const lp_pq_kernel_set lp_pq_portable_kernels = {
    .unpack_levels = unpack_levels,
    .pack_levels = pack_levels,
    .unpack_indices = unpack_indices,
    .pack_indices = pack_indices,
    .find_level_run = find_level_run,
    .find_index_run = find_index_run,
    .level_run_length = level_run_length,
    .index_run_length = index_run_length,
    .count_level = count_level,
    .highest_level = highest_level,
    .highest_index = highest_index,
    .is_sequence = is_sequence,
    .remap = remap,
    .widen_range = widen_range,
};

static lp_pq_kernel_set chosen;

static void choose(void)
{
    chosen = lp_pq_portable_kernels;
#ifdef __x86_64__
    if (lp_cpu_best() >= LP_CPU_AVX2) {
        lp_pq_use_avx2(&chosen);
    }
    if (lp_cpu_best() >= LP_CPU_AVX512) {
        lp_pq_use_avx512(&chosen);
    }
#endif
}

const lp_pq_kernel_set *lp_pq_kernels(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return &chosen;
}
