/*
 * contents.h: the files in a folder at one moment, exactly as the store lists them.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

/* Zero is empty. */
typedef struct {
    lp_map files; /* a path below the folder to its lp_object */
    lp_arena arena;
} lp_folder_contents;

/* In place of what it held. Release it after a failure too. */
lp_status lp_folder_contents_load(lp_folder_contents *contents, lp_store *store, const char *folder,
                                  bool recursive, lp_error *err);

/* NULL if absent. */
static inline const lp_object *lp_folder_contents_find(const lp_folder_contents *contents,
                                                       const char *path)
{
    return lp_map_get(&contents->files, path);
}

void lp_folder_contents_release(lp_folder_contents *contents);
