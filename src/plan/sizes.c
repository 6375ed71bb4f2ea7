#include "plan/sizes.h"

#include <math.h>

#include "base/units.h"

#define DEFAULT_TARGET (256 * LP_MB)

/* No file comes near this, and it keeps the arithmetic on sizes from overflowing. */
#define LARGEST_SIZE (INT64_MAX / 1024)

enum { MIN_PERCENT = 24, MAX_PERCENT = 180 };

static lp_status check_order(const char *lower_name, int64_t lower, const char *upper_name,
                             int64_t upper, lp_error *err)
{
    if (lower == LP_UNKNOWN || upper == LP_UNKNOWN || lower <= upper) {
        return LP_OK;
    }
    char lower_text[LP_UNIT_TEXT_SIZE];
    char upper_text[LP_UNIT_TEXT_SIZE];
    return lp_fail(err, LP_USAGE, "the %s size (%s) is above the %s size (%s)", lower_name,
                   lp_format_size(lower, lower_text), upper_name,
                   lp_format_size(upper, upper_text));
}

/* An even spread gives files within a factor of 1.5 of the target, so that much room is left. */
static int64_t target_within(const lp_file_sizes *given, int64_t target)
{
    const bool has_min = given->min != LP_UNKNOWN;
    const bool has_max = given->max != LP_UNKNOWN;
    if ((!has_min || given->min < target) && (!has_max || target < given->max)) {
        return target;
    }
    if (has_min && has_max) {
        return (given->min + given->max) / 2;
    }
    return has_min ? given->min * 3 / 2 : given->max * 2 / 3;
}

lp_status lp_sizes_check(lp_file_sizes given, lp_error *err)
{
    LP_TRY(check_order("minimum", given.min, "maximum", given.max, err));
    LP_TRY(check_order("minimum", given.min, "target", given.target, err));
    return check_order("target", given.target, "maximum", given.max, err);
}

lp_file_sizes lp_sizes_complete(lp_file_sizes given, int64_t table_target)
{
    lp_file_sizes sizes = {
        .target = LP_MIN(given.target, LARGEST_SIZE),
        .min = LP_MIN(given.min, LARGEST_SIZE),
        .max = LP_MIN(given.max, LARGEST_SIZE),
    };
    if (sizes.target == LP_UNKNOWN) {
        const int64_t usual = table_target > 0 ? table_target : DEFAULT_TARGET;
        sizes.target = target_within(&sizes, LP_MIN(usual, LARGEST_SIZE));
    }
    if (sizes.min == LP_UNKNOWN) {
        sizes.min = sizes.target * MIN_PERCENT / 100;
    }
    if (sizes.max == LP_UNKNOWN) {
        sizes.max = sizes.target * MAX_PERCENT / 100;
    }
    return sizes;
}

int64_t lp_sizes_file_count(const lp_file_sizes *sizes, double bytes)
{
    const double nearest = round(bytes / (double)sizes->target);
    const double fewest = ceil(bytes / (double)sizes->max);
    return (int64_t)fmin(fmax(1, fmax(nearest, fewest)), INT32_MAX);
}
