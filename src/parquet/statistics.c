#include "parquet/statistics.h"

#include "model/bounds.h"

#define INLINE static inline __attribute__((always_inline))

lp_pq_order lp_pq_order_of(const lp_pq_node *leaf)
{
    const lp_pq_logical *logical = &leaf->logical;
    switch (logical->kind) {
    case LP_PQ_INTERVAL:
    case LP_PQ_NULL:
    case LP_PQ_FLOAT16:
    case LP_PQ_GEOMETRY:
    case LP_PQ_GEOGRAPHY:
    case LP_PQ_UNRECOGNISED:
        return LP_PQ_UNORDERED;
    default:
        break;
    }
    switch (leaf->physical) {
    case LP_PQ_INT32:
        return logical->is_unsigned ? LP_PQ_ORDER_UINT32 : LP_PQ_ORDER_INT32;
    case LP_PQ_INT64:
        return logical->is_unsigned ? LP_PQ_ORDER_UINT64 : LP_PQ_ORDER_INT64;
    case LP_PQ_FLOAT:
        return LP_PQ_ORDER_FLOAT;
    case LP_PQ_DOUBLE:
        return LP_PQ_ORDER_DOUBLE;
    case LP_PQ_INT96:
        return LP_PQ_UNORDERED;
    default:
        return logical->kind == LP_PQ_DECIMAL ? LP_PQ_ORDER_DECIMAL : LP_PQ_ORDER_BYTES;
    }
}

/* ---- Numbers, as signed keys in the same order. Making a key twice gives the bits back. ---- */

INLINE size_t width_of(lp_pq_order order)
{
    return order == LP_PQ_ORDER_INT64 || order == LP_PQ_ORDER_UINT64 || order == LP_PQ_ORDER_DOUBLE
               ? 8
               : 4;
}

INLINE int64_t key_at(lp_pq_order order, const void *at)
{
    const int64_t bits = width_of(order) == 8 ? (int64_t)lp_load_u64(at) : (int32_t)lp_load_u32(at);
    switch (order) {
    case LP_PQ_ORDER_UINT32:
        return bits & UINT32_MAX;
    case LP_PQ_ORDER_UINT64:
        return bits ^ INT64_MIN;
    case LP_PQ_ORDER_FLOAT:
        return bits ^ ((bits >> 63) & INT32_MAX);
    case LP_PQ_ORDER_DOUBLE:
        return bits ^ ((bits >> 63) & INT64_MAX);
    default:
        return bits;
    }
}

INLINE bool is_nan_at(lp_pq_order order, const void *at)
{
    if (order == LP_PQ_ORDER_FLOAT) {
        return lp_load_u32(at) << 1 > UINT32_C(0xff) << 24;
    }
    return order == LP_PQ_ORDER_DOUBLE && lp_load_u64(at) << 1 > UINT64_C(0x7ff) << 53;
}

/* The two may differ in length; the shorter is extended by its sign. */
static int compare_decimals(lp_cursor a, lp_cursor b)
{
    const uint8_t a_fill = a.len > 0 && a.data[0] >= 0x80 ? 0xff : 0;
    const uint8_t b_fill = b.len > 0 && b.data[0] >= 0x80 ? 0xff : 0;
    if (a_fill != b_fill) {
        return a_fill ? -1 : 1;
    }
    for (size_t left = LP_MAX(a.len, b.len); left > 0; left--) {
        const int a_byte = left <= a.len ? a.data[a.len - left] : a_fill;
        const int b_byte = left <= b.len ? b.data[b.len - left] : b_fill;
        if (a_byte != b_byte) {
            return a_byte - b_byte;
        }
    }
    return 0;
}

int lp_pq_order_compare(lp_pq_order order, lp_cursor a, lp_cursor b)
{
    if (order == LP_PQ_ORDER_BYTES) {
        return lp_cursor_compare(a, b);
    }
    if (order == LP_PQ_ORDER_DECIMAL) {
        return compare_decimals(a, b);
    }
    const int64_t a_key = key_at(order, a.data);
    const int64_t b_key = key_at(order, b.data);
    return (a_key > b_key) - (a_key < b_key);
}

static void set_bound(lp_buffer *bound, lp_cursor value)
{
    bound->len = 0;
    lp_buffer_append(bound, value.data, value.len);
}

