#include "model/sql_literal.h"

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/iso8601.h"

/* Far beyond any timestamp, and far below what overflows. */
#define FARTHEST_NANOS ((lp_int128)LP_NANOS_PER_DAY * INT32_MAX * 2)

static const struct {
    const char *keyword;
    lp_literal_kind kind;
    const char *form;
} prefixes[] = {
    {"DATE", LP_LITERAL_DATE, "a date as 'YYYY-MM-DD'"},
    {"TIME", LP_LITERAL_TIME, "a time as 'HH:MM:SS'"},
    {"TIMESTAMP", LP_LITERAL_TIMESTAMP, "a timestamp as 'YYYY-MM-DD HH:MM:SS'"},
    {"TIMESTAMPTZ", LP_LITERAL_TIMESTAMP, "a timestamp as 'YYYY-MM-DD HH:MM:SS'"},
    {"TIMESTAMP_LTZ", LP_LITERAL_TIMESTAMP, "a timestamp as 'YYYY-MM-DD HH:MM:SS'"},
    {"TIMESTAMP_NTZ", LP_LITERAL_TIMESTAMP, "a timestamp as 'YYYY-MM-DD HH:MM:SS'"},
    {"X", LP_LITERAL_BINARY, "pairs of hexadecimal digits"},
};

typedef struct {
    const char *singular;
    const char *plural;
    int months;
    int64_t nanos;
} interval_unit;

static const interval_unit interval_units[] = {
    {"year", "years", 12, 0},
    {"month", "months", 1, 0},
    {"week", "weeks", 0, 7 * LP_NANOS_PER_DAY},
    {"day", "days", 0, LP_NANOS_PER_DAY},
    {"hour", "hours", 0, 3600 * LP_NANOS_PER_SECOND},
    {"minute", "minutes", 0, 60 * LP_NANOS_PER_SECOND},
    {"second", "seconds", 0, LP_NANOS_PER_SECOND},
    {"millisecond", "milliseconds", 0, 1000000},
    {"microsecond", "microseconds", 0, 1000},
};

/* The index in `prefixes`, or -1. Without a string after it, `date` is a column's name. */
static int next_prefix(const lp_lexer *lexer)
{
    const lp_token_kind following = lp_lexer_peek(lexer, 1)->kind;
    if (following != LP_TOKEN_STRING && following != LP_TOKEN_DOUBLE_QUOTED) {
        return -1;
    }
    for (size_t i = 0; i < LP_COUNT(prefixes); i++) {
        if (lp_token_is(lp_lexer_peek(lexer, 0), prefixes[i].keyword)) {
            return (int)i;
        }
    }
    return -1;
}

static bool next_is_clock(const lp_lexer *lexer)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    return lp_token_is(token, "current_date") || lp_token_is(token, "current_timestamp") ||
           (lp_token_is(token, "now") && lp_token_is(lp_lexer_peek(lexer, 1), "("));
}

static bool next_is_number(const lp_lexer *lexer)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    const bool is_signed = lp_token_is(token, "-") || lp_token_is(token, "+");
    return lp_lexer_peek(lexer, is_signed)->kind == LP_TOKEN_NUMBER;
}

static bool next_is_function(const lp_lexer *lexer)
{
    static const char *const names[] = {"cast",         "date",     "to_date",  "timestamp",
                                        "to_timestamp", "date_add", "date_sub", "date_trunc"};
    for (size_t i = 0; lp_token_is(lp_lexer_peek(lexer, 1), "(") && i < LP_COUNT(names); i++) {
        if (lp_token_is(lp_lexer_peek(lexer, 0), names[i])) {
            return true;
        }
    }
    return false;
}

