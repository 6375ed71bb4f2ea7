#include "text/inference.h"

#include <math.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/iso8601.h"

enum { MAX_NUMBER_SIZE = 400, NANOS_PER_MICRO = 1000 };

static const char *const NULL_WORDS[] = {"null", "na", "n/a", "#n/a", "\\n"};

static const lp_type TYPES[] = {
    [LP_SEEN_NOTHING] = {.kind = LP_TYPE_VOID},
    [LP_SEEN_BOOLEAN] = {.kind = LP_TYPE_BOOLEAN},
    [LP_SEEN_INTEGER] = {.kind = LP_TYPE_INT64},
    [LP_SEEN_REAL] = {.kind = LP_TYPE_DOUBLE},
    [LP_SEEN_DATE] = {.kind = LP_TYPE_DATE},
    [LP_SEEN_TIME] = {.kind = LP_TYPE_TIME},
    [LP_SEEN_TIMESTAMP] = {.kind = LP_TYPE_TIMESTAMP},
    [LP_SEEN_INSTANT] = {.kind = LP_TYPE_TIMESTAMP, .utc = true},
    [LP_SEEN_TEXT] = {.kind = LP_TYPE_STRING},
};

/* ---- Widening ---- */

static bool is_moment(lp_seen seen)
{
    return seen == LP_SEEN_DATE || seen == LP_SEEN_TIMESTAMP || seen == LP_SEEN_INSTANT;
}

static lp_seen join(lp_seen a, lp_seen b)
{
    const lp_seen lesser = LP_MIN(a, b);
    const lp_seen greater = LP_MAX(a, b);
    const bool widens = lesser == greater || lesser == LP_SEEN_NOTHING ||
                        (lesser == LP_SEEN_INTEGER && greater == LP_SEEN_REAL) ||
                        (is_moment(lesser) && is_moment(greater));
    return widens ? greater : LP_SEEN_TEXT;
}

static lp_value as_real(lp_value value)
{
    return value.kind == LP_VALUE_INTEGER ? lp_value_real((double)value.integer) : value;
}

/* A null `value` leaves the bounds as they are. */
static void observe(lp_inference *column, lp_seen seen, lp_value value)
{
    if (seen != column->seen) {
        const lp_seen joined = join(column->seen, seen);
        /* Among instants, a time without a zone is in whichever zone its reader is. */
        column->is_doubtful |= joined == LP_SEEN_INSTANT && column->present > 0;
        column->seen = joined;
        if (joined == LP_SEEN_REAL) {
            column->lower = as_real(column->lower);
            column->upper = as_real(column->upper);
            value = as_real(value);
        }
    }
    column->present++;
    if (value.kind == LP_VALUE_NULL || column->seen == LP_SEEN_TEXT) {
        return;
    }
    if (column->lower.kind == LP_VALUE_NULL) {
        column->lower = column->upper = value;
    } else if (lp_value_compare(&value, &column->upper) > 0) {
        column->upper = value;
    } else if (lp_value_compare(&value, &column->lower) < 0) {
        column->lower = value;
    }
}

/* ---- Numbers ---- */

static size_t take_digits(lp_cursor *text)
{
    size_t count = 0;
    while (count < text->len && lp_is_digit(text->data[count])) {
        count++;
    }
    lp_cursor_skip(text, count);
    return count;
}

static bool parse_integer(lp_cursor text, int64_t *out)
{
    const int sign = lp_cursor_take_minus(&text) ? -1 : 1;
    *out = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!lp_is_digit(text.data[i]) || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, sign * (text.data[i] - '0'), out)) {
            return false;
        }
    }
    return text.len > 0;
}

/* Whether it is like "-1.5e3", with this decimal mark; or, given a `group` mark, like "1,234.5". */
static bool is_real(lp_cursor text, char mark, char group)
{
    lp_cursor_take_minus(&text);
    size_t digits = take_digits(&text);
    while (group && digits > 0 && lp_cursor_accept(&text, group)) {
        if (digits > 3 || take_digits(&text) != 3 || text.len == 0) {
            return false;
        }
    }
    if (lp_cursor_accept(&text, mark)) {
        digits += take_digits(&text);
    }
    if (lp_cursor_accept(&text, 'e') || lp_cursor_accept(&text, 'E')) {
        lp_cursor_take_minus(&text);
        return digits > 0 && take_digits(&text) > 0 && text.len == 0;
    }
    return digits > 0 && text.len == 0;
}

static void observe_real(lp_inference *column, lp_cursor text)
{
    char digits[MAX_NUMBER_SIZE];
    column->is_doubtful |= text.len >= sizeof digits;
    if (column->is_doubtful) {
        observe(column, LP_SEEN_REAL, (lp_value){0});
        return;
    }
    memcpy(digits, text.data, text.len);
    digits[text.len] = '\0';
    observe(column, LP_SEEN_REAL, lp_value_real(strtod(digits, NULL)));
}

/* "007" and "+4930123" are codes, which a number would not give back. */
static bool is_code(lp_cursor text)
{
    int64_t unused;
    return text.len > 1 && ((text.data[0] == '0' && lp_is_digit(text.data[1])) ||
                            (text.data[0] == '+' && parse_integer(text, &unused)));
}

