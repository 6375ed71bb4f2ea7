#include "table/folder/workplace.h"

#include "codec/murmur.h"
#include "state/workplaces.h"
#include "store/location.h"

const char *lp_folder_path_join(lp_arena *arena, const char *folder, const char *path)
{
    if (!folder || !path) {
        return NULL;
    }
    return !path[0] ? folder : !folder[0] ? path : lp_location_join(arena, folder, path);
}

bool lp_folder_path_is_within(const char *folder, const char *path)
{
    return !folder[0] || strcmp(folder, path) == 0 || lp_location_below(folder, path);
}

/* A disk's or a bucket's own root has none. */
static bool has_parent(const char *location)
{
    const char *name = lp_location_name(location);
    return name[0] && name > location && !(name - location >= 2 && name[-2] == '/');
}

static lp_status find_dataset(const char *location, lp_arena *arena, lp_workplace *out,
                              lp_error *err)
{
    const char *resolved;
    LP_TRY(out->store->ops->resolve(out->store, location, arena, &resolved, err));
    out->dataset = resolved;
    while (has_parent(out->dataset) && strchr(lp_location_name(out->dataset), '=')) {
        LP_TRY_ALLOC(out->dataset = lp_location_parent(arena, out->dataset), err);
    }
    out->scope = out->dataset == resolved ? "" : lp_location_below(out->dataset, resolved);
    return LP_OK;
}

static lp_status lay_out(lp_workplace *place, const char *root, lp_arena *arena, lp_error *err)
{
    place->root = root;
    place->journal = lp_folder_path_join(arena, root, "journal");
    place->pending = lp_folder_path_join(arena, root, "pending.json");
    place->staging = lp_folder_path_join(arena, root, "staging");
    place->stand_ins = lp_folder_path_join(arena, root, "stand-ins");
    place->replaced = lp_folder_path_join(arena, root, "replaced");
    place->displaced = lp_folder_path_join(arena, root, "displaced");
    LP_TRY_ALLOC(place->journal && place->pending && place->staging && place->stand_ins &&
                     place->replaced && place->displaced,
                 err);
    return LP_OK;
}

static lp_status find_usual(lp_workplace *place, lp_arena *arena, lp_error *err)
{
    const char *root;
    LP_TRY(lp_workplaces_get(place->dataset, arena, &root, err));
    if (!root && !has_parent(place->dataset)) {
        return LP_OK;
    }
    const char *name = lp_location_name(place->dataset);
    return lay_out(place,
                   root ? root
                        : lp_arena_format(arena, "%.*s.%.200s.lakepack",
                                          (int)(name - place->dataset), place->dataset, name),
                   arena, err);
}

/* Several datasets may share one work folder. */
static lp_status find_named(lp_workplace *place, const char *work_dir, lp_arena *arena,
                            lp_error *err)
{
    const char *folder;
    const char *asked = lp_folder_path_join(arena, place->dataset, place->scope);
    LP_TRY_ALLOC(asked, err);
    if (!work_dir[0]) {
        return lp_fail(err, LP_USAGE, "the work folder's name is empty");
    }
    LP_TRY(place->store->ops->resolve(place->store, work_dir, arena, &folder, err));
    if (!lp_cursor_equal(lp_location_scheme(folder), lp_location_scheme(place->dataset))) {
        return lp_fail(err, LP_USAGE, "the work folder %s must be on the same store as %s",
                       work_dir, asked);
    }
    if (lp_folder_path_is_within(asked, folder)) {
        return lp_fail(err, LP_USAGE,
                       "the work folder %s is inside %s, whose readers would find its files",
                       work_dir, asked);
    }
    const char *name = lp_arena_format(arena, "%.200s-%08" PRIx32, lp_location_name(place->dataset),
                                       lp_murmur3(lp_cursor_of_text(place->dataset)));
    return lay_out(place, lp_folder_path_join(arena, folder, name), arena, err);
}

lp_status lp_workplace_find(lp_store *store, const char *location, const char *work_dir,
                            lp_arena *arena, lp_workplace *out, lp_error *err)
{
    *out = (lp_workplace){.store = store};
    LP_TRY(find_dataset(location, arena, out, err));
    LP_TRY(find_usual(out, arena, err));
    if (!work_dir) {
        return LP_OK;
    }
    const lp_workplace usual = *out;
    LP_TRY(find_named(out, work_dir, arena, err));
    /* Whoever names another place may have no right to the usual one. */
    bool is_pending;
    if (usual.root && strcmp(usual.root, out->root) != 0 &&
        lp_workplace_is_pending(&usual, &is_pending, err) == LP_OK && is_pending) {
        return lp_fail(err, LP_REFUSED,
                       "a swap is unfinished in %s; run optimize once without --work-dir",
                       usual.root);
    }
    return LP_OK;
}

lp_status lp_workplace_remember(const lp_workplace *place, lp_error *err)
{
    return lp_workplaces_set(place->dataset, place->root, err);
}

lp_status lp_workplace_is_pending(const lp_workplace *place, bool *out, lp_error *err)
{
    lp_object found;
    const lp_status status =
        place->root ? place->store->ops->stat(place->store, place->pending, &found, err)
                    : LP_NOT_FOUND;
    *out = status == LP_OK;
    return status == LP_NOT_FOUND ? LP_OK : status;
}