/* A function is a constant if its operand is: date(ts) is none. */
static bool next_is_constant_call(const lp_lexer *lexer)
{
    lp_lexer inner = *lexer;
    while (next_is_function(&inner)) {
        inner.next += 2;
        if (lp_lexer_peek(&inner, 0)->kind == LP_TOKEN_STRING &&
            lp_is_letter(lp_lexer_peek(&inner, 0)->text[0])) { /* a unit, and then an amount */
            inner.next += 2;
            while (next_is_number(&inner) || lp_token_is(lp_lexer_peek(&inner, 0), ",")) {
                inner.next++;
            }
        }
    }
    return inner.next > lexer->next && lp_literal_is_next(&inner);
}

bool lp_literal_is_next(const lp_lexer *lexer)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    return next_is_constant_call(lexer) || token->kind == LP_TOKEN_STRING ||
           next_is_number(lexer) || lp_token_is(token, "NULL") || lp_token_is(token, "TRUE") ||
           lp_token_is(token, "FALSE") || next_prefix(lexer) >= 0 || next_is_clock(lexer);
}

static lp_status read_number(lp_lexer *lexer, lp_cursor *digits, lp_error *err)
{
    const bool negative = !lp_lexer_accept(lexer, "+") && lp_lexer_accept(lexer, "-");
    const char *text =
        lp_arena_format(lexer->arena, "%s%s", negative ? "-" : "", lp_lexer_take(lexer)->text);
    LP_TRY_ALLOC(text, err);
    *digits = lp_cursor_of_text(text);
    return LP_OK;
}

bool lp_literal_parse_time(lp_literal_kind kind, lp_cursor text, lp_int128 *nanos)
{
    text = lp_cursor_trim(text);
    if (kind == LP_LITERAL_TIMESTAMP) {
        return lp_iso_parse_timestamp(text, nanos);
    }
    int64_t count = 0;
    const bool is_date = kind == LP_LITERAL_DATE;
    const bool is_valid =
        is_date ? lp_iso_parse_date(text, &count) : lp_iso_parse_time(text, &count);
    *nanos = (lp_int128)count * (is_date ? LP_NANOS_PER_DAY : 1);
    return is_valid;
}

static lp_status read_prefixed(lp_lexer *lexer, int prefix, lp_literal *out, lp_error *err)
{
    lp_lexer_take(lexer);
    const lp_cursor text = lp_cursor_of_text(lp_lexer_peek(lexer, 0)->text);
    lp_status status;
    out->kind = prefixes[prefix].kind;
    if (out->kind == LP_LITERAL_BINARY) {
        lp_value value = {0};
        status =
            lp_value_parse(&(lp_type){.kind = LP_TYPE_BINARY}, text, lexer->arena, &value, err);
        out->bytes = value.bytes;
    } else {
        status = lp_literal_parse_time(out->kind, text, &out->nanos) ? LP_OK : LP_USAGE;
    }
    if (status == LP_USAGE) {
        return lp_lexer_expected(lexer, prefixes[prefix].form, err);
    }
    lp_lexer_take(lexer);
    return status;
}

static lp_status read_clock(lp_lexer *lexer, lp_literal *out, lp_error *err)
{
    out->kind = LP_LITERAL_TIMESTAMP;
    out->nanos = (lp_int128)lexer->now_ms * 1000000;
    if (lp_token_is(lp_lexer_take(lexer), "current_date")) {
        out->kind = LP_LITERAL_DATE;
        out->nanos = lp_floor_divide_wide(out->nanos, LP_NANOS_PER_DAY) * LP_NANOS_PER_DAY;
    }
    return lp_lexer_accept(lexer, "(") ? lp_lexer_expect(lexer, ")", err) : LP_OK;
}

