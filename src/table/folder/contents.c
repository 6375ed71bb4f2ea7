#include "table/folder/contents.h"

#include "store/location.h"

typedef struct {
    lp_folder_contents *contents;
    const char *folder;
} lister;

static lp_status add_file(void *argument, const lp_object *object, lp_error *err)
{
    const lister *self = argument;
    if (object->is_folder || !lp_location_below(self->folder, object->location)) {
        return LP_OK;
    }
    lp_object *copy = LP_NEW(&self->contents->arena, lp_object, 1);
    LP_TRY_ALLOC(copy, err);
    *copy = *object;
    LP_TRY_ALLOC(copy->location = lp_arena_text(&self->contents->arena, object->location), err);
    const char *path = lp_location_below(self->folder, copy->location);
    lp_map_entry *entry = lp_map_insert(&self->contents->files, lp_cursor_of_text(path));
    LP_TRY_ALLOC(entry, err);
    entry->value = copy;
    return LP_OK;
}

lp_status lp_folder_contents_load(lp_folder_contents *contents, lp_store *store, const char *folder,
                                  bool recursive, lp_error *err)
{
    lp_folder_contents_release(contents);
    lister self = {contents, folder};
    return store->ops->list(store, folder, recursive, add_file, &self, err);
}

void lp_folder_contents_release(lp_folder_contents *contents)
{
    lp_map_release(&contents->files);
    lp_arena_release(&contents->arena);
    *contents = (lp_folder_contents){0};
}
