#include "table/delta/unborn_log.h"

#include "store/folders.h"
#include "store/location.h"

typedef struct {
    lp_arena arena;
    const char *folder;
    lp_texts leftovers;
} unborn_log;

static lp_status note_leftover(void *argument, const lp_object *object, lp_error *err)
{
    unborn_log *log = argument;
    const char *name = lp_location_name(object->location);
    if (!lp_starts_with(name, ".lakepack-") || !lp_ends_with(name, ".tmp")) {
        return lp_fail(err, LP_CANCELLED, "it is another's");
    }
    const char *location = lp_arena_text(&log->arena, object->location);
    LP_TRY_ALLOC(location && LP_PUSH(&log->arena, &log->leftovers, location), err);
    return LP_OK;
}

static bool find(lp_store *store, const char *root, unborn_log *out)
{
    lp_object found;
    lp_error ignored;
    out->folder = lp_location_join(&out->arena, root, "_delta_log");
    return out->folder && lp_location_local_path(root) &&
           store->ops->stat(store, out->folder, &found, &ignored) == LP_OK &&
           store->ops->list(store, out->folder, false, note_leftover, out, &ignored) == LP_OK;
}

bool lp_delta_has_unborn_log(lp_store *store, const char *root)
{
    unborn_log log = {0};
    const bool found = find(store, root, &log);
    lp_arena_release(&log.arena);
    return found;
}

void lp_delta_clear_unborn_log(lp_store *store, const char *root)
{
    unborn_log log = {0};
    lp_error ignored;
    if (find(store, root, &log)) {
        (void)store->ops->remove(store, log.leftovers.items, log.leftovers.count, NULL, &ignored);
        lp_store_remove_empty_folder(log.folder);
    }
    lp_arena_release(&log.arena);
}
