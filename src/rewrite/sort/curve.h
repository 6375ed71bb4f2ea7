/*
 * curve.h: positions along space-filling curves. On both, the points whose positions start with the
 * same bits fill a box, which is what lets readers skip a file that holds only them.
 */
#pragma once

#include "model/order.h"

/* Points go in batches of a fixed size, so that compilers turn the loops into vector code. */
enum { LP_CURVE_BATCH = 64 };

/* One coordinate of each point of a batch, as a fraction of 65536. */
typedef uint16_t lp_curve_axis[LP_CURVE_BATCH];

typedef struct {
    lp_order_kind kind;
    size_t axes;
    size_t bits;          /* that count, at the top of each coordinate */
    uint64_t spread[256]; /* a byte with its bits `axes` apart */
} lp_curve;

/* `axes` is from 2 to LP_MAX_CURVE_KEYS. */
void lp_curve_init(lp_curve *curve, lp_order_kind kind, size_t axes);

/* Gives positions in the highest `axes * bits` bits, and overwrites the coordinates. */
void lp_curve_locate(const lp_curve *curve, lp_curve_axis *axes, uint64_t out[LP_CURVE_BATCH]);
