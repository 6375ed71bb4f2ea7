#include "plan/depth.h"

#include <math.h>

#include "plan/range.h"

/* Each probe visits every file, so a large table gets fewer. */
enum { MOST_PROBES = 2048, FEWEST_PROBES = 64, MOST_VISITS = 20 * 1000 * 1000 };

/* A place on one key: `share` of the way through a range, or its one value, or null. */
typedef struct {
    lp_range range;
    double share;
} probe;

/* The bytes that follow a common prefix, as a number. */
static long double bytes_position(lp_cursor bytes, size_t prefix)
{
    long double position = 0;
    for (size_t i = prefix; i < prefix + sizeof(uint64_t); i++) {
        position = 256 * position + (i < bytes.len ? bytes.data[i] : 0);
    }
    return position;
}

static long double position_of(const lp_value *value, lp_range range)
{
    size_t prefix = 0;
    switch (value->kind) {
    case LP_VALUE_INTEGER:
        return (long double)((lp_int128)value->integer - range.lower->integer);
    case LP_VALUE_DECIMAL:
        return (long double)value->decimal;
    case LP_VALUE_REAL:
        return value->real;
    default:
        while (prefix < LP_MIN(range.lower->bytes.len, range.upper->bytes.len) &&
               range.lower->bytes.data[prefix] == range.upper->bytes.data[prefix]) {
            prefix++;
        }
        return bytes_position(value->bytes, prefix);
    }
}

/* Negative if the bound lies below the probe. Only a probe at one value can equal a bound. */
static int compare_with_probe(const lp_value *bound, const probe *at)
{
    const lp_range range = at->range;
    if (lp_range_is_point(range)) {
        return lp_value_compare(bound, range.lower);
    }
    if (lp_value_compare(bound, range.lower) <= 0) {
        return -1;
    }
    if (lp_value_compare(bound, range.upper) >= 0) {
        return 1;
    }
    const long double start = position_of(range.lower, range);
    const long double span = position_of(range.upper, range) - start;
    return position_of(bound, range) - start < span * at->share ? -1 : 1;
}

typedef enum { OUTSIDE, AT_AN_END, INSIDE, NOTHING_ELSE } holding;

static holding how_held(lp_range range, const probe *at)
{
    if (!at->range.has_values) {
        return !range.has_nulls ? OUTSIDE : range.has_values ? AT_AN_END : NOTHING_ELSE;
    }
    if (!range.has_values) {
        return OUTSIDE;
    }
    if (!at->range.lower || !at->range.upper) {
        return INSIDE; /* no file has bounds */
    }
    const int lower = range.lower ? compare_with_probe(range.lower, at) : -1;
    const int upper = range.upper ? compare_with_probe(range.upper, at) : 1;
    if (lower > 0 || upper < 0) {
        return OUTSIDE;
    }
    if (lower == 0 && upper == 0) {
        return NOTHING_ELSE;
    }
    return lower == 0 || upper == 0 ? AT_AN_END : INSIDE;
}

static int64_t depth_at(const lp_file_list *files, const lp_partition *partition,
                        const probe *probes, size_t key_count)
{
    int64_t depth = 0;
    bool has_exact_file = false;
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        holding least = file->partition == partition ? NOTHING_ELSE : OUTSIDE;
        for (size_t key = 0; key < key_count && least >= INSIDE; key++) {
            const holding held = how_held(lp_range_of(file, key), &probes[key]);
            least = LP_MIN(least, held);
        }
        depth += least == INSIDE;
        has_exact_file |= least == NOTHING_ELSE;
    }
    return LP_MAX(depth + has_exact_file, 1);
}

/* A query names a whole number, never a place between two. */
static double skipped_at(const lp_file_list *files, size_t key, probe at)
{
    lp_value whole;
    if (at.range.lower && at.range.upper && at.range.lower->kind == LP_VALUE_INTEGER) {
        const long double count = position_of(at.range.upper, at.range) + 1;
        whole =
            lp_value_integer((int64_t)(at.range.lower->integer + (lp_int128)(count * at.share)));
        at.range.lower = at.range.upper = &whole;
    }
    size_t skipped = 0;
    for (size_t i = 0; i < files->count; i++) {
        skipped += how_held(lp_range_of(files->items[i], key), &at) == OUTSIDE;
    }
    return (double)skipped / (double)files->count;
}

/* From the least to the greatest bound that any file states. */
static lp_range stated_extent(const lp_file_list *files, size_t key)
{
    lp_range extent = {0};
    for (size_t i = 0; i < files->count; i++) {
        const lp_range range = lp_range_of(files->items[i], key);
        const lp_value *ends[] = {range.lower, range.upper};
        for (size_t end = 0; end < LP_COUNT(ends); end++) {
            lp_range_widen(&extent, (lp_range){ends[end] != NULL, false, ends[end], ends[end]});
        }
    }
    return extent;
}

/* Multiples of the roots of primes spread evenly, and independently for each key. */
static probe place_probe(const lp_data_file *file, size_t key, lp_range extent, size_t number)
{
    static const double primes[LP_MAX_CURVE_KEYS] = {2,  3,  5,  7,  11, 13, 17, 19,
                                                     23, 29, 31, 37, 41, 43, 47, 53};
    probe at = {lp_range_of(file, key), fmod((double)(number + 1) * sqrt(primes[key]), 1)};
    at.range.lower = at.range.lower ? at.range.lower : extent.lower;
    at.range.upper = at.range.upper ? at.range.upper : extent.upper;
    return at;
}

static double weight_of(const lp_data_file *file)
{
    return (double)LP_MAX(file->size, 1);
}

void lp_depth_measure(const lp_file_list *files, size_t key_count, lp_depth *out)
{
    *out = (lp_depth){0};
    if (files->count == 0) {
        return;
    }
    lp_range extents[LP_MAX_CURVE_KEYS];
    for (size_t key = 0; key < key_count; key++) {
        extents[key] = stated_extent(files, key);
    }
    double total = 0;
    for (size_t i = 0; i < files->count; i++) {
        total += weight_of(files->items[i]);
    }
    const size_t count = LP_MAX(LP_MIN(MOST_VISITS / files->count, MOST_PROBES), FEWEST_PROBES);
    size_t picked = 0;
    double reached = weight_of(files->items[0]);
    for (size_t number = 0; number < count; number++) {
        while (picked + 1 < files->count &&
               reached < total * ((double)number + 0.5) / (double)count) {
            reached += weight_of(files->items[++picked]);
        }
        const lp_data_file *file = files->items[picked];
        probe probes[LP_MAX_CURVE_KEYS];
        for (size_t key = 0; key < key_count; key++) {
            probes[key] = place_probe(file, key, extents[key], number);
            out->skipped[key] += skipped_at(files, key, probes[key]) / (double)count;
        }
        const int64_t depth = depth_at(files, file->partition, probes, key_count);
        out->depth += (double)depth / (double)count;
        out->greatest_depth = LP_MAX(out->greatest_depth, depth);
    }
}
