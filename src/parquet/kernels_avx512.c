#include "parquet/kernels.h"

#ifdef __x86_64__

#include <immintrin.h>

#include "base/cpu.h"
#include "parquet/kernels_range.h"

#define PORTABLE lp_pq_portable_kernels

/* Gives each of 16 lanes the four bytes in which its value starts: all of it, up to 25 bits. */
LP_AVX512 static void unpack_indices(const uint8_t *in, int width, size_t groups, uint32_t *out)
{
    if (width > 25) {
        PORTABLE.unpack_indices(in, width, groups, out);
        return;
    }
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i first_bit = _mm512_mullo_epi16(lanes, _mm512_set1_epi32(width));
    const __m512i bytes = _mm512_add_epi32(
        _mm512_mullo_epi32(_mm512_srli_epi32(first_bit, 3), _mm512_set1_epi32(0x01010101)),
        _mm512_set1_epi32(0x03020100));
    const __m512i shifts = _mm512_and_si512(first_bit, _mm512_set1_epi32(7));
    const __m512i mask = _mm512_set1_epi32((1 << width) - 1);
    for (size_t group = 0; group < groups; group += 2) {
        const __m512i packed = _mm512_loadu_si512(in + group * (size_t)width);
        const __m512i values = _mm512_srlv_epi32(_mm512_permutexvar_epi8(bytes, packed), shifts);
        _mm512_storeu_si512(out + group * 8, _mm512_and_si512(values, mask));
    }
}

/* Sixteen items from `first`, or as many as there are. */
LP_AVX512 static inline __m512i load_items(const uint32_t *table, size_t size, size_t first)
{
    return first < size ? _mm512_loadu_si512(table + first) : _mm512_setzero_si512();
}

/* Looks in the first 32 or 64 items, which `items` holds. */
LP_AVX512 static inline __m512i look_up(const __m512i *items, size_t size, __m512i wanted)
{
    const __m512i lower = _mm512_permutex2var_epi32(items[0], wanted, items[1]);
    if (size <= 32) {
        return lower;
    }
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(wanted, _mm512_set1_epi32(32)), lower,
                                   _mm512_permutex2var_epi32(items[2], wanted, items[3]));
}

/* The tables of most columns with few values fit in the registers. */
LP_AVX512 static void remap(const uint32_t *indices, size_t count, const uint32_t *table,
                            size_t size, uint32_t *out)
{
    enum { REGISTERS = 8 };
    if (size > (size_t)REGISTERS * 16) {
        PORTABLE.remap(indices, count, table, size, out);
        return;
    }
    __m512i items[REGISTERS];
    for (size_t i = 0; i < REGISTERS; i++) {
        items[i] = load_items(table, size, 16 * i);
    }
    for (size_t at = 0; at < count; at += 16) {
        const __m512i wanted = _mm512_loadu_si512(indices + at);
        __m512i found = look_up(items, size, wanted);
        if (size > 64) {
            found = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(wanted, _mm512_set1_epi32(64)),
                                            found, look_up(items + 4, size - 64, wanted));
        }
        _mm512_storeu_si512(out + at, found);
    }
}

LP_AVX512 static void widen_range(const uint8_t *numbers, size_t width, size_t count,
                                  lp_pq_inversion inversion, lp_pq_key_range *range)
{
    lp_pq_widen_range_body(numbers, width, count, inversion, range);
}

void lp_pq_use_avx512(lp_pq_kernel_set *set)
{
    set->unpack_indices = unpack_indices;
    set->remap = remap;
    set->widen_range = widen_range;
}

#endif
