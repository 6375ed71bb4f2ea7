#include "base/number.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"

/* A number's text, taken apart. */
typedef struct {
    bool negative;
    lp_cursor whole;
    lp_cursor fraction;
    int64_t exponent;
} numeral;

lp_int128 lp_power_of_ten(int exponent)
{
    assert(exponent >= 0 && exponent <= LP_MAX_DIGITS);
    lp_int128 power = 1;
    while (exponent-- > 0) {
        power *= 10;
    }
    return power;
}

static lp_cursor take_digits(lp_cursor *text)
{
    lp_cursor digits = lp_cursor_of(text->data, 0);
    while (digits.len < text->len && lp_is_digit(text->data[digits.len])) {
        digits.len++;
    }
    lp_cursor_skip(text, digits.len);
    return digits;
}

static bool split(lp_cursor text, numeral *out)
{
    *out = (numeral){.negative = lp_cursor_take_minus(&text)};
    out->whole = take_digits(&text);
    if (lp_cursor_accept(&text, '.')) {
        out->fraction = take_digits(&text);
    }
    if (lp_cursor_accept(&text, 'e') || lp_cursor_accept(&text, 'E')) {
        const bool negative = lp_cursor_take_minus(&text);
        const lp_cursor digits = take_digits(&text);
        if (digits.len == 0) {
            return false;
        }
        for (size_t i = 0; i < digits.len && out->exponent < INT64_MAX / 100; i++) {
            out->exponent = out->exponent * 10 + (digits.data[i] - '0');
        }
        out->exponent = negative ? -out->exponent : out->exponent;
    }
    return text.len == 0 && out->whole.len + out->fraction.len > 0;
}

static int digit_at(const numeral *number, size_t i)
{
    if (i < number->whole.len) {
        return number->whole.data[i] - '0';
    }
    i -= number->whole.len;
    return i < number->fraction.len ? number->fraction.data[i] - '0' : 0;
}

lp_number_fit lp_number_parse(lp_cursor text, int scale, lp_int128 *out)
{
    numeral number;
    if (!split(text, &number)) {
        return LP_NUMBER_MALFORMED;
    }
    const int64_t written = (int64_t)(number.whole.len + number.fraction.len);
    const int64_t before_point = (int64_t)number.whole.len + number.exponent + scale;
    lp_int128 magnitude = 0;
    int significant = 0;
    bool rounded = false;
    for (int64_t i = 0; i < written || (i < before_point && magnitude != 0); i++) {
        const int digit = digit_at(&number, (size_t)i);
        if (i >= before_point) {
            rounded = rounded || digit != 0;
        } else if (significant == LP_MAX_DIGITS) {
            *out = lp_power_of_ten(LP_MAX_DIGITS) * (number.negative ? -1 : 1);
            return LP_NUMBER_ROUNDED;
        } else {
            magnitude = magnitude * 10 + digit;
            significant += magnitude != 0;
        }
    }
    *out = number.negative ? -magnitude - rounded : magnitude;
    return rounded ? LP_NUMBER_ROUNDED : LP_NUMBER_EXACT;
}

const char *lp_number_format_real(double value, bool single, char text[LP_REAL_TEXT_SIZE])
{
    /* Up to FLT_DIG or DBL_DIG digits always survive, and %g drops the zeros that pad fewer. */
    const bool subnormal = fabs(value) < (single ? FLT_MIN : DBL_MIN);
    int length = 0;
    for (int digits = subnormal ? 1 : single ? FLT_DIG : DBL_DIG; digits <= 17; digits++) {
        length = snprintf(text, LP_REAL_TEXT_SIZE, "%.*g", digits, value);
        if (single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value) {
            break;
        }
    }
    if (!strpbrk(text, ".e")) {
        memcpy(text + length, ".0", sizeof ".0");
    }
    return text;
}
