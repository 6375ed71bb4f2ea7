#include "service/cron.h"

#include "base/ascii.h"
#include "base/calendar.h"

enum { MINUTE_MS = 60 * 1000, MINUTES_PER_DAY = 24 * 60, FIELD_COUNT = 5 };

/* The 29th of February falls on every weekday within this many days. */
enum { LONGEST_WAIT_DAYS = 41 * 366 };

typedef struct {
    const char *name;
    int first;
    int last;
    const char *words; /* three letters for each value from the first */
} field;

static const field FIELDS[FIELD_COUNT] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 7, "sunmontuewedthufrisat"},
};

static bool take_number(lp_cursor *text, int *out)
{
    enum { BEYOND_ANY_FIELD = 1000 };
    const size_t length = text->len;
    for (*out = 0; text->len > 0 && lp_is_digit(text->data[0]); lp_cursor_skip(text, 1)) {
        *out = LP_MIN(*out * 10 + (text->data[0] - '0'), BEYOND_ANY_FIELD);
    }
    return text->len < length;
}

static bool take_value(const field *f, lp_cursor *text, int *out)
{
    for (size_t i = 0; f->words[3 * i] && text->len >= 3; i++) {
        char word[4] = "";
        memcpy(word, f->words + 3 * i, 3);
        if (lp_cursor_is_word(lp_cursor_of(text->data, 3), word)) {
            lp_cursor_skip(text, 3);
            *out = f->first + (int)i;
            return true;
        }
    }
    return take_number(text, out) && *out >= f->first && *out <= f->last;
}

static bool take_range(const field *f, lp_cursor *text, uint64_t *bits)
{
    int from = f->first;
    int to = f->last;
    int step = 1;
    if (!lp_cursor_accept(text, '*')) {
        if (!take_value(f, text, &from)) {
            return false;
        }
        if (!lp_cursor_accept(text, '-')) {
            to = text->len > 0 && text->data[0] == '/' ? f->last : from;
        } else if (!take_value(f, text, &to)) {
            return false;
        }
    }
    if (lp_cursor_accept(text, '/') && (!take_number(text, &step) || step == 0)) {
        return false;
    }
    const bool ends_on_sunday = f == &FIELDS[FIELD_COUNT - 1] && to == 0 && from > 0;
    to = ends_on_sunday ? f->last : to;
    for (unsigned value = (unsigned)from; value <= (unsigned)to; value += (unsigned)step) {
        *bits |= UINT64_C(1) << value;
    }
    return from <= to;
}

static lp_status parse_field(const field *f, lp_cursor word, uint64_t *bits, lp_error *err)
{
    lp_cursor rest = word;
    bool is_valid;
    do {
        is_valid = take_range(f, &rest, bits);
    } while (is_valid && lp_cursor_accept(&rest, ','));
    if (!is_valid || rest.len > 0) {
        return lp_fail(err, LP_USAGE,
                       "'%.*s' is no %s: expected *, or numbers from %d to %d in lists, rising "
                       "ranges and steps",
                       (int)word.len, (const char *)word.data, f->name, f->first, f->last);
    }
    return LP_OK;
}

static lp_cursor expand_nickname(lp_cursor text)
{
    static const char *const NICKNAMES[][2] = {
        {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
        {"@annually", "0 0 1 1 *"},
    };
    for (size_t i = 0; i < LP_COUNT(NICKNAMES); i++) {
        if (lp_cursor_is_word(text, NICKNAMES[i][0])) {
            return lp_cursor_of_text(NICKNAMES[i][1]);
        }
    }
    return text;
}

lp_status lp_cron_parse(const char *text, lp_cron *out, lp_error *err)
{
    lp_cursor rest = expand_nickname(lp_cursor_trim(lp_cursor_of_text(text)));
    lp_cursor words[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        words[i] = lp_cursor_take_word(&rest);
    }
    if (words[FIELD_COUNT - 1].len == 0 || rest.len > 0) {
        return lp_fail(err, LP_USAGE,
                       "expected five fields (minute, hour, day, month, weekday), as in "
                       "'30 2 * * *', not '%s'",
                       text);
    }
    *out = (lp_cron){.takes_either_day = words[2].data[0] != '*' && words[4].data[0] != '*'};
    uint64_t *const bits[] = {&out->minutes, &out->hours, &out->days, &out->months, &out->weekdays};
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        LP_TRY(parse_field(&FIELDS[i], words[i], bits[i], err));
    }
    out->weekdays |= out->weekdays >> 7;
    return lp_cron_next(out, 0) == INT64_MAX
               ? lp_fail(err, LP_USAGE, "'%s' names a day that never comes", text)
               : LP_OK;
}

static bool has(uint64_t bits, int64_t value)
{
    return bits >> value & 1;
}

static bool fits_day(const lp_cron *cron, int64_t day)
{
    enum { THURSDAY = 4 }; /* 1970-01-01 */
    const lp_date date = lp_date_from_days(day);
    const bool by_date = has(cron->days, date.day);
    const bool by_weekday = has(cron->weekdays, (day % 7 + 7 + THURSDAY) % 7);
    return has(cron->months, date.month) &&
           (cron->takes_either_day ? by_date || by_weekday : by_date && by_weekday);
}

int64_t lp_cron_next(const lp_cron *cron, int64_t after_ms)
{
    const int64_t start = lp_floor_divide(after_ms, MINUTE_MS) + 1;
    const int64_t first_day = lp_floor_divide(start, MINUTES_PER_DAY);
    for (int64_t day = first_day; day < first_day + LONGEST_WAIT_DAYS; day++) {
        if (!fits_day(cron, day)) {
            continue;
        }
        const int64_t midnight = day * MINUTES_PER_DAY;
        for (int64_t minute = LP_MAX(start - midnight, 0); minute < MINUTES_PER_DAY; minute++) {
            if (has(cron->hours, minute / 60) && has(cron->minutes, minute % 60)) {
                return (midnight + minute) * MINUTE_MS;
            }
        }
    }
    return INT64_MAX;
}
