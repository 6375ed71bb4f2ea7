#include "parquet/kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#include "base/cpu.h"
#include "parquet/kernels_range.h"

#define PORTABLE lp_pq_portable_kernels

_Static_assert(LP_PQ_LEVEL_RUN == 32 && LP_PQ_INDEX_RUN == 32, "the run searches assume it");

LP_AVX2 static inline __m256i load(const void *at)
{
    return _mm256_loadu_si256(at);
}

LP_AVX2 static inline __m256i lane_numbers(void)
{
    return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
}

/* A bit for each byte of `a` that equals its byte of `b`. */
LP_AVX2 static inline uint32_t equal_bytes(__m256i a, __m256i b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

static inline uint64_t low_bits_of_each_byte(int width)
{
    return UINT64_C(0x0101010101010101) * ((1U << width) - 1);
}

LP_AVX2 static void unpack_levels(const uint8_t *in, int width, size_t groups, uint8_t *out)
{
    const uint64_t mask = low_bits_of_each_byte(width);
    for (; groups > 0; groups--, in += width, out += 8) {
        lp_store_u64(out, _pdep_u64(lp_load_u64(in), mask));
    }
}

LP_AVX2 static void pack_levels(const uint8_t *in, int width, size_t groups, uint8_t *out)
{
    const uint64_t mask = low_bits_of_each_byte(width);
    for (; groups > 0; groups--, in += 8, out += width) {
        lp_store_u64(out, _pext_u64(lp_load_u64(in), mask));
    }
}

/*
 * Each half of the register takes the bytes of four values. A shuffle gives every lane the four
 * bytes in which its value starts, which hold all of it for widths up to 25.
 */
LP_AVX2 static void unpack_indices(const uint8_t *in, int width, size_t groups, uint32_t *out)
{
    if (width > 25) {
        PORTABLE.unpack_indices(in, width, groups, out);
        return;
    }
    const int upper = width / 2; /* the byte in which the fifth value starts */
    const __m256i first_bit =
        _mm256_sub_epi32(_mm256_mullo_epi16(lane_numbers(), _mm256_set1_epi32(width)),
                         _mm256_set_m128i(_mm_set1_epi32(upper * 8), _mm_setzero_si128()));
    const __m256i bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(first_bit, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    const __m256i shifts = _mm256_and_si256(first_bit, _mm256_set1_epi32(7));
    const __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    for (; groups > 0; groups--, in += width, out += 8) {
        const __m256i packed = _mm256_loadu2_m128i((const void *)(in + upper), (const void *)in);
        const __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(packed, bytes), shifts);
        _mm256_storeu_si256((void *)out, _mm256_and_si256(values, mask));
    }
}

/* Narrows a group to 16-bit lanes, and squeezes each four of those with one instruction. */
LP_AVX2 static void pack_indices(const uint32_t *in, int width, size_t groups, uint8_t *out)
{
    if (width > 16) {
        PORTABLE.pack_indices(in, width, groups, out);
        return;
    }
    const uint64_t mask = UINT64_C(0x0001000100010001) * ((1U << width) - 1);
    const int upper = width / 2;
    const int overlap = width % 2 * 4; /* the bits of byte `upper` that the first four take */
    for (; groups > 0; groups--, in += 8, out += width) {
        const __m128i narrow = _mm_packus_epi32(_mm_loadu_si128((const void *)in),
                                                _mm_loadu_si128((const void *)(in + 4)));
        const uint64_t first = _pext_u64((uint64_t)_mm_cvtsi128_si64(narrow), mask);
        const uint64_t second = _pext_u64((uint64_t)_mm_extract_epi64(narrow, 1), mask);
        lp_store_u64(out, first);
        lp_store_u64(out + upper, second << overlap | (overlap ? first >> (upper * 8) : 0));
    }
}

LP_AVX2 static size_t find_level_run(const uint8_t *levels, size_t count)
{
    for (size_t at = 0; at + LP_PQ_LEVEL_RUN <= count; at += 8) {
        if (equal_bytes(load(levels + at), _mm256_set1_epi8((char)levels[at])) == UINT32_MAX) {
            return at;
        }
    }
    return count;
}

/* Each step finds the last of four groups that could not be in a run, and moves on past it. */
LP_AVX2 static size_t find_index_run(const uint32_t *indices, size_t count)
{
    for (size_t at = 0; at + LP_PQ_INDEX_RUN <= count;) {
        const __m256i last = _mm256_set1_epi32((int)indices[at + LP_PQ_INDEX_RUN - 1]);
        size_t end = LP_PQ_INDEX_RUN;
        while (equal_bytes(load(indices + at + end - 8), last) == UINT32_MAX) {
            if ((end -= 8) == 0) {
                return at;
            }
        }
        at += end;
    }
    return count;
}

/* How many of the first `size` bytes repeat the pattern. */
LP_AVX2 static inline size_t matching_bytes(const void *bytes, size_t size, __m256i pattern)
{
    for (size_t at = 0; at < size; at += 32) {
        const uint32_t differ = ~equal_bytes(load((const uint8_t *)bytes + at), pattern);
        if (differ) {
            at += _tzcnt_u32(differ);
            return LP_MIN(at, size);
        }
    }
    return size;
}

LP_AVX2 static size_t level_run_length(const uint8_t *levels, size_t count)
{
    return matching_bytes(levels, count, _mm256_set1_epi8((char)levels[0]));
}

LP_AVX2 static size_t index_run_length(const uint32_t *indices, size_t count)
{
    return matching_bytes(indices, count * 4, _mm256_set1_epi32((int)indices[0])) / 4;
}

LP_AVX2 static size_t count_level(const uint8_t *levels, size_t count, uint8_t level)
{
    const __m256i wanted = _mm256_set1_epi8((char)level);
    size_t found = 0;
    for (; count >= 32; count -= 32, levels += 32) {
        found += (size_t)_mm_popcnt_u32(equal_bytes(load(levels), wanted));
    }
    const uint32_t tail = _bzhi_u32(equal_bytes(load(levels), wanted), (unsigned)count);
    return found + (size_t)_mm_popcnt_u32(tail);
}

LP_AVX2 static uint8_t highest_level(const uint8_t *levels, size_t count)
{
    if (count < 32) {
        return PORTABLE.highest_level(levels, count);
    }
    __m256i highest = load(levels + count - 32);
    for (size_t at = 0; at + 32 < count; at += 32) {
        highest = _mm256_max_epu8(highest, load(levels + at));
    }
    uint8_t lanes[32];
    _mm256_storeu_si256((void *)lanes, highest);
    return PORTABLE.highest_level(lanes, LP_COUNT(lanes));
}

LP_AVX2 static inline __m256i highest_of_32(const uint32_t *indices)
{
    return _mm256_max_epu32(_mm256_max_epu32(load(indices), load(indices + 8)),
                            _mm256_max_epu32(load(indices + 16), load(indices + 24)));
}

LP_AVX2 static uint32_t highest_index(const uint32_t *indices, size_t count)
{
    if (count < 32) {
        return PORTABLE.highest_index(indices, count);
    }
    __m256i highest = highest_of_32(indices + count - 32);
    for (size_t at = 0; at + 32 < count; at += 32) {
        highest = _mm256_max_epu32(highest, highest_of_32(indices + at));
    }
    uint32_t lanes[8];
    _mm256_storeu_si256((void *)lanes, highest);
    return PORTABLE.highest_index(lanes, LP_COUNT(lanes));
}

LP_AVX2 static bool is_sequence(const uint32_t *indices, size_t count, uint32_t first)
{
    __m256i expected = _mm256_add_epi32(lane_numbers(), _mm256_set1_epi32((int)first));
    size_t at = 0;
    for (; at + 8 <= count; at += 8) {
        if (equal_bytes(load(indices + at), expected) != UINT32_MAX) {
            return false;
        }
        expected = _mm256_add_epi32(expected, _mm256_set1_epi32(8));
    }
    return PORTABLE.is_sequence(indices + at, count - at, first + (uint32_t)at);
}

/* Only a table that fits a register gains: the gather instruction is no faster than loads. */
LP_AVX2 static void remap(const uint32_t *indices, size_t count, const uint32_t *table, size_t size,
                          uint32_t *out)
{
    if (size > 8) {
        PORTABLE.remap(indices, count, table, size, out);
        return;
    }
    const __m256i items = load(table);
    for (size_t at = 0; at < count; at += 8) {
        _mm256_storeu_si256((void *)(out + at),
                            _mm256_permutevar8x32_epi32(items, load(indices + at)));
    }
}

LP_AVX2 static void widen_range(const uint8_t *numbers, size_t width, size_t count,
                                lp_pq_inversion inversion, lp_pq_key_range *range)
{
    lp_pq_widen_range_body(numbers, width, count, inversion, range);
}

void lp_pq_use_avx2(lp_pq_kernel_set *set)
{
    *set = (lp_pq_kernel_set){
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
}

#endif
