#include "rewrite/sort/curve.h"

enum { COORDINATE_BITS = 16 };

void lp_curve_init(lp_curve *curve, lp_order_kind kind, size_t axes)
{
    *curve = (lp_curve){.kind = kind, .axes = axes, .bits = LP_MIN(64 / axes, COORDINATE_BITS)};
    for (size_t byte = 0; byte < LP_COUNT(curve->spread); byte++) {
        for (size_t bit = 0; bit < LP_MIN(curve->bits, 8); bit++) {
            curve->spread[byte] |= (uint64_t)(byte >> bit & 1) << (bit * axes);
        }
    }
}

/* Where `deciding` has the bit, inverts the lower bits of `axis`. */
static void reflect(uint16_t *axis, const uint16_t *deciding, uint16_t bit)
{
    lp_curve_axis flips;
    for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
        flips[i] = deciding[i] & bit ? (uint16_t)(bit - 1) : 0;
    }
    for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
        axis[i] ^= flips[i];
    }
}

/* Where `other` lacks the bit, exchanges the lower bits of the two. */
static void exchange(uint16_t *restrict first, uint16_t *restrict other, uint16_t bit)
{
    for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
        const uint16_t lower = other[i] & bit ? 0 : (uint16_t)(bit - 1);
        const uint16_t difference = (first[i] ^ other[i]) & lower;
        first[i] ^= difference;
        other[i] ^= difference;
    }
}

static void flip_by(uint16_t *restrict axis, const uint16_t *restrict flips)
{
    for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
        axis[i] ^= flips[i];
    }
}

/*
 * Changes coordinates so that interleaving them gives the Hilbert position: each level's cell is
 * turned to the standard orientation, and the result is read as a Gray code (J. Skilling,
 * "Programming the Hilbert curve", 2004).
 */
static void untwist(const lp_curve *curve, lp_curve_axis *axes)
{
    const uint16_t top = (uint16_t)(1U << (curve->bits - 1));
    for (uint16_t bit = top; bit > 1; bit >>= 1) {
        reflect(axes[0], axes[0], bit);
        for (size_t axis = 1; axis < curve->axes; axis++) {
            reflect(axes[0], axes[axis], bit);
            exchange(axes[0], axes[axis], bit);
        }
    }
    for (size_t axis = 1; axis < curve->axes; axis++) {
        flip_by(axes[axis], axes[axis - 1]);
    }
    lp_curve_axis carried = {0};
    for (uint16_t bit = top; bit > 1; bit >>= 1) {
        reflect(carried, axes[curve->axes - 1], bit);
    }
    for (size_t axis = 0; axis < curve->axes; axis++) {
        flip_by(axes[axis], carried);
    }
}

void lp_curve_locate(const lp_curve *curve, lp_curve_axis *axes, uint64_t out[LP_CURVE_BATCH])
{
    for (size_t axis = 0; axis < curve->axes; axis++) {
        for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
            axes[axis][i] >>= COORDINATE_BITS - curve->bits;
        }
    }
    if (curve->kind == LP_ORDER_HILBERT) {
        untwist(curve, axes);
    }
    const size_t high_shift = curve->bits > 8 ? 8 * curve->axes : 0;
    const size_t unused = 64 - curve->axes * curve->bits;
    memset(out, 0, LP_CURVE_BATCH * sizeof *out);
    for (size_t axis = 0; axis < curve->axes; axis++) {
        const size_t shift = unused + curve->axes - 1 - axis;
        for (size_t i = 0; i < LP_CURVE_BATCH; i++) {
            const uint16_t value = axes[axis][i];
            out[i] |= (curve->spread[value >> 8] << high_shift | curve->spread[value & 0xff])
                      << shift;
        }
    }
}
