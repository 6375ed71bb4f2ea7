/*
 * state.h: an open Iceberg table, and the operations that iceberg.c gathers behind lp_table.
 */
#pragma once

#include "table/iceberg/inventory.h"
#include "table/table.h"

#define LP_ICE_TARGET_FILE_SIZE "write.target-file-size-bytes"
#define LP_ICE_RETRIES "commit.retry.num-retries"
#define LP_ICE_LONGEST_WAIT "commit.retry.max-wait-ms"

typedef struct {
    lp_table base;
    lp_arena arena;
    lp_catalog *catalog; /* borrowed, or `by_path` */
    lp_catalog by_path;

    lp_ice_metadata metadata;        /* as it was when the table was opened */
    const lp_ice_snapshot *snapshot; /* this version; NULL before the first */

    lp_ice_inventory inventory;
    lp_ice_contents contents;
    bool has_contents;
} lp_ice_table;

static inline lp_ice_table *lp_ice_table_of(lp_table *table)
{
    return (lp_ice_table *)table;
}

/* Fills `table->contents`, the first time that they are needed. */
lp_status lp_ice_load_contents(lp_ice_table *table, lp_error *err);

/* LP_REFUSED unless a table in this state, with these files, can be changed safely. */
lp_status lp_ice_gate(const lp_ice_metadata *metadata, const lp_ice_contents *contents,
                      lp_error *err);

/* The part of that gate which needs no manifest. */
lp_status lp_ice_check_metadata(const lp_ice_metadata *metadata, lp_error *err);

/* LP_CONFLICT unless `head` is a later state of the table that was opened, in the same format. */
lp_status lp_ice_check_head(const lp_ice_metadata *opened, const lp_ice_metadata *head,
                            lp_error *err);

/* As in lp_table_ops. */
lp_status lp_ice_scan(lp_table *base, const lp_scan_options *options, lp_file_visitor visit,
                      void *argument, lp_error *err);
lp_status lp_ice_visit_records(lp_table *base, bool with_details, lp_record_visitor visit,
                               void *argument, lp_error *err);
lp_status lp_ice_list_manifests(lp_table *base, lp_arena *arena, lp_manifest_records *out,
                                lp_error *err);
lp_status lp_ice_check_writable(lp_table *base, lp_error *err);
lp_status lp_ice_write_spec(lp_table *base, lp_write_spec *out, lp_error *err);
lp_status lp_ice_commit(lp_table *base, lp_change *change, lp_commit_result *out, lp_error *err);
