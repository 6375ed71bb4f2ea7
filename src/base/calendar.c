#include "base/calendar.h"

#include <stdbool.h>

/*
 * The arithmetic starts each year in March, which puts the leap day last and makes the months'
 * lengths repeat: every five of them hold 153 days.
 */
enum { DAYS_FROM_YEAR_ZERO = 719468, DAYS_IN_400_YEARS = 146097 };

static int64_t days_before_march_of(int64_t year)
{
    return year * 365 + lp_floor_divide(year, 4) - lp_floor_divide(year, 100) +
           lp_floor_divide(year, 400);
}

static int days_from_march_to(int month_from_march)
{
    return (153 * month_from_march + 2) / 5;
}

lp_date lp_date_from_days(int64_t days)
{
    days += DAYS_FROM_YEAR_ZERO;
    /* The mean length of a year gives the right one, or the one before. */
    int64_t year = lp_floor_divide(days * 400, DAYS_IN_400_YEARS);
    year += days_before_march_of(year + 1) <= days;
    const int day_of_year = (int)(days - days_before_march_of(year));
    const int month = (5 * day_of_year + 2) / 153;
    return (lp_date){.year = year + (month >= 10),
                     .month = (month + 2) % 12 + 1,
                     .day = day_of_year - days_from_march_to(month) + 1};
}

int64_t lp_date_to_days(lp_date date)
{
    return days_before_march_of(date.year - (date.month <= 2)) +
           days_from_march_to((date.month + 9) % 12) + date.day - 1 - DAYS_FROM_YEAR_ZERO;
}

int lp_days_in_month(int64_t year, int month)
{
    if (month == 2) {
        const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        return leap ? 29 : 28;
    }
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

lp_date lp_date_add_months(lp_date date, int64_t months)
{
    const int64_t total = date.year * 12 + date.month - 1 + months;
    const int64_t year = lp_floor_divide(total, 12);
    const int month = (int)(total - year * 12) + 1;
    const int last = lp_days_in_month(year, month);
    return (lp_date){.year = year, .month = month, .day = date.day < last ? date.day : last};
}
