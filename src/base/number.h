/*
 * number.h: numbers to and from decimal text, with no loss on the way.
 */
#pragma once

#include "base/bytes.h"

__extension__ typedef __int128 lp_int128;
__extension__ typedef unsigned __int128 lp_uint128;

enum { LP_MAX_DIGITS = 38, LP_REAL_TEXT_SIZE = 32 };

lp_int128 lp_power_of_ten(int exponent); /* 0 to 38 */

/* Rounds towards minus infinity. The divisor is positive. */
static inline lp_int128 lp_floor_divide_wide(lp_int128 value, lp_int128 divisor)
{
    return value / divisor - (value % divisor < 0);
}

typedef enum { LP_NUMBER_MALFORMED, LP_NUMBER_EXACT, LP_NUMBER_ROUNDED } lp_number_fit;

/*
 * Reads "-12.5" or "1E-8", multiplies it by ten to the `scale`, and rounds it towards minus
 * infinity. What has more than 38 digits then is rounded to plus or minus 10^38.
 */
lp_number_fit lp_number_parse(lp_cursor text, int scale, lp_int128 *out);

/*
 * Writes a finite number in the fewest digits that read back as the same double, or as the same
 * float if `single`. It always has a point or an exponent. Returns `text`.
 */
const char *lp_number_format_real(double value, bool single, char text[LP_REAL_TEXT_SIZE]);
