/*
 * metrics.h: a file's column statistics, to and from the maps of a manifest entry.
 */
#pragma once

#include "model/file.h"
#include "table/iceberg/manifest.h"

typedef struct lp_ice_column lp_ice_column;

/* For the current schema, and one thread. Zero is closed. */
typedef struct {
    lp_column_stats *stats; /* of the entry decoded last, borrowing from it */
    size_t column_count;

    lp_ice_column *columns;
    lp_map by_id;
    lp_buffer maps[LP_ICE_METRIC_COUNT];
    lp_buffer split_offsets;
    lp_buffer scratch;
    lp_arena arena;
} lp_ice_metrics;

/* The metadata is borrowed. Close after a failure too. */
lp_status lp_ice_metrics_open(lp_ice_metrics *metrics, const lp_ice_metadata *metadata,
                              lp_error *err);

/* Sets `metrics->stats`. */
void lp_ice_metrics_decode(lp_ice_metrics *metrics, const lp_ice_entry *entry);

/*
 * Gives the entry the file's split offsets and as much of its statistics as the table's
 * write.metadata.metrics properties ask for. They are valid until the next call.
 */
lp_status lp_ice_metrics_encode(lp_ice_metrics *metrics, const lp_data_file *file,
                                lp_ice_entry *entry, lp_error *err);

void lp_ice_metrics_close(lp_ice_metrics *metrics);
