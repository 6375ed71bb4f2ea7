/*
 * stand_in.h: changing several files of a local folder in one atomic step.
 *
 * A stand-in is a twin of the folder, made of hard links. It takes the folder's place while the
 * folder is changed out of sight, and then gives it back: so the folder keeps its identity for
 * shells, watchers and bind mounts, and readers only ever see it before or after.
 *
 * Others may write all the while, to whichever of the two has the name. The stand-in's roll says
 * which files the two had in common, and after each exchange, what the hidden one gained or lost
 * since is carried over to the visible one. That needs no knowledge of which is which, so after a
 * crash either may stay.
 *
 * 1. Without a roll on disk, the hidden one holds nothing that the visible one lacks.
 * 2. No file's last name is removed unless its owner removed the other. In doubt it is displaced.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

/* Set the first five members, which are borrowed, and leave the rest zero. */
typedef struct {
    lp_store *store;
    const char *visible;
    const char *hidden;
    const char *displaced; /* a folder for the loser, where two writers took one name */
    const lp_map *exempt;  /* names directly in the folder, which the caller sees to */

    lp_map roll; /* a relative path to its entry */
    bool is_armed;
    lp_arena arena;
} lp_stand_in;

/* Makes the hidden twin. LP_REFUSED if this file system, or our rights on it, allow none. */
lp_status lp_stand_in_build(lp_stand_in *self, lp_error *err);

/* Durably exchanges the two. LP_REFUSED if that cannot be done here, and then nothing changed. */
lp_status lp_stand_in_exchange(lp_stand_in *self, lp_error *err);

/* Takes up one that was left. If it `is_armed`, it may have been visible. */
lp_status lp_stand_in_resume(lp_stand_in *self, lp_error *err);

/* Moves a file from the hidden one to the visible one. */
lp_status lp_stand_in_return(lp_stand_in *self, const char *path, lp_error *err);

/* Removes the hidden one. If it is armed, the caller must have emptied it of the exempt names. */
lp_status lp_stand_in_remove(lp_stand_in *self, lp_error *err);

void lp_stand_in_release(lp_stand_in *self);
