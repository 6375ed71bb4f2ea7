/*
 * statistics.h: counts and bounds of a page, chunk or file, computed from the values themselves.
 * What an input's footer claims is never used, so no writer's old defect can reach our files.
 */
#pragma once

#include "parquet/schema.h"
#include "parquet/vector.h"

typedef enum {
    LP_PQ_UNORDERED,
    LP_PQ_ORDER_INT32,
    LP_PQ_ORDER_UINT32,
    LP_PQ_ORDER_INT64,
    LP_PQ_ORDER_UINT64,
    LP_PQ_ORDER_FLOAT,
    LP_PQ_ORDER_DOUBLE,
    LP_PQ_ORDER_BYTES,   /* unsigned; booleans too */
    LP_PQ_ORDER_DECIMAL, /* big-endian two's complement */
} lp_pq_order;

lp_pq_order lp_pq_order_of(const lp_pq_node *leaf);

/* Floats are in total order: -0 comes before +0. */
int lp_pq_order_compare(lp_pq_order order, lp_cursor a, lp_cursor b);

/* Zero is empty. Running out of memory is sticky, in the bounds. */
typedef struct {
    int64_t entries;
    int64_t nulls;
    int64_t nans;
    bool has_bounds; /* an ordered value other than NaN was seen */
    lp_buffer lower;
    lp_buffer upper;
} lp_pq_stats;

void lp_pq_stats_add(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector);
void lp_pq_stats_merge(lp_pq_stats *stats, lp_pq_order order, const lp_pq_stats *part);
lp_status lp_pq_stats_check(const lp_pq_stats *stats, lp_error *err);
void lp_pq_stats_clear(lp_pq_stats *stats);
void lp_pq_stats_release(lp_pq_stats *stats);

/* Bounds in the form that a footer or a page index may state. Zero is empty. */
typedef struct {
    lp_buffer lower;
    lp_buffer upper;
    bool lower_exact;
    bool upper_exact;
} lp_pq_bounds;

/* Shortens the bounds to about `limit` bytes. False if none may be stated. */
bool lp_pq_bounds_state(lp_pq_bounds *bounds, const lp_pq_stats *stats, const lp_pq_node *leaf,
                        size_t limit);
void lp_pq_bounds_release(lp_pq_bounds *bounds);
