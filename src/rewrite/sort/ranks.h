/*
 * ranks.h: a key's place among the rows, from a sample of them. Ranks are spread evenly whatever
 * the values are, so skew and common prefixes cost a curve none of its bits.
 */
#pragma once

#include "parquet/vector.h"
#include "rewrite/sort/curve.h"
#include "rewrite/sort/scan.h"

/* Keys from one bound up to the next share a rank: the middle of their share of the sample. */
typedef struct {
    size_t count;
    lp_cursor *bounds;
    uint16_t *ranks;
    size_t shared;   /* the length of the prefix that all bounds have */
    uint64_t *heads; /* the eight bytes of each after that */

    /* The heads' range in equal zones: a search starts at its zone's bound, and covers `span`. */
    uint16_t *zones;
    int zone_shift;
    uint32_t span;
} lp_ranks;

/* Sorts the sample of encoded keys, and keeps nothing of it. */
lp_status lp_ranks_build(lp_cursor *sample, size_t count, lp_arena *arena, lp_ranks *out,
                         lp_error *err);

/* Builds ranks for each of the scan's keys. The same files always give the same. */
lp_status lp_ranks_sample(const lp_key_scan *scan, lp_arena *arena, lp_ranks *out, lp_error *err);

/* Ranks at most a batch of keys, from `first`. */
void lp_ranks_find(const lp_ranks *ranks, const lp_pq_values *keys, size_t first,
                   lp_curve_axis out);
