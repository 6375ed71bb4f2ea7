#include "base/units.h"

#include <math.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/number.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

typedef struct {
    int64_t factor;
    const char *names[5];
} unit;

typedef struct {
    const char *noun;
    const char *examples;
    unit units[6];
} quantity;

static const quantity sizes = {
    "size",
    "256MB or 1.5GB",
    {
        {1, {"B", "byte", "bytes"}},
        {LP_KB, {"KB", "k", "KiB"}},
        {LP_MB, {"MB", "m", "MiB"}},
        {LP_GB, {"GB", "g", "GiB"}},
        {LP_GB * LP_KB, {"TB", "t", "TiB"}},
        {LP_GB * LP_MB, {"PB", "p", "PiB"}},
    },
};

static const quantity durations = {
    "duration",
    "168h or 7d",
    {
        {1, {"ms", "millisecond", "milliseconds"}},
        {SECOND_MS, {"s", "sec", "secs", "second", "seconds"}},
        {MINUTE_MS, {"m", "min", "mins", "minute", "minutes"}},
        {HOUR_MS, {"h", "hr", "hrs", "hour", "hours"}},
        {DAY_MS, {"d", "day", "days"}},
        {7 * DAY_MS, {"w", "week", "weeks"}},
    },
};

/* Zero if there is no such unit. */
static int64_t factor_of(const quantity *kind, lp_cursor name)
{
    for (size_t i = 0; i < LP_COUNT(kind->units); i++) {
        const unit *candidate = &kind->units[i];
        for (size_t j = 0; j < LP_COUNT(candidate->names) && candidate->names[j]; j++) {
            if (lp_cursor_is_word(name, candidate->names[j])) {
                return candidate->factor;
            }
        }
    }
    return 0;
}

static lp_status parse_quantity(const quantity *kind, const char *text, int64_t *out, lp_error *err)
{
    enum { DECIMALS = 12 };
    lp_cursor rest = lp_cursor_trim(lp_cursor_of_text(text));
    const lp_cursor digits =
        lp_cursor_of(rest.data, strspn((const char *)rest.data, "0123456789."));
    lp_cursor_skip(&rest, digits.len);
    const int64_t factor = factor_of(kind, lp_cursor_trim(rest));

    lp_int128 amount;
    if (lp_number_parse(digits, DECIMALS, &amount) == LP_NUMBER_MALFORMED ||
        (factor == 0 && rest.len > 0)) {
        return lp_fail(err, LP_USAGE, "'%s' is not a %s such as %s", text, kind->noun,
                       kind->examples);
    }
    if (factor == 0) {
        return lp_fail(err, LP_USAGE, "the %s '%s' needs a unit, as in %s", kind->noun, text,
                       kind->examples);
    }
    if (amount > INT64_MAX * lp_power_of_ten(DECIMALS) / factor) {
        return lp_fail(err, LP_USAGE, "the %s '%s' is too large", kind->noun, text);
    }
    *out = (int64_t)(amount * factor / lp_power_of_ten(DECIMALS));
    return LP_OK;
}

lp_status lp_parse_size(const char *text, int64_t *bytes, lp_error *err)
{
    return parse_quantity(&sizes, text, bytes, err);
}

lp_status lp_parse_duration(const char *text, int64_t *milliseconds, lp_error *err)
{
    return parse_quantity(&durations, text, milliseconds, err);
}

lp_status lp_parse_integer(const char *text, int64_t *value, lp_error *err)
{
    lp_int128 number;
    if (strpbrk(text, ".eE") ||
        lp_number_parse(lp_cursor_of_text(text), 0, &number) == LP_NUMBER_MALFORMED) {
        return lp_fail(err, LP_USAGE, "'%s' is not a whole number", text);
    }
    if (number < INT64_MIN || number > INT64_MAX) {
        return lp_fail(err, LP_USAGE, "the number '%s' is too large", text);
    }
    *value = (int64_t)number;
    return LP_OK;
}

/* One decimal, unless it is zero. */
static const char *format_amount(double amount, const char *name, char text[LP_UNIT_TEXT_SIZE])
{
    const int decimals = llround(amount * 10) % 10 != 0;
    snprintf(text, LP_UNIT_TEXT_SIZE, "%.*f %s", decimals, round(amount * 10) / 10, name);
    return text;
}

const char *lp_format_size(int64_t bytes, char text[LP_UNIT_TEXT_SIZE])
{
    double amount = (double)bytes;
    size_t step = 0;
    for (; fabs(amount) >= 1023.95 && step + 1 < LP_COUNT(sizes.units); step++) {
        amount /= 1024;
    }
    return format_amount(amount, sizes.units[step].names[0], text);
}

const char *lp_format_duration(int64_t milliseconds, char text[LP_UNIT_TEXT_SIZE])
{
    static const struct {
        int64_t from;
        int64_t factor;
        const char *name;
    } steps[] = {
        {2 * DAY_MS, DAY_MS, "days"},
        {HOUR_MS, HOUR_MS, "h"},
        {MINUTE_MS, MINUTE_MS, "min"},
        {SECOND_MS, SECOND_MS, "s"},
        {0, 1, "ms"},
    };
    size_t step = 0;
    while (fabs((double)milliseconds) < (double)steps[step].from && step + 1 < LP_COUNT(steps)) {
        step++;
    }
    return format_amount((double)milliseconds / (double)steps[step].factor, steps[step].name, text);
}

const char *lp_format_count(int64_t count, char text[LP_UNIT_TEXT_SIZE])
{
    char digits[LP_UNIT_TEXT_SIZE];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    char *at = text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0) {
            *at++ = ',';
        }
        *at++ = digits[i];
    }
    *at = '\0';
    return text;
}
