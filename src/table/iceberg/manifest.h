/*
 * manifest.h: a manifest, as its manifest list describes it, and the entries in it.
 */
#pragma once

#include "avro/container.h"
#include "table/iceberg/metadata.h"

typedef enum { LP_ICE_EXISTING, LP_ICE_ADDED, LP_ICE_DELETED, LP_ICE_STATUS_COUNT } lp_ice_status;

typedef enum { LP_ICE_DATA, LP_ICE_POSITION_DELETES, LP_ICE_EQUALITY_DELETES } lp_ice_content;

/* The maps from column id to a count or a bound, in the order that we write them. */
typedef enum {
    LP_ICE_COLUMN_SIZES,
    LP_ICE_VALUE_COUNTS,
    LP_ICE_NULL_COUNTS,
    LP_ICE_NAN_COUNTS,
    LP_ICE_LOWER_BOUNDS,
    LP_ICE_UPPER_BOUNDS,
    LP_ICE_METRIC_COUNT,
} lp_ice_metric;

/* Numbers that are null, or not yet assigned, are LP_ICE_NONE. */
typedef struct {
    const char *location;
    int64_t length;
    int32_t spec_id;
    bool holds_deletes;
    bool is_encrypted;
    int64_t snapshot_id;
    int64_t sequence;
    int64_t min_sequence;
    int64_t first_row_id;
    int64_t files[LP_ICE_STATUS_COUNT];
    int64_t rows[LP_ICE_STATUS_COUNT];
    lp_cursor summaries; /* of the partition values, as an Avro array; empty if null */
} lp_ice_manifest;

typedef LP_LIST(lp_ice_manifest) lp_ice_manifests;

/* Adds a count from a file: one that is unknown as zero, and a forged one without overflow. */
static inline void lp_ice_add(int64_t *sum, int64_t count)
{
    if (__builtin_add_overflow(*sum, LP_MAX(count, 0), sum)) {
        *sum = INT64_MAX;
    }
}

/* Adds one entry to a manifest's counts and its least sequence number. */
static inline void lp_ice_manifest_count(lp_ice_manifest *manifest, lp_ice_status status,
                                         int64_t sequence, int64_t rows)
{
    manifest->files[status]++;
    lp_ice_add(&manifest->rows[status], rows);
    if (status != LP_ICE_DELETED && sequence != LP_ICE_NONE &&
        (manifest->min_sequence == LP_ICE_NONE || sequence < manifest->min_sequence)) {
        manifest->min_sequence = sequence;
    }
}

/*
 * Numbers that are null are LP_ICE_NONE. Maps and lists stay encoded, as Avro arrays without
 * unions, so that carrying an entry to another manifest copies them; a null one is empty.
 */
typedef struct {
    lp_ice_status status;
    int64_t snapshot_id;
    int64_t sequence; /* the data sequence number, which decides what deletes apply */
    int64_t file_sequence;

    lp_ice_content content;
    lp_cursor location;
    lp_cursor format;
    const lp_value *partition; /* one for each field of the manifest's spec */
    int64_t rows;
    int64_t size;
    lp_cursor metrics[LP_ICE_METRIC_COUNT];
    bool is_encrypted;
    lp_cursor split_offsets;
    lp_cursor equality_ids;
    int64_t sort_order_id;
    int64_t first_row_id;
    lp_cursor referenced_file;
    int64_t content_offset;
    int64_t content_size;
} lp_ice_entry;

/* An entry in which everything that can be null is. */
static inline lp_ice_entry lp_ice_entry_empty(void)
{
    return (lp_ice_entry){
        .snapshot_id = LP_ICE_NONE,
        .sequence = LP_ICE_NONE,
        .file_sequence = LP_ICE_NONE,
        .rows = LP_ICE_NONE,
        .size = LP_ICE_NONE,
        .sort_order_id = LP_ICE_NONE,
        .first_row_id = LP_ICE_NONE,
        .content_offset = LP_ICE_NONE,
        .content_size = LP_ICE_NONE,
    };
}