static void widen(lp_pq_stats *stats, lp_pq_order order, lp_cursor lower, lp_cursor upper)
{
    if (stats->lower.failed || stats->upper.failed) {
        return;
    }
    if (!stats->has_bounds ||
        lp_pq_order_compare(order, lower, lp_buffer_bytes(&stats->lower)) < 0) {
        set_bound(&stats->lower, lower);
    }
    if (!stats->has_bounds ||
        lp_pq_order_compare(order, upper, lp_buffer_bytes(&stats->upper)) > 0) {
        set_bound(&stats->upper, upper);
    }
    stats->has_bounds = !stats->lower.failed && !stats->upper.failed;
}

INLINE void add_numbers_of(lp_pq_stats *stats, lp_pq_order order, const uint8_t *data,
                           const uint32_t *indices, size_t count)
{
    const size_t width = width_of(order);
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    size_t nans = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = data + (indices ? indices[i] : i) * width;
        if (__builtin_expect(is_nan_at(order, at), 0)) {
            nans++;
            continue;
        }
        const int64_t key = key_at(order, at);
        lowest = LP_MIN(lowest, key);
        highest = LP_MAX(highest, key);
    }
    stats->nans += (int64_t)nans;
    if (nans < count) {
        lowest = key_at(order, &lowest);
        highest = key_at(order, &highest);
        widen(stats, order, lp_cursor_of(&lowest, width), lp_cursor_of(&highest, width));
    }
}

/* Inlined with a constant order, this gives a loop without a branch for each case. */
INLINE void add_numbers(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    if (vector->indices) {
        add_numbers_of(stats, order, vector->values.data, vector->indices, vector->present);
    } else {
        add_numbers_of(stats, order, vector->values.data, NULL, vector->present);
    }
}

/* ---- Byte strings ---- */

typedef struct {
    bool found;
    lp_cursor lower;
    lp_cursor upper;
    uint64_t lower_prefix;
    uint64_t upper_prefix;
} extremes;

/* The first eight bytes as a number, which settles most comparisons. */
INLINE uint64_t prefix_of(lp_cursor value)
{
    const uint64_t bytes = __builtin_bswap64(lp_load_u64(value.data));
    return value.len >= 8 ? bytes : bytes & ~(UINT64_MAX >> (value.len * 8));
}

INLINE void consider(extremes *seen, lp_pq_order order, lp_cursor value)
{
    const uint64_t prefix = order == LP_PQ_ORDER_BYTES ? prefix_of(value) : 0;
    if (!seen->found) {
        *seen = (extremes){true, value, value, prefix, prefix};
    } else if (prefix <= seen->lower_prefix && lp_pq_order_compare(order, value, seen->lower) < 0) {
        seen->lower = value;
        seen->lower_prefix = prefix;
    } else if (prefix >= seen->upper_prefix && lp_pq_order_compare(order, value, seen->upper) > 0) {
        seen->upper = value;
        seen->upper_prefix = prefix;
    }
}

static void add_byte_strings(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    const lp_pq_values values = vector->values;
    extremes seen = {0};
    /* Marking the entries in use compares each of them once, and not once for each row. */
    bool *used = vector->indices && values.count < 4 * vector->present
                     ? lp_alloc_zeroed(values.count, sizeof *used)
                     : NULL;
    if (used) {
        const uint32_t *indices = vector->indices;
        for (size_t i = 0, count = vector->present; i < count; i++) {
            used[indices[i]] = true;
        }
        for (size_t i = 0; i < values.count; i++) {
            if (used[i]) {
                consider(&seen, order, lp_pq_value_at(&values, i));
            }
        }
        lp_free(used);
    } else {
        for (size_t i = 0; i < vector->present; i++) {
            consider(&seen, order, lp_pq_vector_value(vector, i));
        }
    }
    if (seen.found) {
        widen(stats, order, seen.lower, seen.upper);
    }
}

