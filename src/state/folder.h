/*
 * folder.h: the local folder where lakepack keeps its own state, apart from any table.
 */
#pragma once

#include "base/arena.h"

/*
 * $LAKEPACK_STATE, else $XDG_STATE_HOME/lakepack, else ~/.local/state/lakepack. It need not exist.
 * LP_NOT_FOUND if the environment names none of them.
 */
lp_status lp_state_folder(lp_arena *arena, const char **out, lp_error *err);

/* Durably makes a folder and those above it, for their owner alone. One that exists is kept. */
lp_status lp_state_make_folder(const char *path, lp_error *err);

/* Makes the names in a folder durable, where its file system can. */
void lp_state_sync_folder(const char *path);
