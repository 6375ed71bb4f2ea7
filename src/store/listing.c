#include "store/listing.h"

#include "store/location.h"

typedef struct {
    lp_listing *listing;
    lp_context *context;
    const char *folder;
    const char *folder_key;
    lp_buffer key;
} lister;

lp_status lp_listing_add(lp_listing *listing, const lp_object *object, const char *key,
                         lp_error *err)
{
    lp_listed *file = LP_NEW(&listing->arena, lp_listed, 1);
    LP_TRY_ALLOC(file, err);
    *file = (lp_listed){.key = lp_arena_text(&listing->arena, key),
                        .size = object->size,
                        .modified_ms = object->modified_ms,
                        .is_link = object->is_link};
    file->location = strcmp(key, object->location) == 0
                         ? file->key
                         : lp_arena_text(&listing->arena, object->location);
    LP_TRY_ALLOC(file->key && file->location, err);
    lp_map_entry *entry = lp_map_insert(&listing->files, lp_cursor_of_text(file->key));
    LP_TRY_ALLOC(entry, err);
    entry->value = file;
    return LP_OK;
}

static lp_status add_object(void *argument, const lp_object *object, lp_error *err)
{
    lister *self = argument;
    LP_TRY(lp_check_cancelled(self->context, err));
    /* Whatever a store answers, "orders_v2/a" is not in "orders". A last slash marks a folder. */
    const char *below = lp_location_below(self->folder, object->location);
    if (!below || object->is_folder || lp_ends_with(below, "/")) {
        return LP_OK;
    }
    self->key.len = 0;
    lp_buffer_text(&self->key, self->folder_key);
    lp_buffer_text(&self->key, lp_ends_with(self->folder_key, "/") ? "" : "/");
    lp_buffer_text(&self->key, below);
    const char *key = lp_buffer_string(&self->key);
    LP_TRY(lp_buffer_check(&self->key, err));
    return lp_listing_add(self->listing, object, key, err);
}

static lp_status mark_link_targets(lp_listing *listing, lp_store *store, lp_error *err)
{
    for (size_t i = 0; i < listing->files.count; i++) {
        const lp_listed *link = lp_listing_at(listing, i);
        const char *key;
        if (!link->is_link) {
            continue;
        }
        const lp_status status =
            store->ops->resolve(store, link->location, &listing->arena, &key, err);
        if (status == LP_NO_MEMORY) {
            return status;
        }
        /* A link that cannot be followed leads no reader to a file either. */
        lp_listed *target = status == LP_OK ? lp_map_get(&listing->files, key) : NULL;
        if (target) {
            target->is_link_target = true;
        }
    }
    return LP_OK;
}

lp_status lp_listing_load(lp_listing *listing, lp_context *context, lp_store *store,
                          const char *root, const char *root_key, lp_error *err)
{
    /* However a local table was named, its files are then reported in one spelling. */
    lister self = {.listing = listing,
                   .context = context,
                   .folder = lp_location_local_path(root) ? root_key : root,
                   .folder_key = root_key};
    const lp_status status = store->ops->list(store, self.folder, true, add_object, &self, err);
    lp_buffer_release(&self.key);
    return status == LP_OK ? mark_link_targets(listing, store, err) : status;
}

void lp_listing_release(lp_listing *listing)
{
    lp_map_release(&listing->files);
    lp_arena_release(&listing->arena);
}
