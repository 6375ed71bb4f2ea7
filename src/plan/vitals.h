/*
 * vitals.h: the measurements of a table that its health is scored from, and its advice drawn from.
 * Nothing is kept of single files, so a table of any size can be measured.
 */
#pragma once

#include "plan/sizes.h"
#include "table/table.h"

typedef struct {
    const lp_partition *partition; /* NULL for one that has no live file */
    int64_t files;
    double bytes;
    int64_t small_files; /* of those that can be rewritten */
    double small_bytes;
} lp_partition_vitals;

/* How the files follow the table's layout. */
typedef struct {
    double depth; /* zero unless optimize keeps the table clustered */
    int64_t files_to_arrange;
    int64_t files_to_migrate;
} lp_layout_vitals;

/* Of a sample of the files. Zero is no sample. */
typedef struct {
    int64_t files;
    int64_t groups;
    double bytes;
    double rows;
    int64_t wanted_size; /* zero if the table does not say */
} lp_row_group_vitals;

/* Of the recent commits that added rows. */
typedef struct {
    int64_t commits;
    int64_t median_gap_ms;
    int64_t median_files;
    int64_t wide_commits; /* those that added LP_WIDE_COMMIT files or more */
    int64_t median_wide_files;
    bool is_marked_streaming; /* most say that a streaming query made them */
} lp_write_vitals;

enum { LP_WIDE_COMMIT = 100 };

typedef struct {
    const lp_table *table;
    lp_arena *arena;
    lp_file_sizes sizes;

    /* From lp_vitals_add_file. */
    LP_LIST(lp_partition_vitals) partitions; /* by lp_partition.index */
    int64_t files;
    double bytes;
    int64_t rows; /* LP_UNKNOWN if a file does not say */
    int64_t oversized_files;
    double oversized_bytes;
    int64_t files_with_deletes;
    int64_t files_to_purge;
    double bytes_to_purge;
    double deleted_bytes; /* each file's size, by the share of its rows that are known deleted */

    /* From lp_vitals_settle. */
    int64_t mergeable_files; /* those that a plain optimize would merge */
    double mergeable_bytes;
    int64_t merged_files;    /* what they would become */
    int64_t partition_count; /* this and the rest are of the current spec */
    double median_partition_bytes;
    const lp_partition_vitals *largest_partition;

    /* The caller's to fill. */
    lp_metadata_summary metadata;
    lp_layout_vitals layout;
    lp_row_group_vitals row_groups;
    int64_t reclaimable_files;
    int64_t reclaimable_bytes; /* LP_UNKNOWN unless it was measured */

    lp_write_vitals writes; /* from lp_vitals_add_history */
} lp_vitals;

/* Both are borrowed. */
lp_vitals lp_vitals_of(const lp_table *table, lp_arena *arena);

lp_status lp_vitals_add_file(lp_vitals *vitals, const lp_data_file *file, lp_error *err);

/* Call it after the last file. */
lp_status lp_vitals_settle(lp_vitals *vitals, lp_error *err);

lp_status lp_vitals_add_history(lp_vitals *vitals, const lp_history *history, lp_error *err);

static inline bool lp_vitals_is_current(const lp_vitals *vitals, const lp_partition_vitals *part)
{
    return part->files > 0 && part->partition->spec->id == vitals->table->spec->id;
}
