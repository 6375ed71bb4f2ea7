#include "store/presence.h"

#include "store/location.h"

static const char *plain_spelling(const char *location)
{
    const char *path = lp_location_local_path(location);
    return path ? path : location;
}

static lp_status remember(lp_presence *presence, const char *location, bool exists, lp_error *err)
{
    const char *key = lp_arena_text(&presence->arena, plain_spelling(location));
    lp_map_entry *entry = key ? lp_map_insert(&presence->asked, lp_cursor_of_text(key)) : NULL;
    LP_TRY_ALLOC(entry, err);
    entry->value = exists ? presence : NULL;
    return LP_OK;
}

lp_status lp_presence_open(lp_presence *presence, lp_context *context, lp_store *store,
                           const char *root, lp_error *err)
{
    *presence = (lp_presence){.context = context, .store = store, .root = root};
    pthread_mutex_init(&presence->lock, NULL);
    lp_listing *listing = &presence->listing;
    const lp_status status =
        lp_listing_load(listing, context, store, root, plain_spelling(root), err);
    /* One may be allowed to read files but not to list them. */
    presence->is_exhaustive = status == LP_OK;
    for (size_t i = 0; i < listing->files.count; i++) {
        presence->is_exhaustive &= !lp_listing_at(listing, i)->is_link;
    }
    return status == LP_NO_MEMORY || status == LP_CANCELLED ? status : LP_OK;
}

/* Whether a listing would have given exactly this name. */
static bool is_covered(const lp_presence *presence, const char *location)
{
    const char *below = lp_location_below(plain_spelling(presence->root), location);
    return presence->is_exhaustive && below && below[0] != '/' && !strstr(below, "//") &&
           !strstr(below, "./");
}

typedef struct {
    lp_presence *presence;
    const char *const *locations;
    bool *exists;
    LP_LIST(size_t) doubtful;
} inquiry;

static bool recall(lp_presence *presence, const char *location, bool *exists)
{
    location = plain_spelling(location);
    const lp_listed *listed = lp_listing_find(&presence->listing, location);
    if (listed && !listed->is_link) {
        *exists = true;
        return true;
    }
    pthread_mutex_lock(&presence->lock);
    const lp_map_entry *entry = lp_map_find(&presence->asked, lp_cursor_of_text(location));
    *exists = entry && entry->value;
    pthread_mutex_unlock(&presence->lock);
    return entry || is_covered(presence, location);
}

static lp_status ask_store(void *argument, size_t index, lp_error *err)
{
    const inquiry *self = argument;
    lp_presence *presence = self->presence;
    const char *location = self->locations[self->doubtful.items[index]];
    bool *exists = &self->exists[self->doubtful.items[index]];
    LP_TRY(lp_check_cancelled(presence->context, err));
    if (recall(presence, location, exists)) {
        return LP_OK;
    }
    lp_object object;
    lp_status status = presence->store->ops->stat(presence->store, location, &object, err);
    if (status != LP_OK && status != LP_NOT_FOUND) {
        return status;
    }
    *exists = status == LP_OK && !object.is_folder;
    pthread_mutex_lock(&presence->lock);
    status = remember(presence, location, *exists, err);
    pthread_mutex_unlock(&presence->lock);
    return status;
}

static lp_status inquire(inquiry *self, size_t count, lp_arena *scratch, lp_error *err)
{
    lp_presence *presence = self->presence;
    for (size_t i = 0; i < count; i++) {
        if (!recall(presence, self->locations[i], &self->exists[i])) {
            LP_TRY_ALLOC(LP_PUSH(scratch, &self->doubtful, i), err);
        }
    }
    if (self->doubtful.count == 0) {
        return LP_OK;
    }
    lp_pool *pool =
        lp_store_pool(presence->store, self->locations[self->doubtful.items[0]], presence->context);
    return lp_parallel_for(pool, self->doubtful.count, ask_store, self, err);
}

lp_status lp_presence_check(lp_presence *presence, const char *const *locations, size_t count,
                            bool *exists, lp_error *err)
{
    inquiry self = {.presence = presence, .locations = locations};
    self.exists = exists;
    lp_arena scratch = {0};
    const lp_status status = inquire(&self, count, &scratch, err);
    lp_arena_release(&scratch);
    return status;
}

void lp_presence_close(lp_presence *presence)
{
    if (presence->store) {
        pthread_mutex_destroy(&presence->lock);
    }
    lp_listing_release(&presence->listing);
    lp_map_release(&presence->asked);
    lp_arena_release(&presence->arena);
    *presence = (lp_presence){0};
}
