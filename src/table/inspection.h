/*
 * inspection.h: a table's files and manifests as its metadata records them, for people to query.
 */
#pragma once

#include "model/file.h"

typedef enum { LP_CONTENT_DATA, LP_CONTENT_POSITIONS, LP_CONTENT_KEYS } lp_file_content;

/* A live data or delete file. What is not recorded is LP_UNKNOWN or NULL. */
typedef struct {
    lp_file_content content;
    const char *location;
    const char *format; /* such as "parquet", in any case */
    const lp_partition *partition;
    int64_t rows;
    int64_t size;
    int64_t version; /* that added it */
    int64_t sort_order_id;
    int64_t first_row_id;

    /* The rest is filled only when details are asked for. */
    const lp_column_stats *columns;
    size_t column_count;
    LP_LIST(int64_t) split_offsets;
    LP_LIST(int64_t) key_ids;
    const char *referenced_file;
    int64_t content_offset;
    int64_t content_size;
} lp_file_record;

/* The record lasts for the call. */
typedef lp_status (*lp_record_visitor)(void *argument, const lp_file_record *file, lp_error *err);

/* What a manifest's files have for one partition field. */
typedef struct {
    bool contains_null;
    int contains_nan; /* a boolean, or LP_UNKNOWN */
    lp_value lower;
    lp_value upper;
} lp_partition_range;

typedef struct {
    const char *location;
    int64_t length;
    bool holds_deletes;
    const lp_partition_spec *spec;
    int64_t version; /* that added it */
    int64_t files_added;
    int64_t files_existing;
    int64_t files_deleted;
    LP_LIST(lp_partition_range) ranges; /* for the spec's fields; empty if not recorded */
} lp_manifest_record;

typedef LP_LIST(lp_manifest_record) lp_manifest_records;

typedef struct lp_table lp_table;

lp_status lp_table_visit_records(lp_table *table, bool with_details, lp_record_visitor visit,
                                 void *argument, lp_error *err);
