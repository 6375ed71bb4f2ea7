/*
 * inventory.h: the live files of snapshots, without their statistics.
 *
 * Manifests never change, and snapshots share most of them. Each is read once, so a commit and
 * its retries read only what other writers have added. A file costs about 100 bytes and its path.
 */
#pragma once

#include "model/file.h"
#include "table/iceberg/manifest.h"

/* What a delete file's entry says beyond a data file's. */
typedef struct {
    lp_delete_file file;
    const char *target;   /* the one data file that it deletes from, or NULL */
    lp_cursor lower_path; /* bounds on the data files that it names; empty if unknown */
    lp_cursor upper_path;
    lp_cursor equality_ids; /* as in lp_ice_entry */
    bool is_needed;         /* scratch, for whoever looks for deletes that no longer apply */
} lp_ice_delete;

typedef struct {
    const char *location;
    const char *format; /* as the manifest spells it */
    const lp_partition *partition;
    lp_ice_delete *delete; /* NULL for a data file */
    int64_t rows;
    int64_t size;
    int64_t snapshot_id;
    int64_t sequence;
    int64_t file_sequence;
    int64_t first_row_id;
    int64_t sort_order_id;
    size_t entry_size; /* roughly, when encoded with its statistics */
} lp_ice_file;

typedef struct {
    lp_ice_manifest manifest;      /* with its true length and counts, whatever the list said */
    const lp_partition_spec *spec; /* that of its files' partitions */
    const lp_ice_file *files;      /* the live ones, in the manifest's order */
    size_t file_count;
    bool has_encrypted_files;
} lp_ice_listing;

/* A snapshot's manifests, oldest first. */
typedef LP_LIST(const lp_ice_listing *) lp_ice_contents;

/* Set the first four members, which are borrowed, and leave the rest zero. */
typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_ice_metadata *origin; /* partitions point at its specs, in every later state too */
    lp_partition_set *partitions;

    lp_arena arena;
    lp_map listings; /* by location */
    LP_LIST(const lp_partition_spec *) later_specs;
} lp_ice_inventory;

/*
 * Reads the manifests of a snapshot of `metadata`, in parallel. A NULL snapshot has none.
 * The list lives in `arena`, and the listings as long as the inventory.
 */
lp_status lp_ice_inventory_load(lp_ice_inventory *inventory, const lp_ice_metadata *metadata,
                                const lp_ice_snapshot *snapshot, lp_arena *arena,
                                lp_ice_contents *out, lp_error *err);

void lp_ice_inventory_release(lp_ice_inventory *inventory);

/*
 * For whoever reads a manifest again: LP_CORRUPT unless its live entry number `index` is the file
 * that the listing has there. A NULL entry stands for the manifest's end.
 */
lp_status lp_ice_listing_check(const lp_ice_listing *listing, size_t index,
                               const lp_ice_entry *entry, lp_error *err);

lp_file_format lp_ice_file_format(const char *name);

/* How many manifests of at most this length may be held at a time. */
size_t lp_ice_manifests_in_flight(int64_t longest);
