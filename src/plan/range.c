#include "plan/range.h"

static const lp_value *known(const lp_value *bound)
{
    return bound->kind == LP_VALUE_NULL ? NULL : bound;
}

lp_range lp_range_of(const lp_data_file *file, size_t key)
{
    const lp_column_stats *stats = &file->columns[key];
    return (lp_range){.has_values = stats->nulls == LP_UNKNOWN || stats->nulls != file->rows,
                      .has_nulls = stats->nulls != 0,
                      .lower = known(&stats->lower),
                      .upper = known(&stats->upper)};
}

/* The bound that lies further out on the side of `sign`. */
static const lp_value *outer(const lp_value *a, const lp_value *b, int sign)
{
    if (!a || !b) {
        return NULL;
    }
    return (lp_value_compare(a, b) > 0) == (sign > 0) ? a : b;
}

void lp_range_widen(lp_range *range, lp_range other)
{
    range->has_nulls |= other.has_nulls;
    if (other.has_values) {
        range->lower = range->has_values ? outer(range->lower, other.lower, -1) : other.lower;
        range->upper = range->has_values ? outer(range->upper, other.upper, 1) : other.upper;
        range->has_values = true;
    }
}

bool lp_range_is_point(lp_range range)
{
    return range.has_values && range.lower && range.upper &&
           lp_value_compare(range.lower, range.upper) == 0;
}

/* Negative if `a` starts before `b` ends, zero if just there. */
static int start_against_end(lp_range a, lp_range b)
{
    return a.lower && b.upper ? lp_value_compare(a.lower, b.upper) : -1;
}

bool lp_ranges_touch(lp_range a, lp_range b)
{
    return (a.has_nulls && b.has_nulls) ||
           (a.has_values && b.has_values && start_against_end(a, b) <= 0 &&
            start_against_end(b, a) <= 0);
}

bool lp_ranges_overlap(lp_range a, lp_range b)
{
    if (!a.has_values || !b.has_values || lp_range_is_point(a) || lp_range_is_point(b)) {
        a.has_nulls = a.has_nulls && !(a.has_values && b.has_values);
        return lp_ranges_touch(a, b);
    }
    return start_against_end(a, b) < 0 && start_against_end(b, a) < 0;
}

int lp_range_compare(lp_range a, lp_range b)
{
    return a.lower && b.lower ? lp_value_compare(a.lower, b.lower)
                              : (a.lower != NULL) - (b.lower != NULL);
}
