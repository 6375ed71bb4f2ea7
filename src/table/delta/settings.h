/*
 * settings.h: what a table's features and properties ask of those who write to it.
 */
#pragma once

#include "codec/compress.h"
#include "table/delta/metadata.h"

typedef struct {
    bool in_commit_timestamps;
    bool assigns_row_ids; /* new files take fresh ones */

    /* The columns in which rewritten rows keep their ids; both NULL unless row tracking is on. */
    const char *row_id_column;
    const char *row_version_column;

    bool stores_partition_columns;
    bool shreds_variants;
    bool has_compression;
    lp_compression compression;
    int64_t target_file_size; /* or zero */

    int64_t indexed_columns; /* negative for all */
    int64_t string_prefix;

    int64_t checkpoint_interval;
    bool v2_checkpoints;
    bool stats_as_json;
    bool stats_as_struct;
    int64_t tombstone_retention_ms;
    int64_t transaction_retention_ms; /* negative for ever */
} lp_delta_settings;

/*
 * LP_REFUSED, naming the cause, unless we can change such a table safely. `out` is filled even
 * then, as far as reading the table's files needs it.
 */
lp_status lp_delta_settings_read(const lp_delta_metadata *metadata, lp_delta_settings *out,
                                 lp_error *err);

/* As lp_properties_size, for a duration such as "interval 1 week 12 hours". */
lp_status lp_delta_properties_duration(const lp_properties *properties, const char *key,
                                       int64_t *milliseconds, lp_error *err);
