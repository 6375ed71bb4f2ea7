/*
 * predicate_prune.c: what a partition and a file's statistics prove about a filter.
 *
 * Each of them gives an extent, which encloses every value of a column. A condition is tested
 * against each extent in turn, until one decides it.
 */
#include "model/predicate_tree.h"

#include <math.h>

#include "base/calendar.h"
#include "base/utf8.h"

typedef struct {
    bool has_nulls; /* each of the three means "may have" */
    bool has_nans;
    bool has_values;

    /* Of the values. Null where there is no bound. */
    lp_value lower;
    lp_value upper;
    bool upper_is_prefix; /* values that start with it are enclosed too */

    lp_transform bucketing; /* a width of zero if there is none */
    int64_t bucket;
} extent;

static bool is_known(const lp_value *bound)
{
    return bound->kind != LP_VALUE_NULL;
}

static bool starts_with(lp_cursor text, lp_cursor prefix)
{
    return text.len >= prefix.len && lp_cursor_equal(lp_cursor_of(text.data, prefix.len), prefix);
}

/* As lp_value_compare, but the two zeros are equal, as they are in SQL. */
static int compare(const lp_value *a, const lp_value *b)
{
    const bool both_real = a->kind == LP_VALUE_REAL && b->kind == LP_VALUE_REAL;
    return both_real && a->real == b->real ? 0 : lp_value_compare(a, b);
}

static int compare_lower(const extent *range, const lp_value *value)
{
    return is_known(&range->lower) ? compare(&range->lower, value) : -1;
}

static int compare_upper(const extent *range, const lp_value *value)
{
    if (!is_known(&range->upper) ||
        (range->upper_is_prefix && starts_with(value->bytes, range->upper.bytes))) {
        return 1;
    }
    return compare(&range->upper, value);
}

static bool is_one_value(const extent *range)
{
    return is_known(&range->lower) && compare_upper(range, &range->lower) == 0;
}

static lp_rows_matched all_or_none(bool holds)
{
    return holds ? LP_ROWS_ALL : LP_ROWS_NONE;
}

/* Whether a comparison holds for a value that is in this `order` to the limit's value. */
static bool admits(const lp_filter *node, int order)
{
    order = order != 0 ? order : -node->limit.side;
    return order == 0 ? node->inclusive : (order < 0) == (node->kind == LP_CONDITION_BELOW);
}

static lp_rows_matched match_limit(const lp_filter *node, const extent *range)
{
    const bool at_lower = admits(node, compare_lower(range, &node->limit.value));
    const bool at_upper = admits(node, compare_upper(range, &node->limit.value));
    return at_lower == at_upper ? all_or_none(at_lower) : LP_ROWS_SOME;
}