void lp_pq_stats_add(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    stats->entries += (int64_t)vector->entries;
    stats->nulls += (int64_t)(vector->entries - vector->present);
    switch (order) {
    case LP_PQ_ORDER_INT32:
        add_numbers(stats, LP_PQ_ORDER_INT32, vector);
        break;
    case LP_PQ_ORDER_UINT32:
        add_numbers(stats, LP_PQ_ORDER_UINT32, vector);
        break;
    case LP_PQ_ORDER_INT64:
        add_numbers(stats, LP_PQ_ORDER_INT64, vector);
        break;
    case LP_PQ_ORDER_UINT64:
        add_numbers(stats, LP_PQ_ORDER_UINT64, vector);
        break;
    case LP_PQ_ORDER_FLOAT:
        add_numbers(stats, LP_PQ_ORDER_FLOAT, vector);
        break;
    case LP_PQ_ORDER_DOUBLE:
        add_numbers(stats, LP_PQ_ORDER_DOUBLE, vector);
        break;
    case LP_PQ_ORDER_BYTES:
    case LP_PQ_ORDER_DECIMAL:
        add_byte_strings(stats, order, vector);
        break;
    case LP_PQ_UNORDERED:
        break;
    }
}

void lp_pq_stats_merge(lp_pq_stats *stats, lp_pq_order order, const lp_pq_stats *part)
{
    stats->entries += part->entries;
    stats->nulls += part->nulls;
    stats->nans += part->nans;
    stats->lower.failed |= part->lower.failed || part->upper.failed;
    if (part->has_bounds) {
        widen(stats, order, lp_buffer_bytes(&part->lower), lp_buffer_bytes(&part->upper));
    }
}

lp_status lp_pq_stats_check(const lp_pq_stats *stats, lp_error *err)
{
    LP_TRY(lp_buffer_check(&stats->lower, err));
    return lp_buffer_check(&stats->upper, err);
}

void lp_pq_stats_clear(lp_pq_stats *stats)
{
    *stats = (lp_pq_stats){.lower = stats->lower, .upper = stats->upper};
}

void lp_pq_stats_release(lp_pq_stats *stats)
{
    lp_buffer_release(&stats->lower);
    lp_buffer_release(&stats->upper);
}

/* ---- Stating bounds ---- */

/* parquet.thrift: a zero minimum is written as -0, and a zero maximum as +0. */
static void set_sign_of_zero(lp_buffer *bound, bool negative)
{
    uint64_t bits = 0;
    memcpy(&bits, bound->data, bound->len);
    if (bits << (65 - 8 * bound->len) == 0) {
        bound->data[bound->len - 1] = negative ? 0x80 : 0;
    }
}

bool lp_pq_bounds_state(lp_pq_bounds *bounds, const lp_pq_stats *stats, const lp_pq_node *leaf,
                        size_t limit)
{
    /* Spark and DuckDB order NaN highest, and would skip rows by a maximum that leaves it out. */
    if (!stats->has_bounds || stats->nans > 0) {
        return false;
    }
    const lp_pq_order order = lp_pq_order_of(leaf);
    const lp_cursor lower = lp_buffer_bytes(&stats->lower);
    const lp_cursor upper = lp_buffer_bytes(&stats->upper);
    bounds->lower_exact = lower.len <= limit;
    bounds->upper_exact = upper.len <= limit;
    if (bounds->lower_exact && bounds->upper_exact) {
        set_bound(&bounds->lower, lower);
        set_bound(&bounds->upper, upper);
    } else if (leaf->physical == LP_PQ_BYTE_ARRAY && order == LP_PQ_ORDER_BYTES) {
        const lp_pq_logical_kind kind = leaf->logical.kind;
        const bool text = kind == LP_PQ_STRING || kind == LP_PQ_ENUM || kind == LP_PQ_JSON;
        const lp_cut how = text ? LP_CUT_TEXT_BYTES : LP_CUT_BYTES;
        set_bound(&bounds->lower, lp_bound_cut_lower(lower, how, limit));
        bounds->upper.len = 0;
        if (!lp_bound_cut_upper(upper, how, limit, &bounds->upper)) {
            return false;
        }
    } else {
        return false;
    }
    if (bounds->lower.failed || bounds->upper.failed) {
        return false;
    }
    if (order == LP_PQ_ORDER_FLOAT || order == LP_PQ_ORDER_DOUBLE) {
        set_sign_of_zero(&bounds->lower, true);
        set_sign_of_zero(&bounds->upper, false);
    }
    return true;
}

void lp_pq_bounds_release(lp_pq_bounds *bounds)
{
    lp_buffer_release(&bounds->lower);
    lp_buffer_release(&bounds->upper);
}