static lp_status read_constant(lp_lexer *lexer, lp_literal *out, lp_error *err)
{
    const lp_token *token = lp_lexer_peek(lexer, 0);
    const int prefix = next_prefix(lexer);
    if (prefix >= 0) {
        return read_prefixed(lexer, prefix, out, err);
    }
    if (next_is_clock(lexer)) {
        return read_clock(lexer, out, err);
    }
    if (next_is_number(lexer)) {
        out->kind = LP_LITERAL_NUMBER;
        return read_number(lexer, &out->bytes, err);
    }
    if (token->kind == LP_TOKEN_STRING || token->kind == LP_TOKEN_DOUBLE_QUOTED) {
        out->kind = LP_LITERAL_TEXT;
        out->double_quoted = token->kind == LP_TOKEN_DOUBLE_QUOTED;
    } else if (lp_token_is(token, "TRUE") || lp_token_is(token, "FALSE")) {
        out->kind = LP_LITERAL_BOOLEAN;
    } else if (!lp_token_is(token, "NULL")) {
        const bool is_word = token->kind == LP_TOKEN_WORD;
        return lp_lexer_expected(lexer, is_word ? "a value (text goes in 'quotes')" : "a value",
                                 err);
    }
    out->bytes = lp_cursor_of_text(lp_lexer_take(lexer)->text);
    return LP_OK;
}

static const interval_unit *find_unit(lp_cursor name)
{
    for (size_t i = 0; i < LP_COUNT(interval_units); i++) {
        if (lp_cursor_is_word(name, interval_units[i].singular) ||
            lp_cursor_is_word(name, interval_units[i].plural)) {
            return &interval_units[i];
        }
    }
    return NULL;
}

/* False unless the amount is a whole number of months or nanoseconds, and of a sane size. */
static bool move_by(lp_literal *time, int sign, lp_cursor amount, const interval_unit *unit)
{
    const lp_int128 billion = 1000000000;
    lp_int128 billionths;
    if (!unit || lp_number_parse(amount, 9, &billionths) != LP_NUMBER_EXACT ||
        billionths > billion * billion * 100 || billionths < -billion * billion * 100) {
        return false;
    }
    const lp_int128 scaled = sign * billionths * (unit->months ? unit->months : unit->nanos);
    if (unit->months) {
        const int64_t day = (int64_t)lp_floor_divide_wide(time->nanos, LP_NANOS_PER_DAY);
        const lp_date moved =
            lp_date_add_months(lp_date_from_days(day), (int64_t)(scaled / billion));
        time->nanos += (lp_int128)(lp_date_to_days(moved) - day) * LP_NANOS_PER_DAY;
    } else {
        time->nanos += scaled / billion;
    }
    if (time->nanos % LP_NANOS_PER_DAY != 0) {
        time->kind = LP_LITERAL_TIMESTAMP;
    }
    return scaled % billion == 0 && time->nanos < FARTHEST_NANOS && time->nanos > -FARTHEST_NANOS;
}

/* Splits off the leading letters, or what precedes them, and trims both parts. */
static lp_cursor split_off(lp_cursor *text, bool letters)
{
    lp_cursor part = lp_cursor_of(text->data, 0);
    while (part.len < text->len && lp_is_letter(text->data[part.len]) == letters) {
        part.len++;
    }
    lp_cursor_skip(text, part.len);
    *text = lp_cursor_trim(*text);
    return lp_cursor_trim(part);
}

/* What INTERVAL '1 day 2 hours' holds. */
static bool move_by_text(lp_literal *time, int sign, lp_cursor text)
{
    do {
        const lp_cursor amount = split_off(&text, false);
        if (!move_by(time, sign, amount, find_unit(split_off(&text, true)))) {
            return false;
        }
    } while (text.len > 0);
    return true;
}

static const interval_unit *unit_ahead(const lp_lexer *lexer, size_t ahead)
{
    const lp_token *token = lp_lexer_peek(lexer, ahead);
    return token->kind == LP_TOKEN_WORD ? find_unit(lp_cursor_of_text(token->text)) : NULL;
}

