/*
 * owner.h: telling a plain folder from one whose files belong to a table or a stream.
 *
 * Such a folder holds files that are no longer, or not yet, part of the data, and a log that names
 * the others. To read it plainly gives wrong rows, and to compact it destroys the table.
 */
#pragma once

#include "store/store.h"

/*
 * LP_REFUSED, naming the owner, if the `length` bytes at `offset` in a location that was listed
 * below `root` are a name that marks a table.
 */
lp_status lp_folder_check_member(const char *root, const char *location, size_t offset,
                                 size_t length, lp_error *err);

/*
 * LP_REFUSED, naming the owner, if a folder around the resolved `root` is a table's. Credentials
 * often end at a dataset's own prefix, so a folder that cannot be listed only sets `*doubt`.
 * `with_root` looks at the root too, for whoever will not list it.
 */
lp_status lp_folder_check_surroundings(lp_context *context, lp_store *store, const char *root,
                                       bool with_root, lp_arena *arena, const char **doubt,
                                       lp_error *err);
