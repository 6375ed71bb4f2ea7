/*
 * summary.h: a snapshot's summary (Appendix F).
 */
#pragma once

#include "table/iceberg/edit.h"

typedef struct {
    int64_t data_files;
    int64_t records;
    int64_t bytes;
    int64_t delete_files; /* of all three kinds */
    int64_t position_files;
    int64_t equality_files;
    int64_t vectors;
    int64_t position_deletes;
    int64_t equality_deletes;
} lp_ice_tally;

/* Totals are counted from the files, so an error in an earlier summary does not carry over. */
typedef struct {
    lp_ice_tally added;
    lp_ice_tally removed;
    lp_ice_tally total;
    int64_t changed_partitions;
    int64_t manifests_kept;
    int64_t manifests_replaced;
} lp_ice_summary;

lp_status lp_ice_summary_count(const lp_ice_edit *edit, lp_ice_summary *out, lp_error *err);

/* `parameters` are recorded under "lakepack.". The tree is marked when out of memory. */
lp_json *lp_ice_summary_to_json(const lp_ice_summary *summary, const char *operation,
                                size_t manifests_created, const lp_properties *parameters,
                                lp_arena *arena);
