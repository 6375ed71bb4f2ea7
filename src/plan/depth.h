/*
 * depth.h: how well the bounds of a table's files let a query skip them.
 *
 * Both measures average over probes that are spread like the data, as far as metadata shows it: a
 * file is picked by its size, then a point evenly within its bounds. The same files always give
 * the same figures. A file without bounds holds every point.
 */
#pragma once

#include "model/file.h"

typedef struct {
    /*
     * The files of the probe's partition whose bounds hold it on every key: 1 if none overlap.
     * Files that only end at the probe do not count, and those that hold nothing else count once.
     */
    double depth;
    int64_t greatest_depth;

    /* For each key, the share of all files that a query for the probe's value of it can skip. */
    double skipped[LP_MAX_CURVE_KEYS];
} lp_depth;

/* The files' `columns` are those of the keys. Without files, all is zero. */
void lp_depth_measure(const lp_file_list *files, size_t key_count, lp_depth *out);
