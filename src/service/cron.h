/*
 * cron.h: times as crontab writes them: minute, hour, day of the month, month and weekday, in UTC.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A bit for each value that fits. */
typedef struct {
    uint64_t minutes;
    uint64_t hours;
    uint64_t days;
    uint64_t months;
    uint64_t weekdays;     /* Sunday is zero */
    bool takes_either_day; /* both days are restricted, and as in cron one of them is enough */
} lp_cron;

/* Takes lists, ranges, steps, names and @daily's kin. LP_USAGE also for times that never come. */
lp_status lp_cron_parse(const char *text, lp_cron *out, lp_error *err);

/* The first of its times that lies after `after_ms`. */
int64_t lp_cron_next(const lp_cron *cron, int64_t after_ms);
