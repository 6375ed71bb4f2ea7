/*
 * folders.h: the care that folders need on local disk. Elsewhere, each of these does nothing.
 */
#pragma once

#include "store/store.h"

/* Makes the names in a folder durable. An absent folder is no failure. */
lp_status lp_store_sync_folder(const char *folder, lp_error *err);

/* Makes a folder unless it is there, open to those whom `model` is open to. */
lp_status lp_store_make_folder_like(const char *folder, const char *model, lp_error *err);

/* Gives a file or folder the owner, mode and ACLs of another, as far as we may. */
void lp_store_share_access(const char *model, const char *location);

/* Removes the empty folders below this one, and then itself if it is empty. Failures pass. */
void lp_store_prune_folders(const char *folder);

/* The same, for that folder alone. */
void lp_store_remove_empty_folder(const char *folder);