static lp_rows_matched match_in(const lp_filter *node, const extent *range)
{
    const lp_value *values = node->values.items;
    size_t first = 0;
    for (size_t end = node->values.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (compare_lower(range, &values[middle]) > 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (size_t i = first; i < node->values.count && compare_upper(range, &values[i]) >= 0; i++) {
        if (range->bucketing.width == 0 ||
            lp_transform_apply(range->bucketing, &node->column->type, &values[i]).integer ==
                range->bucket) {
            return is_one_value(range) ? LP_ROWS_ALL : LP_ROWS_SOME;
        }
    }
    return LP_ROWS_NONE;
}

static lp_rows_matched match_like(const lp_like *pattern, const extent *range)
{
    if (is_one_value(range)) {
        return all_or_none(lp_like_matches(pattern, range->lower.bytes));
    }
    const lp_value prefix = lp_value_bytes(pattern->prefix);
    const bool lower_fits =
        is_known(&range->lower) && starts_with(range->lower.bytes, prefix.bytes);
    const bool upper_fits =
        is_known(&range->upper) && starts_with(range->upper.bytes, prefix.bytes);
    if (compare_upper(range, &prefix) < 0 || (!lower_fits && compare_lower(range, &prefix) > 0)) {
        return LP_ROWS_NONE;
    }
    return pattern->takes_any_suffix && lower_fits && upper_fits ? LP_ROWS_ALL : LP_ROWS_SOME;
}

/* Among the values that are neither null nor NaN. */
static lp_rows_matched match_values(const lp_filter *node, const extent *range)
{
    lp_rows_matched match = LP_ROWS_NONE;
    if (node->kind == LP_CONDITION_IN) {
        match = match_in(node, range);
    } else if (node->kind == LP_CONDITION_LIKE) {
        match = match_like(&node->pattern, range);
    } else if (node->kind != LP_CONDITION_IS_NULL) {
        match = match_limit(node, range);
    }
    return node->negated && match != LP_ROWS_SOME ? all_or_none(match == LP_ROWS_NONE) : match;
}

static lp_rows_matched match_extent(const lp_filter *node, const extent *range)
{
    bool seen[LP_ROWS_ALL + 1] = {false};
    seen[all_or_none(node->kind == LP_CONDITION_IS_NULL && !node->negated)] |= range->has_nulls;
    seen[node->nan_match] |= range->has_nans;
    seen[match_values(node, range)] |= range->has_values;
    if (seen[LP_ROWS_SOME] || seen[LP_ROWS_NONE] == seen[LP_ROWS_ALL]) {
        return LP_ROWS_SOME;
    }
    return all_or_none(seen[LP_ROWS_ALL]);
}

/* Where a year, month, day or hour starts, in the units of the column. */
static lp_int128 start_of_period(lp_transform_kind kind, int64_t period, const lp_type *column)
{
    const int64_t units_per_day = LP_NANOS_PER_DAY / lp_type_unit_nanos(column);
    if (kind == LP_TRANSFORM_HOUR) {
        return (lp_int128)period * (units_per_day / 24);
    }
    if (kind != LP_TRANSFORM_DAY) {
        const int64_t months = kind == LP_TRANSFORM_YEAR ? period * 12 : period;
        period = lp_date_to_days(lp_date_add_months(lp_date_from_days(0), months));
    }
    return (lp_int128)period * units_per_day;
}

/* Null for what the column cannot hold, which then bounds nothing. */
static lp_value bound_of(const lp_type *column, lp_int128 number)
{
    lp_int128 least;
    lp_int128 greatest;
    lp_type_range(column, &least, &greatest);
    if (number < least || number > greatest) {
        return (lp_value){0};
    }
    return column->kind == LP_TYPE_DECIMAL ? lp_value_decimal(number)
                                           : lp_value_integer((int64_t)number);
}

static void enclose_truncated(int32_t width, const lp_type *column, const lp_value *value,
                              extent *out)
{
    if (value->kind == LP_VALUE_BYTES) {
        const size_t length =
            column->kind == LP_TYPE_STRING ? lp_utf8_count(value->bytes) : value->bytes.len;
        out->lower = out->upper = *value;
        out->upper_is_prefix = length >= (size_t)width;
        return;
    }
    const lp_int128 first = value->kind == LP_VALUE_DECIMAL ? value->decimal : value->integer;
    /* What is no multiple of the width has wrapped around from the type's least values. */
    if (first % width == 0 && first < lp_power_of_ten(LP_MAX_DIGITS)) {
        out->lower = bound_of(column, first);
        out->upper = bound_of(column, first + width - 1);
    }
}

/* Whether values of the two types compare as they are, as after a promotion of int to long. */
static bool share_units(const lp_type *a, const lp_type *b)
{
    return lp_type_value_kind(a) == lp_type_value_kind(b) &&
           lp_type_unit_nanos(a) == lp_type_unit_nanos(b) &&
           (a->kind != LP_TYPE_DECIMAL || a->scale == b->scale);
}

static bool is_informative(const lp_partition_field *field, const lp_type *column,
                           const lp_value *value)
{
    const lp_transform_kind kind = field->transform.kind;
    if (kind == LP_TRANSFORM_VOID || !lp_transform_fits(field->transform, column)) {
        return false;
    }
    const lp_type result = lp_transform_result_type(field->transform, column);
    if (is_known(value) && value->kind != lp_type_value_kind(&result)) {
        return false;
    }
    if (kind == LP_TRANSFORM_IDENTITY || kind == LP_TRANSFORM_TRUNCATE) {
        return share_units(&field->type, column);
    }
    return kind != LP_TRANSFORM_BUCKET || share_units(&field->source_type, column);
}

static extent extent_of_partition(lp_transform transform, const lp_type *column,
                                  const lp_value *value)
{
    if (!is_known(value)) {
        return (extent){.has_nulls = true};
    }
    if (value->kind == LP_VALUE_REAL && isnan(value->real)) {
        return (extent){.has_nans = true};
    }
    extent range = {.has_values = true};
    if (transform.kind == LP_TRANSFORM_IDENTITY) {
        range.lower = range.upper = *value;
    } else if (transform.kind == LP_TRANSFORM_BUCKET) {
        range.bucketing = transform;
        range.bucket = value->integer;
    } else if (transform.kind == LP_TRANSFORM_TRUNCATE) {
        enclose_truncated(transform.width, column, value, &range);
    } else {
        const int64_t period = (int32_t)value->integer;
        range.lower = bound_of(column, start_of_period(transform.kind, period, column));
        range.upper = bound_of(column, start_of_period(transform.kind, period + 1, column) - 1);
    }
    return range;
}

static bool are_bounds_sound(const lp_type *column, const lp_value *lower, const lp_value *upper)
{
    const lp_value *const bounds[] = {lower, upper};
    for (size_t i = 0; i < LP_COUNT(bounds); i++) {
        if ((is_known(bounds[i]) && bounds[i]->kind != lp_type_value_kind(column)) ||
            (bounds[i]->kind == LP_VALUE_REAL && isnan(bounds[i]->real))) {
            return false;
        }
    }
    /* Java orders UUIDs as signed numbers, and other writers as bytes. */
    if (column->kind == LP_TYPE_UUID) {
        return lp_value_compare(lower, upper) == 0;
    }
    return !is_known(upper) || compare(lower, upper) <= 0;
}

static extent extent_of_statistics(const lp_column_stats *stats, const lp_type *column,
                                   int64_t rows)
{
    const bool is_real = lp_type_value_kind(column) == LP_VALUE_REAL;
    const int64_t total = stats->values >= 0 ? stats->values : rows;
    const int64_t nulls = LP_MAX(stats->nulls, 0);
    const int64_t nans = is_real ? LP_MAX(stats->nans, 0) : 0;
    extent range = {
        /* Some writers count no value, null or not, under a struct that is null. */
        .has_nulls = stats->nulls != 0 || total < rows,
        .has_nans = is_real && stats->nans != 0 && (total <= 0 || total != nulls),
        .has_values = total <= 0 || total - nulls != nans,
    };
    if (are_bounds_sound(column, &stats->lower, &stats->upper)) {
        range.lower = stats->lower;
        range.upper = stats->upper;
    }
    return range;
}

static lp_rows_matched match_condition(const lp_filter *node, const lp_data_file *file)
{
    const lp_type *column = &node->column->type;
    const lp_partition *partition = file->partition;
    const size_t field_count = partition ? partition->spec->field_count : 0;
    lp_rows_matched match = node->never_true ? LP_ROWS_NONE : LP_ROWS_SOME;
    for (size_t i = 0; i < field_count && match == LP_ROWS_SOME; i++) {
        const lp_partition_field *field = &partition->spec->fields[i];
        const lp_value *value = &partition->values[i];
        if (field->source_id == node->column->id && is_informative(field, column, value)) {
            const extent range = extent_of_partition(field->transform, column, value);
            match = match_extent(node, &range);
        }
    }
    for (size_t i = 0; i < file->column_count && match == LP_ROWS_SOME; i++) {
        if (file->columns[i].field_id == node->column->id) {
            const extent range = extent_of_statistics(&file->columns[i], column, file->rows);
            match = match_extent(node, &range);
        }
    }
    return match;
}

lp_rows_matched lp_filter_test_file(const lp_filter *filter, const lp_data_file *file)
{
    if (!filter) {
        return LP_ROWS_ALL;
    }
    if (!lp_condition_has_operands(filter->kind)) {
        return match_condition(filter, file);
    }
    const bool needs_all = filter->kind == LP_CONDITION_ALL_OF;
    lp_rows_matched match = all_or_none(needs_all);
    for (size_t i = 0; i < filter->operands.count && match != all_or_none(!needs_all); i++) {
        const lp_rows_matched operand = lp_filter_test_file(filter->operands.items[i], file);
        match = needs_all ? LP_MIN(match, operand) : LP_MAX(match, operand);
    }
    return match;
}

lp_rows_matched lp_filter_test_partition(const lp_filter *filter, const lp_partition *partition)
{
    return lp_filter_test_file(filter, &(lp_data_file){.rows = LP_UNKNOWN, .partition = partition});
}
