/*
 * iso8601.h: dates and times as text. Times count nanoseconds, in 128 bits so that every year of
 * every unit fits. A year outside 0000-9999 is written with its sign, and read with or without.
 */
#pragma once

#include "base/buffer.h"
#include "base/number.h"

/* "2026-10-01", as days since 1970. */
bool lp_iso_parse_date(lp_cursor text, int64_t *days);

/* "14:30", "14:30:05.25", as nanoseconds since midnight. */
bool lp_iso_parse_time(lp_cursor text, int64_t *nanos);

/* A date; then, optionally, a T or a space, a time, and Z, UTC or an offset. Since 1970, UTC. */
bool lp_iso_parse_timestamp(lp_cursor text, lp_int128 *nanos);

/* Whether a timestamp names its zone, and so is not merely taken as UTC. */
bool lp_iso_names_zone(lp_cursor text);

void lp_iso_format_year(int64_t year, lp_buffer *out);
void lp_iso_format_date(int64_t days, lp_buffer *out);

/* A fraction has no trailing zeros. A timestamp has a T, and no zone. */
void lp_iso_format_time(int64_t nanos, lp_buffer *out);
void lp_iso_format_timestamp(lp_int128 nanos, lp_buffer *out);
