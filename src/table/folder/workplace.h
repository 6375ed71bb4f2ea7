/*
 * workplace.h: where a folder's journal, staged files and replaced files are kept. No name inside a
 * dataset is hidden from every reader, so that is beside it. docs/folders.md gives the layout.
 *
 * A folder named key=value shares the workplace of the dataset around it.
 */
#pragma once

#include "store/store.h"

typedef struct {
    lp_store *store;
    const char *dataset;
    const char *scope; /* the folder that was asked for, below the dataset; empty for all of it */

    /* These are NULL if there is no room beside the dataset, and no other place was named. */
    const char *root;
    const char *journal;
    const char *pending;   /* a file: the entry whose swaps are under way */
    const char *staging;   /* new files, and the marks of swaps */
    const char *stand_ins; /* see store/stand_in.h */
    const char *replaced;
    const char *displaced;
} lp_workplace;

/* Without `work_dir`, the one last remembered for the dataset holds. It writes nothing. */
lp_status lp_workplace_find(lp_store *store, const char *location, const char *work_dir,
                            lp_arena *arena, lp_workplace *out, lp_error *err);

/* Has later runs use this workplace without being told. */
lp_status lp_workplace_remember(const lp_workplace *place, lp_error *err);

/* Whether a swap is under way, or was interrupted. */
lp_status lp_workplace_is_pending(const lp_workplace *place, bool *out, lp_error *err);

/* Joins the two, of which `path` may be empty. NULL when out of memory, or if either is. */
const char *lp_folder_path_join(lp_arena *arena, const char *folder, const char *path);

/* Whether a path is the folder or below it. An empty folder holds every path. */
bool lp_folder_path_is_within(const char *folder, const char *path);
