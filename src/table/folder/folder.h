/*
 * folder.h: a plain folder of data files, as a table whose format is "folder".
 *
 * Opening one lists it and reads its files' footers; scans then replay what was found, in the order
 * of the paths. Its `location` is resolved, and it has a version only once claimed (upkeep.h).
 *
 * - The schema is merged over the files, and ends with a column for each level of folders: `day`
 *   for "day=1", `dir0` and `dir1` for plain ones. Its ids are invented, and count from 1.
 * - Each directory is a partition of its own, even where two spell the same values.
 * - A file's `arrival` is the time of its last modification, in milliseconds.
 */
#pragma once

#include "table/folder/gather.h"
#include "table/folder/layout.h"
#include "table/folder/merge.h"
#include "table/folder/upkeep.h"
#include "table/table.h"

/* A directory that holds data files. Every partition of a folder is the first member of one. */
typedef struct {
    lp_partition partition;
    const char *location; /* as spelled, without a trailing slash */
    const char *path;     /* below the root, or empty; in a Hive table it may lie elsewhere */
} lp_folder_directory;

static inline const lp_folder_directory *lp_folder_directory_of(const lp_partition *partition)
{
    return (const lp_folder_directory *)partition;
}

typedef struct {
    lp_table base;
    lp_arena arena;
    lp_inventory inventory; /* its `format` is that of every data file */

    /* The schema without the columns that only folder names hold. Ids agree. */
    const lp_field *data_schema;
    lp_folder_layout layout; /* its `keys` are the spec's fields, one for one */
    lp_merged_schema merged; /* its `conflicts` name the columns on which files disagree */

    /* By the path at which each truly lies. A metastore may give two partitions one directory. */
    lp_map directories;
    const lp_folder_directory *shared; /* one such, or NULL */

    const lp_declaration *declaration; /* NULL unless it is a Hive or Glue table */
    bool is_transactional;             /* declared so, or laid out as Hive lays those out */
    bool is_bucketed;

    /* Why we could not see whether a folder around it is a table; else NULL. */
    const char *unseen_surroundings;

    lp_upkeep upkeep;
    bool may_change;
} lp_folder;

/* NULL unless the table is a folder. */
lp_folder *lp_folder_of(lp_table *table);

/*
 * Opens a folder from the store. `options` may be NULL.
 * LP_REFUSED, naming the owner: it is, holds or lies in a table or a Spark stream's output.
 * LP_NOT_FOUND: it has no data file, unless the options allow that.
 */
lp_status lp_folder_open(lp_context *context, lp_store *store, const char *location,
                         const lp_gather_options *options, lp_table **out, lp_error *err);

/*
 * lp_folder_open is for whoever may change the files: what is saved of the folder goes stale when
 * it is opened, and again when it is closed. This is the same for whoever only reads.
 */
lp_status lp_folder_read(lp_context *context, lp_store *store, const char *location,
                         const lp_gather_options *options, lp_table **out, lp_error *err);

/* Makes a table of what was gathered earlier. It takes the inventory, after a failure too. */
lp_status lp_folder_adopt(lp_context *context, lp_store *store, const char *root,
                          const lp_declaration *declaration, lp_inventory *inventory,
                          lp_table **out, lp_error *err);

/* Anything that was found in a folder. It lasts for the visitor's call. */
typedef struct {
    /* Unless it is data, only the location, size and arrival are set. */
    lp_data_file file;
    lp_entry_kind kind;
    const char *reason; /* why it is left alone, if it is not data */
    int64_t modified_ms;
    bool is_link;
    lp_shape *shape; /* of data; files with equal schemas share one. It lasts with the table. */
} lp_folder_file;

typedef lp_status (*lp_folder_visitor)(void *argument, const lp_folder_file *file, lp_error *err);

/* The table's scan, with more about each data file. */
lp_status lp_folder_scan(lp_folder *folder, const lp_scan_options *options, lp_folder_visitor visit,
                         void *argument, lp_error *err);

/* Visits the empty, half-written and foreign files. The inventory counts those that are ignored. */
lp_status lp_folder_scan_skipped(lp_folder *folder, lp_folder_visitor visit, void *argument,
                                 lp_error *err);
