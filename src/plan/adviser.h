/*
 * adviser.h: what the files that give advice share. Running out of memory is sticky.
 */
#pragma once

#include "base/units.h"
#include "plan/advice.h"

typedef struct {
    const lp_vitals *vitals;
    const lp_health *health;
    const char *subject;
    lp_advice *advice;
    bool failed;
} lp_adviser;

/* None of these gives NULL. */
const char *lp_adviser_text(lp_adviser *adviser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const char *lp_adviser_take(lp_adviser *adviser, lp_buffer *text); /* which is released */
const char *lp_adviser_size(lp_adviser *adviser, double bytes);
const char *lp_adviser_count(lp_adviser *adviser, int64_t count);

/* "lakepack COMMAND SUBJECT FLAGS". */
const char *lp_adviser_command(lp_adviser *adviser, const char *command, const char *flags);

void lp_adviser_add(lp_adviser *adviser, lp_finding finding);

/* advice_writers.c and advice_partitions.c: why small files keep coming. */
void lp_advise_on_writers(lp_adviser *adviser);
void lp_advise_on_partitions(lp_adviser *adviser);
