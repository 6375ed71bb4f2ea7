/*
 * units.h: sizes and durations as people write and read them. Sizes are powers of 1,024.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { LP_UNIT_TEXT_SIZE = 32 };

/* "256MB", "1g", "1.5 GiB"; "168h", "7d", "2 weeks". LP_USAGE without a unit. */
lp_status lp_parse_size(const char *text, int64_t *bytes, lp_error *err);
lp_status lp_parse_duration(const char *text, int64_t *milliseconds, lp_error *err);

/* A whole decimal number, and nothing else. LP_USAGE otherwise. */
lp_status lp_parse_integer(const char *text, int64_t *value, lp_error *err);

/* "1.5 GB", "2.3 s", "10,000". Each returns `text`. */
const char *lp_format_size(int64_t bytes, char text[LP_UNIT_TEXT_SIZE]);
const char *lp_format_duration(int64_t milliseconds, char text[LP_UNIT_TEXT_SIZE]);
const char *lp_format_count(int64_t count, char text[LP_UNIT_TEXT_SIZE]);
