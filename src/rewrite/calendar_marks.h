/*
 * calendar_marks.h: the footer keys by which Spark decides whether a file's old dates are in the
 * hybrid Julian calendar or the proleptic Gregorian one. Values are never rebased: files that
 * disagree go to different outputs, and each output carries its inputs' marks.
 */
#pragma once

#include "rewrite/source.h"

typedef enum {
    LP_CALENDAR_IRRELEVANT, /* no value is old enough for the calendars to differ */
    LP_CALENDAR_UNMARKED,   /* the reader's settings decide */
    LP_CALENDAR_PROLEPTIC,
    LP_CALENDAR_HYBRID,
    LP_CALENDAR_MIXED, /* its columns disagree in a way that no new file could state */
} lp_calendar_kind;

/* Zero is irrelevant. The texts are borrowed. */
typedef struct {
    lp_calendar_kind kind;
    const char *spark_version;
    const char *time_zone; /* in which hybrid timestamps are rebased; may be NULL */
} lp_calendar_marks;

/* For the table's columns in a bound source. */
lp_calendar_marks lp_calendar_marks_of(const lp_source *source, size_t leaf_count);

/* Whether a leaf may hold values that Spark would rebase from the hybrid calendar. */
bool lp_calendar_may_be_hybrid(const lp_pq_footer *footer, const lp_pq_node *leaf);

bool lp_calendar_marks_agree(const lp_calendar_marks *a, const lp_calendar_marks *b);

/* Adds the keys for a new file, which holds no INT96. False when out of memory. */
bool lp_calendar_marks_write(const lp_calendar_marks *marks, lp_arena *arena, lp_properties *keys);
