/*
 * listing.h: the files in a table's folder, by their keys (identity.h). Links are not followed.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

typedef struct {
    const char *location; /* as the store takes it */
    const char *key;
    int64_t size;
    int64_t modified_ms;
    bool is_link;
    bool is_link_target;
} lp_listed;

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_map files; /* key to lp_listed */
} lp_listing;

/* Lists all that is below `root`, whose key is `root_key`. Release it after a failure too. */
lp_status lp_listing_load(lp_listing *listing, lp_context *context, lp_store *store,
                          const char *root, const char *root_key, lp_error *err);

/* Adds a file that was found in another way. Both texts are copied. */
lp_status lp_listing_add(lp_listing *listing, const lp_object *object, const char *key,
                         lp_error *err);

static inline const lp_listed *lp_listing_at(const lp_listing *listing, size_t index)
{
    return listing->files.entries[index].value;
}

/* NULL if absent. */
static inline const lp_listed *lp_listing_find(const lp_listing *listing, const char *key)
{
    return lp_map_get(&listing->files, key);
}

void lp_listing_release(lp_listing *listing);