/* After the keyword: 7 DAYS, '7' DAY, '7 days', 1 DAY 2 HOURS. */
static lp_status read_interval(lp_lexer *lexer, int sign, lp_literal *time, lp_error *err)
{
    do {
        const lp_token *start = lp_lexer_peek(lexer, 0);
        lp_cursor amount = lp_cursor_of_text(start->text);
        if (next_is_number(lexer)) {
            LP_TRY(read_number(lexer, &amount, err));
        } else {
            lp_lexer_take(lexer);
        }
        const interval_unit *unit = unit_ahead(lexer, 0);
        if (!(unit ? move_by(time, sign, amount, unit) : move_by_text(time, sign, amount))) {
            return lp_lexer_fail(lexer, start->offset, err,
                                 "expected an interval such as 7 DAYS or '12 hours'");
        }
        lexer->next += unit != NULL;
    } while (unit_ahead(lexer, 1));
    return LP_OK;
}

static lp_status read_shift(lp_lexer *lexer, size_t start, lp_literal *time, lp_error *err)
{
    const int sign = lp_token_is(lp_lexer_take(lexer), "-") ? -1 : 1;
    if (time->kind == LP_LITERAL_TEXT &&
        lp_literal_parse_time(LP_LITERAL_TIMESTAMP, time->bytes, &time->nanos)) {
        time->kind = LP_LITERAL_TIMESTAMP;
    }
    if (time->kind != LP_LITERAL_DATE && time->kind != LP_LITERAL_TIMESTAMP) {
        /* Most often a date whose quotes the shell has eaten. */
        return lp_lexer_fail(lexer, start, err,
                             "only dates and timestamps take + and -; write a date in quotes, as "
                             "'2026-10-01'");
    }
    if (lp_lexer_accept(lexer, "INTERVAL")) {
        return read_interval(lexer, sign, time, err);
    }
    const lp_token *days = lp_lexer_peek(lexer, 0);
    if (time->kind != LP_LITERAL_DATE || days->kind != LP_TOKEN_NUMBER ||
        !move_by(time, sign, lp_cursor_of_text(days->text), find_unit(lp_cursor_of_text("day")))) {
        return lp_lexer_expected(lexer, "INTERVAL", err);
    }
    lp_lexer_take(lexer);
    return LP_OK;
}

static lp_status read_time_operand(lp_lexer *lexer, lp_literal *out, lp_error *err)
{
    const size_t start = lp_lexer_peek(lexer, 0)->offset;
    LP_TRY(lp_lexer_descend(lexer, err));
    LP_TRY(lp_literal_read(lexer, out, err));
    lp_lexer_ascend(lexer);
    if (out->kind == LP_LITERAL_TEXT &&
        lp_literal_parse_time(LP_LITERAL_TIMESTAMP, out->bytes, &out->nanos)) {
        out->kind = LP_LITERAL_TIMESTAMP;
    }
    return out->kind == LP_LITERAL_DATE || out->kind == LP_LITERAL_TIMESTAMP
               ? LP_OK
               : lp_lexer_fail(lexer, start, err, "expected a date or a timestamp");
}

/* Rounds down to the start of a year, a month, a week (its Monday) or a shorter unit. */
static void truncate_to(lp_literal *time, const interval_unit *unit)
{
    const lp_int128 monday = (lp_int128)4 * LP_NANOS_PER_DAY;
    if (unit->months) {
        lp_date date =
            lp_date_from_days((int64_t)lp_floor_divide_wide(time->nanos, LP_NANOS_PER_DAY));
        date = (lp_date){date.year, unit->months == 1 ? date.month : 1, 1};
        time->nanos = (lp_int128)lp_date_to_days(date) * LP_NANOS_PER_DAY;
    } else {
        time->nanos =
            lp_floor_divide_wide(time->nanos - monday, unit->nanos) * unit->nanos + monday;
    }
}

bool lp_literal_truncate(lp_literal *time, lp_cursor unit)
{
    const interval_unit *found = find_unit(unit);
    if (found) {
        truncate_to(time, found);
    }
    return found != NULL;
}