static bool infer_numeric_cell(lp_inference *column, lp_cursor cell, lp_decimal_mark mark)
{
    int64_t integer;
    if (is_code(cell)) {
        return false;
    }
    if (parse_integer(cell, &integer)) {
        observe(column, LP_SEEN_INTEGER, lp_value_integer(integer));
        return true;
    }
    if (is_real(cell, '.', 0)) {
        column->is_doubtful |= mark == LP_DECIMAL_LIKELY_COMMA;
    } else if (is_real(cell, '.', ',') || (mark != LP_DECIMAL_POINT && is_real(cell, ',', '.'))) {
        column->is_doubtful = true;
    } else {
        return false;
    }
    observe_real(column, cell);
    return true;
}

/* ---- Words and times ---- */

static bool infer_word(lp_inference *column, lp_cursor cell)
{
    for (size_t i = 0; i < LP_COUNT(NULL_WORDS); i++) {
        if (lp_cursor_is_word(cell, NULL_WORDS[i])) {
            column->has_null_word = true;
            return true;
        }
    }
    if (lp_cursor_is_word(cell, "true") || lp_cursor_is_word(cell, "false")) {
        lp_infer_boolean(column, lp_cursor_is_word(cell, "true"));
        return true;
    }
    const bool negative = lp_cursor_take_minus(&cell);
    if (lp_cursor_is_word(cell, "nan")) {
        column->nans++;
        observe(column, LP_SEEN_REAL, (lp_value){0});
        return true;
    }
    if (lp_cursor_is_word(cell, "inf") || lp_cursor_is_word(cell, "infinity")) {
        observe(column, LP_SEEN_REAL, lp_value_real(negative ? -INFINITY : INFINITY));
        return true;
    }
    return false;
}

/* Readers round or cut what is finer than a microsecond, so both neighbours are in the bounds. */
static void observe_time(lp_inference *column, lp_seen seen, lp_int128 nanos)
{
    const int64_t micros = (int64_t)lp_floor_divide_wide(nanos, NANOS_PER_MICRO);
    observe(column, seen, lp_value_integer(micros));
    if (nanos % NANOS_PER_MICRO != 0 && column->seen != LP_SEEN_TEXT) {
        column->upper.integer = LP_MAX(column->upper.integer, micros + 1);
    }
}

void lp_infer_string(lp_inference *column, lp_cursor text)
{
    enum { YEAR_DIGITS = 4, DATE_SIZE = 10 };
    lp_int128 moment;
    int64_t time;
    if (column->seen == LP_SEEN_TEXT) {
        column->present++;
    } else if (text.len >= DATE_SIZE && text.data[YEAR_DIGITS] == '-' &&
               lp_iso_parse_timestamp(text, &moment)) {
        const lp_seen seen = text.len == DATE_SIZE     ? LP_SEEN_DATE
                             : lp_iso_names_zone(text) ? LP_SEEN_INSTANT
                                                       : LP_SEEN_TIMESTAMP;
        observe_time(column, seen, moment);
    } else if (text.len >= strlen("00:00:00") && lp_iso_parse_time(text, &time)) {
        observe_time(column, LP_SEEN_TIME, time);
    } else {
        observe(column, LP_SEEN_TEXT, (lp_value){0});
    }
}

void lp_infer_cell(lp_inference *column, lp_cursor cell, lp_decimal_mark mark)
{
    if (cell.len > 0 && column->seen != LP_SEEN_TEXT && !infer_numeric_cell(column, cell, mark) &&
        !infer_word(column, cell)) {
        lp_infer_string(column, cell);
    }
}

void lp_infer_number(lp_inference *column, lp_cursor digits)
{
    int64_t integer;
    if (parse_integer(digits, &integer)) {
        observe(column, LP_SEEN_INTEGER, lp_value_integer(integer));
    } else {
        observe_real(column, digits);
    }
}

void lp_infer_boolean(lp_inference *column, bool value)
{
    observe(column, LP_SEEN_BOOLEAN, lp_value_integer(value));
}

/* ---- Results ---- */

lp_type lp_inferred_type(const lp_inference *column)
{
    return TYPES[column->seen];
}

bool lp_inferred_stats(const lp_inference *column, int32_t field_id, int64_t rows,
                       lp_column_stats *out)
{
    /* Readers disagree on which texts are null, and on the spaces around them. */
    if (column->seen == LP_SEEN_TEXT || column->seen == LP_SEEN_NOTHING || column->is_doubtful) {
        return false;
    }
    *out = (lp_column_stats){.field_id = field_id,
                             .bytes = LP_UNKNOWN,
                             .values = rows,
                             .nulls = column->has_null_word ? LP_UNKNOWN : rows - column->present,
                             .nans = column->nans,
                             .lower = column->lower,
                             .upper = column->upper};
    if (column->seen == LP_SEEN_DATE) {
        out->lower.integer /= LP_MICROS_PER_DAY;
        out->upper.integer /= LP_MICROS_PER_DAY;
    }
    return true;
}
