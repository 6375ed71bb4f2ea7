/*
 * roaring.h: a strict reader of Roaring bitmaps in their portable form (RoaringFormatSpec).
 *
 * A misread bitmap deletes the wrong rows, so all that the form states twice is compared: keys and
 * values must ascend, and cardinalities and offsets must be true. Anything else is LP_CORRUPT.
 */
#pragma once

#include "base/bytes.h"

/* Where positions go: position i is bit i % 64 of word i / 64. */
typedef struct {
    uint64_t *bits;
    uint64_t rows;       /* a position at or past it is LP_CORRUPT */
    int64_t cardinality; /* grows by the number of positions read */
} lp_roaring_target;

/* Each takes one bitmap from `in`, and ORs it into the target. `high` is the upper 32 bits. */
lp_status lp_roaring_read32(lp_cursor *in, uint32_t high, lp_roaring_target *target, lp_error *err);
lp_status lp_roaring_read64(lp_cursor *in, lp_roaring_target *target, lp_error *err);
