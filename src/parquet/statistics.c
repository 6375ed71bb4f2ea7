#include "parquet/statistics.h"

#include "model/bounds.h"
#include "parquet/kernels.h"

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

static lp_pq_inversion inversion_of(lp_pq_order order)
{
    const int64_t sign = width_of(order) == 8 ? INT64_MIN : INT32_MIN;
    return (lp_pq_inversion){
        .always = order == LP_PQ_ORDER_UINT32 || order == LP_PQ_ORDER_UINT64 ? sign : 0,
        .if_negative = order == LP_PQ_ORDER_FLOAT || order == LP_PQ_ORDER_DOUBLE ? ~sign : 0,
    };
}

static int64_t key_at(lp_pq_order order, const void *at)
{
    const int64_t bits = width_of(order) == 8 ? (int64_t)lp_load_u64(at) : (int32_t)lp_load_u32(at);
    const lp_pq_inversion inversion = inversion_of(order);
    return bits ^ inversion.always ^ ((bits >> 63) & inversion.if_negative);
}

/* The keys of NaNs lie beyond those of the infinities. */
static bool is_nan_key(lp_pq_order order, int64_t key)
{
    const int64_t infinity = order == LP_PQ_ORDER_FLOAT    ? INT64_C(0xff) << 23
                             : order == LP_PQ_ORDER_DOUBLE ? INT64_C(0x7ff) << 52
                                                           : INT64_MAX;
    return key > infinity || key < ~infinity;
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

static const lp_pq_key_range no_keys = {.lowest = INT64_MAX, .highest = INT64_MIN};

static lp_pq_key_range range_of(lp_pq_order order, const lp_pq_vector *vector)
{
    enum { BLOCK = 512 };
    const lp_pq_kernel_set *kernels = lp_pq_kernels();
    const lp_pq_values *values = &vector->values;
    const lp_pq_inversion inversion = inversion_of(order);
    lp_pq_key_range range = no_keys;
    if (!vector->indices) {
        kernels->widen_range(values->data, values->width, vector->present, inversion, &range);
        return range;
    }
    for (size_t at = 0; at < vector->present; at += BLOCK) {
        _Alignas(64) uint8_t block[BLOCK * sizeof(int64_t)];
        const size_t count = LP_MIN(vector->present - at, BLOCK);
        lp_pq_gather_fixed(values, vector->indices + at, count, block);
        kernels->widen_range(block, values->width, count, inversion, &range);
    }
    return range;
}

static lp_pq_key_range range_without_nans(lp_pq_order order, const lp_pq_vector *vector,
                                          int64_t *nans)
{
    lp_pq_key_range range = no_keys;
    for (size_t i = 0; i < vector->present; i++) {
        const int64_t key = key_at(order, lp_pq_vector_value(vector, i).data);
        if (is_nan_key(order, key)) {
            ++*nans;
        } else {
            range.lowest = LP_MIN(range.lowest, key);
            range.highest = LP_MAX(range.highest, key);
        }
    }
    return range;
}

static void add_numbers(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    lp_pq_key_range range = range_of(order, vector);
    if (is_nan_key(order, range.lowest) || is_nan_key(order, range.highest)) {
        range = range_without_nans(order, vector, &stats->nans);
    }
    if (range.lowest <= range.highest) {
        const int64_t bits[] = {key_at(order, &range.lowest), key_at(order, &range.highest)};
        const size_t width = width_of(order);
        widen(stats, order, lp_cursor_of(&bits[0], width), lp_cursor_of(&bits[1], width));
    }
}

/* ---- Byte strings ---- */

/* Eight bytes from `offset` as a number in their order, with zeros past the value's end. */
INLINE uint64_t word_at(lp_cursor value, size_t offset)
{
    const uint64_t bytes = __builtin_bswap64(lp_load_u64(value.data + offset));
    const size_t left = value.len - offset;
    return left >= 8 ? bytes : bytes & ~(UINT64_MAX >> (left * 8));
}

/* Both values are padded. For the short ones that fill pages, this beats a call of memcmp. */
INLINE bool comes_before(lp_cursor a, lp_cursor b)
{
    const size_t shared = LP_MIN(a.len, b.len);
    size_t at = 0;
    while (at + 8 <= shared && lp_load_u64(a.data + at) == lp_load_u64(b.data + at)) {
        at += 8;
    }
    const uint64_t a_word = word_at(a, at);
    const uint64_t b_word = word_at(b, at);
    return a_word != b_word ? a_word < b_word : a.len < b.len;
}

/*
 * The bounds so far. A value between them starts with the bytes that they share, as URLs and keys
 * do, and the next eight nearly always show that it lies between them.
 */
typedef struct {
    lp_cursor lower;
    lp_cursor upper;
    size_t shared;
    uint64_t lower_word;
    uint64_t upper_word;
} fence;

static fence fence_of(lp_cursor lower, lp_cursor upper)
{
    const size_t shared = lp_cursor_shared_prefix(lower, upper);
    return (fence){lower, upper, shared, word_at(lower, shared), word_at(upper, shared)};
}

INLINE bool is_surely_inside(const fence *bounds, lp_cursor value)
{
    if (value.len < bounds->shared) {
        return false;
    }
    uint64_t differences = 0;
    for (size_t at = 0; at < bounds->shared; at += 8) {
        const uint64_t differing =
            lp_load_u64(value.data + at) ^ lp_load_u64(bounds->lower.data + at);
        const size_t left = bounds->shared - at;
        differences |= left >= 8 ? differing : differing << (64 - 8 * left);
    }
    const uint64_t word = word_at(value, bounds->shared);
    return differences == 0 && word > bounds->lower_word && word < bounds->upper_word;
}

INLINE void enclose(fence *bounds, lp_cursor value)
{
    if (is_surely_inside(bounds, value)) {
        return;
    }
    if (comes_before(bounds->upper, value)) {
        *bounds = fence_of(bounds->lower, value);
    } else if (comes_before(value, bounds->lower)) {
        *bounds = fence_of(value, bounds->upper);
    }
}

static void add_byte_strings(lp_pq_stats *stats, const lp_pq_vector *vector)
{
    const lp_pq_vector in = *vector;
    /* With the last value first, sorted ones do not each move a bound. */
    const lp_cursor last = lp_pq_vector_value(&in, in.present - 1);
    fence bounds = fence_of(last, last);
    for (size_t i = 0; i < in.present; i++) {
        enclose(&bounds, lp_pq_vector_value(&in, i));
    }
    widen(stats, LP_PQ_ORDER_BYTES, bounds.lower, bounds.upper);
}

/* Booleans, mostly: the first byte that is searched for is the lowest, or the second. */
static void add_single_bytes(lp_pq_stats *stats, const uint8_t *bytes, size_t count)
{
    const uint8_t highest = lp_pq_kernels()->highest_level(bytes, count);
    uint8_t lowest = 0;
    while (lowest < highest && !memchr(bytes, lowest, count)) {
        lowest++;
    }
    widen(stats, LP_PQ_ORDER_BYTES, lp_cursor_of(&lowest, 1), lp_cursor_of(&highest, 1));
}

/* ---- Decimals ---- */

/* Of one width of at most eight bytes, as most are, decimals compare as signed words. */
static void add_short_decimals(lp_pq_stats *stats, const lp_pq_vector *vector)
{
    const lp_pq_vector in = *vector;
    const size_t width = in.values.width;
    lp_pq_key_range range = no_keys;
    for (size_t i = 0; i < in.present; i++) {
        const uint8_t *at = in.values.data + (in.indices ? in.indices[i] : i) * width;
        const int64_t key = (int64_t)__builtin_bswap64(lp_load_u64(at));
        range.lowest = LP_MIN(range.lowest, key);
        range.highest = LP_MAX(range.highest, key);
    }
    /* The bytes after a value were compared too, but they only decide among equal values. */
    const uint64_t bytes[] = {__builtin_bswap64((uint64_t)range.lowest),
                              __builtin_bswap64((uint64_t)range.highest)};
    widen(stats, LP_PQ_ORDER_DECIMAL, lp_cursor_of(&bytes[0], width),
          lp_cursor_of(&bytes[1], width));
}

static void add_decimals(lp_pq_stats *stats, const lp_pq_vector *vector)
{
    lp_cursor lower = lp_pq_vector_value(vector, 0);
    lp_cursor upper = lower;
    for (size_t i = 1; i < vector->present; i++) {
        const lp_cursor value = lp_pq_vector_value(vector, i);
        if (compare_decimals(value, lower) < 0) {
            lower = value;
        } else if (compare_decimals(value, upper) > 0) {
            upper = value;
        }
    }
    widen(stats, LP_PQ_ORDER_DECIMAL, lower, upper);
}

/* ---- Vectors ---- */

static void add_values(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    const size_t width = vector->values.width;
    if (order == LP_PQ_ORDER_BYTES && width == 1 && !vector->indices) {
        add_single_bytes(stats, vector->values.data, vector->present);
    } else if (order == LP_PQ_ORDER_BYTES) {
        add_byte_strings(stats, vector);
    } else if (order != LP_PQ_ORDER_DECIMAL) {
        add_numbers(stats, order, vector);
    } else if (width > 0 && width <= 8) {
        add_short_decimals(stats, vector);
    } else {
        add_decimals(stats, vector);
    }
}

/* Lists each dictionary entry that the vector uses once, and stops early if it uses them all. */
static size_t list_used_entries(const lp_pq_vector *vector, uint8_t *used, uint32_t *list)
{
    const size_t entries = vector->values.count;
    const uint32_t *indices = vector->indices;
    const size_t stride = LP_MAX(4 * entries, 256);
    for (size_t start = 0; start < vector->present; start += stride) {
        for (size_t i = start, end = LP_MIN(start + stride, vector->present); i < end; i++) {
            used[indices[i]] = 1;
        }
        if (!memchr(used, 0, entries)) {
            break;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < entries; i++) {
        list[count] = (uint32_t)i;
        count += used[i];
    }
    return count;
}

void lp_pq_stats_add(lp_pq_stats *stats, lp_pq_order order, const lp_pq_vector *vector)
{
    stats->entries += (int64_t)vector->entries;
    stats->nulls += (int64_t)(vector->entries - vector->present);
    if (vector->present == 0 || order == LP_PQ_UNORDERED) {
        return;
    }
    /* With a small dictionary, entries are compared and not rows; but NaNs are counted by row. */
    const size_t entries = vector->values.count;
    const bool is_float = order == LP_PQ_ORDER_FLOAT || order == LP_PQ_ORDER_DOUBLE;
    const size_t most = order >= LP_PQ_ORDER_BYTES ? 4 * vector->present : vector->present / 8;
    uint32_t *list = vector->indices && !is_float && entries < most && vector->present > 64
                         ? lp_alloc_zeroed(entries, sizeof *list + 1)
                         : NULL;
    lp_pq_vector compared = *vector;
    if (list) {
        compared.present = list_used_entries(vector, (uint8_t *)(list + entries), list);
        compared.indices = list;
    }
    add_values(stats, order, &compared);
    lp_free(list);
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
    uint8_t *sign = &bound->data[bound->len - 1];
    const uint64_t bits =
        bound->len == 4 ? (uint64_t)lp_load_u32(bound->data) << 32 : lp_load_u64(bound->data);
    if (bits << 1 == 0) {
        *sign = negative ? 0x80 : 0;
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
