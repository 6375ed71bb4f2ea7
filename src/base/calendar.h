/*
 * calendar.h: proleptic Gregorian dates in UTC. The host's time zone is never consulted.
 */
#pragma once

#include <stdint.h>

#define LP_MICROS_PER_SECOND INT64_C(1000000)
#define LP_MICROS_PER_HOUR (3600 * LP_MICROS_PER_SECOND)
#define LP_MICROS_PER_DAY (24 * LP_MICROS_PER_HOUR)
#define LP_MS_PER_DAY (LP_MICROS_PER_DAY / 1000)
#define LP_NANOS_PER_SECOND (1000 * LP_MICROS_PER_SECOND)
#define LP_NANOS_PER_DAY (1000 * LP_MICROS_PER_DAY)

typedef struct {
    int64_t year;
    int month; /* 1-12 */
    int day;   /* 1-31 */
} lp_date;

/* Days count from 1970-01-01. */
lp_date lp_date_from_days(int64_t days);
int64_t lp_date_to_days(lp_date date);
int lp_days_in_month(int64_t year, int month);

/* Where the month that results is too short for the day, its last day. */
lp_date lp_date_add_months(lp_date date, int64_t months);

/* Rounds towards minus infinity, as times before 1970 need. The divisor is positive. */
static inline int64_t lp_floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}
