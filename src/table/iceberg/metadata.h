/*
 * metadata.h: one state of an Iceberg table, read from its metadata JSON.
 */
#pragma once

#include "catalog/catalog.h"
#include "model/properties.h"
#include "table/iceberg/partition_spec.h"
#include "table/iceberg/sort_order.h"

enum { LP_ICE_NEWEST_FORMAT = 3 };

/* Stands for a null id, sequence number, count or offset. */
#define LP_ICE_NONE INT64_C(-1)

/* The "engine-name" in the summaries of our snapshots. */
#define LP_ICE_ENGINE "lakepack"

typedef struct {
    int64_t id;
    int64_t parent_id;
    int64_t sequence; /* zero in version 1 */
    int64_t timestamp_ms;
    const char *manifest_list; /* NULL if the snapshot names its manifests itself */
    const lp_json *summary;    /* may be NULL */
    const lp_json *json;
    bool is_ours;
} lp_ice_snapshot;

/* Zero is empty. It may be moved, since everything points into its arena. */
typedef struct {
    lp_arena arena;
    lp_catalog_table stored;

    int format_version;
    const char *uuid; /* may be NULL in version 1 */
    const char *location;
    int64_t updated_ms;
    int64_t last_sequence;
    int64_t next_row_id;
    lp_properties properties;

    lp_ice_schema *schemas; /* the current one, then the others from new to old */
    size_t schema_count;
    lp_ice_spec *specs;
    size_t spec_count;
    const lp_ice_spec *default_spec;
    lp_ice_sort_orders sort_orders;
    int64_t default_sort_order_id;

    lp_ice_snapshot *snapshots; /* in the table's order */
    size_t snapshot_count;
    lp_map snapshots_by_id;
    const lp_ice_snapshot *current; /* the head of main, or NULL */
} lp_ice_metadata;

/* LP_REFUSED names a format version or a type that we do not know. Release it after a failure too.
 */
lp_status lp_ice_metadata_load(lp_catalog *catalog, const char *name, lp_ice_metadata *out,
                               lp_error *err);
void lp_ice_metadata_release(lp_ice_metadata *metadata);

/* NULL if absent. */
const lp_ice_snapshot *lp_ice_find_snapshot(const lp_ice_metadata *metadata, int64_t id);
const lp_ice_spec *lp_ice_find_spec(const lp_ice_metadata *metadata, int32_t id);

/* Whether retained snapshots lead from main's head back to `id`, or for none, to the first one. */
bool lp_ice_main_descends_from(const lp_ice_metadata *metadata, int64_t id);