static void cast_to(lp_literal *time, bool to_date)
{
    time->kind = to_date ? LP_LITERAL_DATE : LP_LITERAL_TIMESTAMP;
    if (to_date) {
        truncate_to(time, find_unit(lp_cursor_of_text("day")));
    }
}

static lp_status read_unit(lp_lexer *lexer, const interval_unit **out, lp_error *err)
{
    *out = find_unit(lp_cursor_of_text(lp_lexer_peek(lexer, 0)->text));
    if (!*out) {
        return lp_lexer_expected(lexer, "a unit such as 'day'", err);
    }
    lp_lexer_take(lexer);
    return lp_lexer_expect(lexer, ",", err);
}

/* Spark's date_add(date, 7) and date_sub(date, 7), and Trino's date_add('day', 7, time). */
static lp_status read_addition(lp_lexer *lexer, int sign, lp_literal *out, lp_error *err)
{
    const bool names_unit = find_unit(lp_cursor_of_text(lp_lexer_peek(lexer, 0)->text)) != NULL;
    const interval_unit *unit = find_unit(lp_cursor_of_text("day"));
    if (names_unit) {
        LP_TRY(read_unit(lexer, &unit, err));
    } else {
        LP_TRY(read_time_operand(lexer, out, err));
        cast_to(out, true);
        LP_TRY(lp_lexer_expect(lexer, ",", err));
    }
    const size_t start = lp_lexer_peek(lexer, 0)->offset;
    lp_cursor amount;
    LP_TRY(next_is_number(lexer) ? read_number(lexer, &amount, err)
                                 : lp_lexer_expected(lexer, "a number", err));
    if (names_unit) {
        LP_TRY(lp_lexer_expect(lexer, ",", err));
        LP_TRY(read_time_operand(lexer, out, err));
    }
    return move_by(out, sign, amount, unit)
               ? LP_OK
               : lp_lexer_fail(lexer, start, err, "a time cannot move by this amount");
}

static lp_status read_function(lp_lexer *lexer, lp_literal *out, lp_error *err)
{
    const lp_token *name = lp_lexer_take(lexer);
    lp_lexer_take(lexer);
    if (lp_token_is(name, "date_add") || lp_token_is(name, "date_sub")) {
        LP_TRY(read_addition(lexer, lp_token_is(name, "date_add") ? 1 : -1, out, err));
    } else if (lp_token_is(name, "date_trunc")) {
        const interval_unit *unit;
        LP_TRY(read_unit(lexer, &unit, err));
        LP_TRY(read_time_operand(lexer, out, err));
        truncate_to(out, unit);
    } else {
        LP_TRY(read_time_operand(lexer, out, err));
        if (lp_token_is(name, "cast")) {
            LP_TRY(lp_lexer_expect(lexer, "AS", err));
            name = lp_lexer_peek(lexer, 0);
            if (!lp_lexer_accept(lexer, "DATE") && !lp_lexer_accept(lexer, "TIMESTAMP")) {
                return lp_lexer_expected(lexer, "DATE or TIMESTAMP", err);
            }
        }
        cast_to(out, lp_token_is(name, "date") || lp_token_is(name, "to_date"));
    }
    return lp_lexer_expect(lexer, ")", err);
}

lp_status lp_literal_read(lp_lexer *lexer, lp_literal *out, lp_error *err)
{
    const size_t start = lp_lexer_peek(lexer, 0)->offset;
    *out = (lp_literal){0};
    LP_TRY(next_is_function(lexer) ? read_function(lexer, out, err)
                                   : read_constant(lexer, out, err));
    while (lp_token_is(lp_lexer_peek(lexer, 0), "+") || lp_token_is(lp_lexer_peek(lexer, 0), "-")) {
        LP_TRY(read_shift(lexer, start, out, err));
    }
    return LP_OK;
}
