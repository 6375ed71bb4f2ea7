/*
 * health.h: a table's vitals as scores from 0 to 100. docs/advice.md gives the scales.
 */
#pragma once

#include "plan/vitals.h"

typedef enum {
    LP_ASPECT_FILE_SIZE,
    LP_ASPECT_ROW_GROUPS,
    LP_ASPECT_DELETES,
    LP_ASPECT_METADATA,
    LP_ASPECT_CLUSTERING,
    LP_ASPECT_RECLAIMABLE,
    LP_ASPECT_COUNT,
} lp_aspect;

/* A lower score needs attention. */
enum { LP_HEALTHY = 80 };

typedef struct {
    int score;
    int aspects[LP_ASPECT_COUNT]; /* LP_UNKNOWN for what was not measured or does not apply */
} lp_health;

lp_health lp_health_of(const lp_vitals *vitals);

static inline bool lp_health_suffers(const lp_health *health, lp_aspect aspect)
{
    return health->aspects[aspect] != LP_UNKNOWN && health->aspects[aspect] < LP_HEALTHY;
}

/* Its key in results, such as "file_size". */
const char *lp_aspect_name(lp_aspect aspect);

/* "good", "fair" or "poor". */
const char *lp_health_grade(int score);

/* The least size that a file of this table should have. */
double lp_health_aim(const lp_vitals *vitals);

/* Whether the partitions, however well compacted, leave files far below the aim. */
bool lp_partitions_are_too_fine(const lp_vitals *vitals);

/* Whether one partition holds most of the table, and the usual one next to nothing. */
bool lp_partitions_are_skewed(const lp_vitals *vitals);
