/*
 * walk.h: listing a folder in parallel, and in order, whatever its size.
 *
 * What the store finds is sorted in runs of a few megabytes, each of one directory, which go to
 * pages. Reading merges the runs of one directory at a time.
 */
#pragma once

#include "model/declaration.h"
#include "store/store.h"
#include "table/folder/format.h"
#include "table/folder/inventory.h"
#include "table/folder/scope.h"

typedef struct {
    const char *path;
    const char *home; /* as in lp_directory */
    lp_page_list pages;
} lp_walk_run;

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_pages pages;
    LP_LIST(lp_walk_run) runs; /* by path */
    lp_format_census census;

    /* While reading. */
    size_t next_run;
    lp_entry_reader *readers;
    size_t reader_count;
} lp_walk;

/*
 * Lists the directories that are in the scope, which may be NULL. Hidden things become
 * LP_ENTRY_IGNORED, links to no file LP_ENTRY_FOREIGN, and all else LP_ENTRY_DATA for now.
 * LP_REFUSED if it meets a table. Release the walk after a failure too.
 */
lp_status lp_walk_folder(lp_context *context, lp_store *store, const char *root,
                         const lp_declaration *declaration, const lp_folder_scope *scope,
                         lp_walk *out, lp_error *err);

/* The first run of the directory that comes next, or NULL. */
const lp_walk_run *lp_walk_peek(const lp_walk *walk);

/* Moves into that directory. */
lp_status lp_walk_enter(lp_walk *walk, lp_error *err);

/* Its next entry, copied into `arena`. The name is NULL after the last. */
lp_status lp_walk_next(lp_walk *walk, lp_arena *arena, lp_entry *out, lp_error *err);

void lp_walk_release(lp_walk *walk);
