/*
 * kernels.h: the inner loops over levels, dictionary indices and numbers.
 *
 * The portable set defines what each does; the tests hold the others equal to it. All may read
 * and write up to LP_PADDING bytes past their arrays. Bits are packed from the lowest up, in groups
 * of eight values, so a group of `width`-bit values takes `width` bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The shortest repeats that are worth a run of their own in the hybrid encoding. */
enum { LP_PQ_LEVEL_RUN = 32, LP_PQ_INDEX_RUN = 32 };

/* Makes a number's bits a signed key in the same order, by inverting some of them. */
typedef struct {
    int64_t always;
    int64_t if_negative;
} lp_pq_inversion;

typedef struct {
    int64_t lowest;
    int64_t highest;
} lp_pq_key_range;

typedef struct {
    /* Widths are 1 to 8 for levels, and 1 to 32 for indices. */
    void (*unpack_levels)(const uint8_t *in, int width, size_t groups, uint8_t *out);
    void (*pack_levels)(const uint8_t *in, int width, size_t groups, uint8_t *out);
    void (*unpack_indices)(const uint8_t *in, int width, size_t groups, uint32_t *out);
    void (*pack_indices)(const uint32_t *in, int width, size_t groups, uint8_t *out);

    /* The first multiple of eight at which a worthwhile run starts, else `count`. */
    size_t (*find_level_run)(const uint8_t *levels, size_t count);
    size_t (*find_index_run)(const uint32_t *indices, size_t count);

    /* How many items equal the first, from the start. `count` is at least one. */
    size_t (*level_run_length)(const uint8_t *levels, size_t count);
    size_t (*index_run_length)(const uint32_t *indices, size_t count);

    size_t (*count_level)(const uint8_t *levels, size_t count, uint8_t level);
    uint8_t (*highest_level)(const uint8_t *levels, size_t count);
    uint32_t (*highest_index)(const uint32_t *indices, size_t count);

    /* Whether the indices are first, first + 1, and so on. */
    bool (*is_sequence)(const uint32_t *indices, size_t count, uint32_t first);

    /* out[i] = table[indices[i]], where the table has `size` items. */
    void (*remap)(const uint32_t *indices, size_t count, const uint32_t *table, size_t size,
                  uint32_t *out);

    /* Widens `range` to the keys of numbers that are 4 or 8 bytes wide. */
    void (*widen_range)(const uint8_t *numbers, size_t width, size_t count,
                        lp_pq_inversion inversion, lp_pq_key_range *range);
} lp_pq_kernel_set;

extern const lp_pq_kernel_set lp_pq_portable_kernels;

/* Each replaces the kernels that it has. On x86-64 only. */
void lp_pq_use_avx2(lp_pq_kernel_set *set);
void lp_pq_use_avx512(lp_pq_kernel_set *set);

/* The fastest for this processor (base/cpu.h). */
const lp_pq_kernel_set *lp_pq_kernels(void);

/* The bits needed for values up to `highest`. */
static inline int lp_pq_bit_width(uint64_t highest)
{
    return highest ? 64 - __builtin_clzll(highest) : 0;
}
