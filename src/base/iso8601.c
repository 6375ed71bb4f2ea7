#include "base/iso8601.h"

#include "base/ascii.h"
#include "base/calendar.h"

static bool take_number(lp_cursor *text, size_t fewest_digits, size_t most_digits, int *out)
{
    size_t count = 0;
    *out = 0;
    while (count < most_digits && count < text->len && lp_is_digit(text->data[count])) {
        *out = *out * 10 + (text->data[count++] - '0');
    }
    lp_cursor_skip(text, count);
    return count >= fewest_digits;
}

static bool take_date(lp_cursor *text, int64_t *days)
{
    const bool negative = !lp_cursor_accept(text, '+') && lp_cursor_accept(text, '-');
    int year;
    lp_date date;
    if (!take_number(text, 4, 7, &year) || !lp_cursor_accept(text, '-') ||
        !take_number(text, 1, 2, &date.month) || !lp_cursor_accept(text, '-') ||
        !take_number(text, 1, 2, &date.day)) {
        return false;
    }
    date.year = negative ? -year : year;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > lp_days_in_month(date.year, date.month)) {
        return false;
    }
    *days = lp_date_to_days(date);
    return true;
}

static bool take_fraction(lp_cursor *text, int *nanos)
{
    const size_t before = text->len;
    if (!take_number(text, 1, 9, nanos)) {
        return false;
    }
    *nanos *= (int)lp_power_of_ten(9 - (int)(before - text->len));
    while (lp_cursor_accept(text, '0')) {
    }
    return true;
}

static bool take_time(lp_cursor *text, int64_t *nanos)
{
    int hour;
    int minute;
    int second = 0;
    int fraction = 0;
    if (!take_number(text, 1, 2, &hour) || !lp_cursor_accept(text, ':') ||
        !take_number(text, 2, 2, &minute)) {
        return false;
    }
    if (lp_cursor_accept(text, ':') &&
        (!take_number(text, 2, 2, &second) ||
         (lp_cursor_accept(text, '.') && !take_fraction(text, &fraction)))) {
        return false;
    }
    *nanos = (hour * 3600 + minute * 60 + second) * LP_NANOS_PER_SECOND + fraction;
    return hour < 24 && minute < 60 && second < 60;
}

/* Nothing, Z, UTC, or a sign and hours, with or without minutes, seconds and their colons. */
static bool parse_zone(lp_cursor text, int *seconds_east)
{
    *seconds_east = 0;
    lp_cursor_accept(&text, ' ');
    if (text.len == 0 || lp_cursor_is_word(text, "Z") || lp_cursor_is_word(text, "UTC")) {
        return true;
    }
    const bool west = lp_cursor_accept(&text, '-');
    int hours;
    if ((!west && !lp_cursor_accept(&text, '+')) || !take_number(&text, 2, 2, &hours)) {
        return false;
    }
    int seconds = hours * 3600;
    for (int unit = 60; unit > 0 && text.len > 0; unit /= 60) {
        int part;
        lp_cursor_accept(&text, ':');
        if (!take_number(&text, 2, 2, &part) || part > 59) {
            return false;
        }
        seconds += part * unit;
    }
    *seconds_east = west ? -seconds : seconds;
    return text.len == 0 && hours <= 18;
}

bool lp_iso_parse_date(lp_cursor text, int64_t *days)
{
    return take_date(&text, days) && text.len == 0;
}

bool lp_iso_parse_time(lp_cursor text, int64_t *nanos)
{
    return take_time(&text, nanos) && text.len == 0;
}

bool lp_iso_parse_timestamp(lp_cursor text, lp_int128 *nanos)
{
    int64_t days;
    int64_t time = 0;
    int seconds_east = 0;
    if (!take_date(&text, &days)) {
        return false;
    }
    if (text.len > 0) {
        const bool separated = lp_cursor_accept(&text, 'T') || lp_cursor_accept(&text, 't') ||
                               lp_cursor_accept(&text, ' ');
        if (!separated || !take_time(&text, &time) || !parse_zone(text, &seconds_east)) {
            return false;
        }
    }
    *nanos = (lp_int128)days * LP_NANOS_PER_DAY + (time - seconds_east * LP_NANOS_PER_SECOND);
    return true;
}

bool lp_iso_names_zone(lp_cursor text)
{
    int64_t unused;
    text = lp_cursor_trim(text);
    if (!take_date(&text, &unused) || text.len == 0) {
        return false;
    }
    lp_cursor_skip(&text, 1);
    return take_time(&text, &unused) && text.len > 0;
}

void lp_iso_format_year(int64_t year, lp_buffer *out)
{
    if (year >= 0 && year <= 9999) {
        lp_buffer_format(out, "%04" PRId64, year);
    } else {
        lp_buffer_format(out, "%+05" PRId64, year);
    }
}

void lp_iso_format_date(int64_t days, lp_buffer *out)
{
    const lp_date date = lp_date_from_days(days);
    lp_iso_format_year(date.year, out);
    lp_buffer_format(out, "-%02d-%02d", date.month, date.day);
}

void lp_iso_format_time(int64_t nanos, lp_buffer *out)
{
    const int64_t seconds = nanos / LP_NANOS_PER_SECOND;
    lp_buffer_format(out, "%02d:%02d:%02d", (int)(seconds / 3600), (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
    int fraction = (int)(nanos % LP_NANOS_PER_SECOND);
    if (fraction != 0) {
        int digits = 9;
        for (; fraction % 10 == 0; fraction /= 10) {
            digits--;
        }
        lp_buffer_format(out, ".%0*d", digits, fraction);
    }
}

void lp_iso_format_timestamp(lp_int128 nanos, lp_buffer *out)
{
    const lp_int128 days = lp_floor_divide_wide(nanos, LP_NANOS_PER_DAY);
    lp_iso_format_date((int64_t)days, out);
    lp_buffer_byte(out, 'T');
    lp_iso_format_time((int64_t)(nanos - days * LP_NANOS_PER_DAY), out);
}
