/*
 * Each element of snappy tells where the next one starts, so a plain loop waits for one load after
 * another. Here every byte of a window is read as if it were a tag, and four shuffles then follow
 * the chain from the first, which gives sixteen true elements at once.
 */
#include "codec/snappy_avx512.h"

#ifdef __x86_64__

#include <immintrin.h>

#include "base/cpu.h"

#define INLINE LP_AVX512 static inline __attribute__((always_inline))

enum { WINDOW = 64, LANES = 16 };

/* Lane i describes element i. */
typedef struct {
    __m512i start;  /* in the window */
    __m512i length; /* of its output */
    __m512i target; /* from the next byte of output */
    __m512i source; /* of a literal, in the window; of a copy, from the next byte of output */
    __mmask16 is_literal;
    __mmask16 is_unusual; /* damaged, or left to the careful path */
} elements;

INLINE __m512i each(int32_t value)
{
    return _mm512_set1_epi32(value);
}

INLINE __m512i bits_of(__m512i words, unsigned first, unsigned count)
{
    return _mm512_and_si512(_mm512_srli_epi32(words, first), each((1 << count) - 1));
}

/* For each byte, where the next element would start; or the byte's own place, past the window. */
INLINE __m512i successors(__m512i bytes)
{
    const __m512i places = _mm512_setr_epi64(
        0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918,
        0x2726252423222120, 0x2f2e2d2c2b2a2928, 0x3736353433323130, 0x3f3e3d3c3b3a3938);
    const __m512i kind = _mm512_and_si512(bytes, _mm512_set1_epi8(3));
    const __m512i count = _mm512_and_si512(_mm512_srli_epi16(bytes, 2), _mm512_set1_epi8(63));
    const __m512i operands = _mm512_mask_add_epi8(
        kind, _mm512_testn_epi8_mask(bytes, _mm512_set1_epi8(3)), count, _mm512_set1_epi8(1));
    const __m512i next = _mm512_add_epi8(operands, _mm512_add_epi8(places, _mm512_set1_epi8(1)));
    return _mm512_mask_blend_epi8(_mm512_test_epi8_mask(next, _mm512_set1_epi8(-WINDOW)), next,
                                  places);
}

/* In all four bytes of lane i, where element i starts. The last in the window repeats. */
INLINE __m512i find_starts(__m512i bytes)
{
    static const __mmask64 has_bit[] = {0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00, 0xffff0000ffff0000,
                                        0xffffffff00000000};
    __m512i leap = successors(bytes);
    __m512i starts = _mm512_setzero_si512();
#pragma GCC unroll 4
    for (size_t bit = 0; bit < LP_COUNT(has_bit); bit++) {
        starts = _mm512_mask_permutexvar_epi8(starts, has_bit[bit], starts, leap);
        leap = _mm512_permutexvar_epi8(leap, leap);
    }
    return starts;
}

INLINE __m512i sums_before(__m512i lengths)
{
    const __m512i zero = _mm512_setzero_si512();
    __m512i sums = _mm512_add_epi32(lengths, _mm512_alignr_epi32(lengths, zero, LANES - 1));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, LANES - 2));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, LANES - 4));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, LANES - 8));
    return _mm512_sub_epi32(sums, lengths);
}

/* `behind` is how far back a copy may reach, and `ahead` how much output is still to come. */
INLINE elements parse(__m512i bytes, int32_t behind, int32_t ahead)
{
    const __m512i starts = find_starts(bytes);
    const __m512i word = _mm512_permutexvar_epi8(_mm512_add_epi8(starts, each(0x03020100)), bytes);
    const __m512i kind = bits_of(word, 0, 2);
    const __mmask16 is_near = _mm512_cmpeq_epi32_mask(kind, each(LP_SNAPPY_NEAR_COPY));
    const __m512i distance =
        _mm512_mask_or_epi32(bits_of(word, 8, 16), is_near, bits_of(word, 8, 8),
                             _mm512_slli_epi32(bits_of(word, 5, 3), 8));
    elements found = {
        .start = bits_of(starts, 0, 8),
        .length = _mm512_mask_add_epi32(_mm512_add_epi32(bits_of(word, 2, 6), each(1)), is_near,
                                        bits_of(word, 2, 3), each(4)),
        .is_literal = _mm512_cmpeq_epi32_mask(kind, each(LP_SNAPPY_LITERAL)),
    };
    found.target = sums_before(found.length);
    found.source = _mm512_mask_add_epi32(_mm512_sub_epi32(found.target, distance), found.is_literal,
                                         found.start, each(1));
    found.is_unusual = _mm512_cmpeq_epi32_mask(kind, each(LP_SNAPPY_FAR_COPY)) |
                       _mm512_mask_cmplt_epi32_mask(~found.is_literal, distance, found.length) |
                       _mm512_cmplt_epi32_mask(found.source, each(-behind)) |
                       _mm512_mask_cmpgt_epi32_mask(found.is_literal, found.length,
                                                    each(LP_SNAPPY_LONGEST_SHORT_LITERAL));
    found.is_unusual |=
        _mm512_cmpgt_epi32_mask(_mm512_add_epi32(found.target, found.length), each(ahead));
    found.target = _mm512_min_epi32(found.target, each(ahead));
    return found;
}

