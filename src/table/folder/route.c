#include "table/folder/route.h"

#include "store/location.h"
#include "table/history.h"

static lp_routed_file *new_file(lp_route *route, const lp_workplace *place, const lp_swap *swap,
                                const lp_swapped_file *file)
{
    lp_arena *arena = &route->arena;
    lp_routed_file *routed = LP_NEW(arena, lp_routed_file, 1);
    const char *folder = lp_arena_text(arena, swap->folder);
    const char *path = lp_folder_path_join(arena, folder, lp_arena_text(arena, file->name));
    if (!routed || !path) {
        return NULL;
    }
    *routed = (lp_routed_file){place->scope[0] ? lp_location_below(place->scope, path) : path,
                               folder, *file};
    routed->file.name = lp_location_name(path);
    return routed;
}

static bool is_as_it_entered(const lp_swapped_file *entered, int64_t modified_ms)
{
    return entered->modified_ms == 0 || entered->modified_ms == modified_ms;
}

/* On an object store, a file that left and came back is the same but for its time. */
typedef struct {
    int64_t left_ms;
    int64_t returned_ms;
} round_trip;

static lp_status note_round_trip(lp_route *route, lp_cursor path, round_trip trip, lp_error *err)
{
    lp_map_entry *entry = lp_map_insert(&route->round_trips, path);
    LP_TRY_ALLOC(entry && (entry->value = LP_NEW(&route->arena, round_trip, 1)), err);
    *(round_trip *)entry->value = trip;
    return LP_OK;
}

/* A file that a later entry moved one way and this one the other stays where it is. */
static lp_status add_or_cancel(lp_route *route, lp_routed_file *routed, lp_map *own,
                               lp_map *opposite, lp_error *err)
{
    const lp_cursor path = lp_cursor_of_text(routed->path);
    lp_map_entry *later = lp_map_find(opposite, path);
    const lp_swapped_file *other =
        later && later->value ? &((lp_routed_file *)later->value)->file : NULL;
    /* A restored file is the one that last left, but may be overwritten before it leaves again. */
    if (other && other->size == routed->file.size &&
        (own == &route->returning || is_as_it_entered(&routed->file, other->modified_ms))) {
        const round_trip trip = {routed->file.modified_ms, other->modified_ms};
        later->value = NULL;
        return own == &route->returning ? note_round_trip(route, path, trip, err) : LP_OK;
    }
    const round_trip *trip = lp_map_get(&route->round_trips, routed->path);
    if (own == &route->leaving && trip && trip->left_ms == routed->file.modified_ms) {
        routed->file.modified_ms = trip->returned_ms;
    }
    lp_map_entry *entry = lp_map_insert(own, path);
    LP_TRY_ALLOC(entry, err);
    if (entry->value && routed->file.rows != LP_UNKNOWN) {
        route->clash = routed->path;
    }
    entry->value = routed;
    return LP_OK;
}

lp_status lp_route_step_back(lp_route *route, const lp_workplace *place,
                             const lp_journal_entry *entry, lp_error *err)
{
    for (size_t s = 0; s < entry->swaps.count; s++) {
        const lp_swap *swap = &entry->swaps.items[s];
        for (size_t i = 0; i < swap->entering.count; i++) {
            lp_routed_file *routed = new_file(route, place, swap, &swap->entering.items[i]);
            LP_TRY_ALLOC(routed, err);
            LP_TRY(add_or_cancel(route, routed, &route->leaving, &route->returning, err));
        }
        for (size_t i = 0; i < swap->leaving.count; i++) {
            lp_routed_file *routed = new_file(route, place, swap, &swap->leaving.items[i]);
            LP_TRY_ALLOC(routed, err);
            routed->file.source =
                lp_journal_kept_location(place, entry->version, swap, i, &route->arena);
            LP_TRY_ALLOC(routed->file.source, err);
            LP_TRY(add_or_cancel(route, routed, &route->returning, &route->leaving, err));
        }
    }
    return LP_OK;
}

/* NULL unless a data file is there. */
static const lp_routed_file *data_at(const lp_map *files, size_t index)
{
    const lp_routed_file *routed = files->entries[index].value;
    return routed && routed->file.rows != LP_UNKNOWN ? routed : NULL;
}

bool lp_route_changes_data(const lp_route *route)
{
    for (size_t i = 0; i < route->returning.count; i++) {
        if (data_at(&route->returning, i)) {
            return true;
        }
    }
    return false;
}

static bool is_listed(const lp_folder_contents *contents, const char *path,
                      const lp_routed_file *routed)
{
    const lp_object *found = lp_folder_contents_find(contents, path);
    return found && found->size == routed->file.size;
}

lp_status lp_route_find_obstacle(const lp_route *route, const lp_workplace *place,
                                 const lp_folder_contents *live, const lp_folder_contents *kept,
                                 lp_arena *arena, const char **out, lp_error *err)
{
    const char *changed = NULL;
    const char *taken = route->clash;
    int64_t missing = 0;
    for (size_t i = 0; i < route->leaving.count; i++) {
        const lp_routed_file *routed = data_at(&route->leaving, i);
        if (routed &&
            (!is_listed(live, routed->path, routed) ||
             !is_as_it_entered(&routed->file,
                               lp_folder_contents_find(live, routed->path)->modified_ms))) {
            changed = routed->path;
        }
    }
    for (size_t i = 0; i < route->returning.count; i++) {
        const lp_routed_file *routed = data_at(&route->returning, i);
        if (routed) {
            taken = lp_folder_contents_find(live, routed->path) ? routed->path : taken;
            missing +=
                kept &&
                !is_listed(kept, lp_location_below(place->replaced, routed->file.source), routed);
        }
    }
    *out = NULL;
    if (missing > 0) {
        LP_TRY_ALLOC(*out = lp_history_missing_files(missing, arena), err);
    } else if (changed) {
        *out = lp_arena_format(
            arena, "%s has since been removed or changed, and its old rows would come back",
            changed);
        LP_TRY_ALLOC(*out, err);
    } else if (taken) {
        *out =
            lp_arena_format(arena, "a writer has since used the name %s for another file", taken);
        LP_TRY_ALLOC(*out, err);
    }
    return LP_OK;
}

void lp_route_release(lp_route *route)
{
    lp_map_release(&route->leaving);
    lp_map_release(&route->returning);
    lp_map_release(&route->round_trips);
    lp_arena_release(&route->arena);
    *route = (lp_route){0};
}
