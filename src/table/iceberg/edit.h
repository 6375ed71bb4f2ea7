/*
 * edit.h: how the next snapshot differs from the head of main. Plain data; nothing here does I/O.
 */
#pragma once

#include "table/iceberg/inventory.h"

/* What becomes of one of the head's manifests. One without live files is simply left out. */
typedef struct {
    const lp_ice_listing *listing;
    bool is_rewritten; /* its other files move to new manifests */
    bool *removed;     /* for each of its files; NULL if all stay */
} lp_ice_edited;

typedef struct {
    lp_arena *arena;
    const char *operation;
    lp_ice_edited *manifests;
    size_t manifest_count;
    lp_file_list added;
    int64_t added_sequence; /* LP_ICE_NONE for that of the new snapshot */
} lp_ice_edit;

/* A manifest holds files of one spec, and either data or deletes. */
typedef struct {
    int32_t spec_id;
    bool holds_deletes;
} lp_ice_group;

typedef LP_LIST(lp_ice_group) lp_ice_groups;

/* Starts an edit that changes nothing. */
lp_status lp_ice_edit_start(lp_ice_edit *edit, const lp_ice_contents *contents, lp_arena *arena,
                            lp_error *err);

lp_status lp_ice_edit_remove(lp_ice_edit *edit, lp_ice_edited *manifest, size_t file,
                             lp_error *err);

static inline bool lp_ice_is_removed(const lp_ice_edited *manifest, size_t file)
{
    return manifest->removed && manifest->removed[file];
}

static inline bool lp_ice_is_in_group(const lp_ice_edited *manifest, lp_ice_group group)
{
    return manifest->listing->manifest.spec_id == group.spec_id &&
           manifest->listing->manifest.holds_deletes == group.holds_deletes;
}

static inline bool lp_ice_joins_group(const lp_data_file *added, lp_ice_group group)
{
    return added->partition->spec->id == group.spec_id && !group.holds_deletes;
}

/* Those of its manifests and of its new files. */
lp_status lp_ice_edit_groups(const lp_ice_edit *edit, lp_ice_groups *out, lp_error *err);

size_t lp_ice_edit_rewritten_count(const lp_ice_edit *edit);

/*
 * If the manifests written for `earlier`, on an older head, serve this edit too, makes it rewrite
 * just what that one did, and sets `*adopted`.
 */
lp_status lp_ice_edit_adopt(lp_ice_edit *edit, const lp_ice_edit *earlier, bool *adopted,
                            lp_error *err);