/* Writes eight addresses, each an offset from `out`, or from `in` where the mask says so. */
INLINE void store_addresses(const uint8_t **to, __m256i offsets, __mmask8 is_in, const uint8_t *in,
                            const uint8_t *out)
{
    const __m512i bases = _mm512_mask_blend_epi64(is_in, _mm512_set1_epi64((intptr_t)out),
                                                  _mm512_set1_epi64((intptr_t)in));
    _mm512_store_si512((void *)to, _mm512_add_epi64(bases, _mm512_cvtepi32_epi64(offsets)));
}

/* Each move overshoots, and the next writes over the excess. */
INLINE void move_all(uint8_t *out, const int32_t *targets, const uint8_t *const *sources,
                     size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < LANES - 1; i++) {
        uint8_t block[LP_SNAPPY_LONGEST_COPY];
        memcpy(block, sources[i], size);
        memcpy(out + targets[i], block, size);
    }
}

/* The lanes that are not taken move harmless bytes past the output's end: that spares a branch. */
INLINE size_t execute(const elements *found, unsigned count, const uint8_t *in, uint8_t *out)
{
    const __mmask16 taken = (__mmask16)((1U << count) - 1);
    _Alignas(64) int32_t targets[LANES];
    _Alignas(64) const uint8_t *sources[LANES];
    _mm512_store_si512(targets, found->target);
    const __m512i offsets = _mm512_maskz_mov_epi32(taken, found->source);
    const __mmask16 is_in = found->is_literal | ~taken;
    store_addresses(sources, _mm512_castsi512_si256(offsets), (__mmask8)is_in, in, out);
    store_addresses(sources + 8, _mm512_extracti64x4_epi64(offsets, 1), is_in >> 8, in, out);
    __asm__("" : "+m"(targets), "+m"(sources)); /* loads are cheaper than extracting each lane */
    if (!_mm512_mask_cmpgt_epi32_mask(taken, found->length, each(8))) {
        move_all(out, targets, sources, 8);
    } else if (!_mm512_mask_cmpgt_epi32_mask(taken, found->length, each(32))) {
        move_all(out, targets, sources, 32);
    } else {
        move_all(out, targets, sources, LP_SNAPPY_LONGEST_COPY);
    }
    return (size_t)targets[count];
}

INLINE size_t lane_of(__m512i lanes, unsigned number)
{
    return (size_t)_mm512_cvtsi512_si32(_mm512_permutexvar_epi32(each((int32_t)number), lanes));
}

LP_AVX512 void lp_snappy_read_common_avx512(lp_snappy_stream *stream)
{
    lp_snappy_stream s = *stream;
    while (s.in_end - s.in > 2 * WINDOW) {
        __builtin_prefetch(s.in + 8 * WINDOW);
        const elements found =
            parse(_mm512_loadu_si512(s.in), (int32_t)LP_MIN(s.out - s.out_start, UINT16_MAX),
                  (int32_t)LP_MIN(s.out_end - s.out, UINT16_MAX));
        /* The last element may reach past the window, so it becomes the first of the next. */
        const __m512i following = _mm512_alignr_epi32(found.start, found.start, 1);
        const unsigned whole = _tzcnt_u32(_mm512_cmple_epi32_mask(following, found.start));
        const unsigned usual = _tzcnt_u32(found.is_unusual);
        if (usual < whole || whole == 0) {
            const unsigned count = LP_MIN(usual, whole);
            s.out += execute(&found, count, s.in, s.out);
            s.in += lane_of(found.start, count);
            break;
        }
        s.out += execute(&found, whole, s.in, s.out);
        s.in += lane_of(found.start, LANES - 1);
    }
    *stream = s;
}

#endif
