/*
 * route.h: the files by which an earlier version of a folder differs from the newest.
 *
 * Only the journal's files are on a route. What writers have added since stays, so every version
 * that can be reached holds the same rows.
 */
#pragma once

#include "table/folder/contents.h"
#include "table/folder/journal.h"

typedef struct {
    const char *path;     /* below the workplace's scope */
    const char *folder;   /* as in lp_swap */
    lp_swapped_file file; /* the `source` of one that returns is where it is kept */
} lp_routed_file;

/* Zero leads nowhere. Each map is from a path to an lp_routed_file, or to NULL after all. */
typedef struct {
    lp_map leaving;
    lp_map returning;
    lp_map round_trips; /* of the files that left and came back */
    const char *clash;  /* a path that two returning files had */
    lp_arena arena;
} lp_route;

/* Lengthens the route by undoing the entry before those already on it. */
lp_status lp_route_step_back(lp_route *route, const lp_workplace *place,
                             const lp_journal_entry *entry, lp_error *err);

/* Whether a data file comes or goes. */
bool lp_route_changes_data(const lp_route *route);

/*
 * Why the route cannot be taken from the folder as it is `live`, or NULL. `kept` lists the
 * workplace's replaced files; if it is NULL, they are taken to be there.
 */
lp_status lp_route_find_obstacle(const lp_route *route, const lp_workplace *place,
                                 const lp_folder_contents *live, const lp_folder_contents *kept,
                                 lp_arena *arena, const char **out, lp_error *err);

void lp_route_release(lp_route *route);
