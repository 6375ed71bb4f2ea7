/*
 * footer_keys.h: carrying a footer's keys into files that hold other rows beside.
 *
 * Keys change what values mean: time zones, calendars, Arrow's types, a geometry's coordinates. So
 * files merge only if their keys agree, and new files get them all. What describes one file's rows
 * (pandas' row numbers, GeoParquet's bounding boxes) is dropped, and a writer's version may differ.
 */
#pragma once

#include "parquet/writer.h"

typedef struct {
    lp_properties carried;
    const char *obstacle; /* why no other file can say what these keys do, or NULL */
} lp_footer_keys;

/* Appends to `meaning` bytes that are equal for keys that agree. The result lives in `arena`. */
lp_status lp_footer_keys_read(const lp_properties *keys, lp_arena *arena, lp_buffer *meaning,
                              lp_footer_keys *out, lp_error *err);

/* Adapts carried keys to the rows that a writer has ended: categories may have become more. */
lp_status lp_footer_keys_fit(lp_properties *keys, const lp_pq_writer *writer, lp_arena *arena,
                             lp_error *err);
