/*
 * kernels_range.h: the body of `widen_range`, which the compiler vectorises for each set.
 */
#pragma once

#include "base/bytes.h"
#include "parquet/kernels.h"

static inline __attribute__((always_inline)) void lp_pq_widen_range_body(const uint8_t *numbers,
                                                                         size_t width, size_t count,
                                                                         lp_pq_inversion inversion,
                                                                         lp_pq_key_range *range)
{
    int64_t lowest = range->lowest;
    int64_t highest = range->highest;
    if (width == 8) {
        for (size_t i = 0; i < count; i++) {
            const int64_t bits = (int64_t)lp_load_u64(numbers + 8 * i);
            const int64_t key = bits ^ inversion.always ^ ((bits >> 63) & inversion.if_negative);
            lowest = LP_MIN(lowest, key);
            highest = LP_MAX(highest, key);
        }
    } else if (count > 0) {
        int32_t low = INT32_MAX;
        int32_t high = INT32_MIN;
        for (size_t i = 0; i < count; i++) {
            const int32_t bits = (int32_t)lp_load_u32(numbers + 4 * i);
            const int32_t key =
                bits ^ (int32_t)inversion.always ^ ((bits >> 31) & (int32_t)inversion.if_negative);
            low = LP_MIN(low, key);
            high = LP_MAX(high, key);
        }
        lowest = LP_MIN(lowest, low);
        highest = LP_MAX(highest, high);
    }
    *range = (lp_pq_key_range){lowest, highest};
}
