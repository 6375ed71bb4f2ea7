/*
 * mirror.h: the files of one version of an Iceberg or Delta table, packed so that they can be
 * saved, and scanned again without reading a manifest or parsing statistics.
 *
 * It is for questions, not for changes: of a file it keeps the location, format, size, rows,
 * partition, arrival and statistics, and of its deletes only their kinds, formats, sizes and rows.
 */
#pragma once

#include "table/pages.h"
#include "table/table.h"

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_pages pages;
    lp_page_list page_list;
    LP_LIST(lp_cursor) page_partitions; /* for each page, the packed numbers of its partitions */
    LP_LIST(const lp_partition *) partitions; /* the table's own; NULL where one is not used */
    LP_LIST(const lp_delete_file *) deletes;
} lp_mirror;

/* What a mirror of this version of this table holds for. NULL when out of memory. */
const char *lp_mirror_stamp(const lp_table *table, lp_arena *arena);

/* Scans the table. Release the mirror after a failure too, and before the table is closed. */
lp_status lp_mirror_make(lp_table *table, lp_mirror *out, lp_error *err);

/* `dataset` needs no outline. */
lp_status lp_mirror_save(const lp_mirror *mirror, lp_dataset dataset, lp_error *err);

/*
 * Takes what was saved, after a failure too. Without a table, which must have the same stamp, its
 * files have no partitions.
 */
lp_status lp_mirror_load(lp_table *table, lp_saved_dataset *saved, lp_mirror *out, lp_error *err);

/* As a table's scan. */
lp_status lp_mirror_scan(const lp_mirror *mirror, const lp_scan_options *options,
                         lp_file_visitor visit, void *argument, lp_error *err);

void lp_mirror_release(lp_mirror *mirror);
