/*
 * local_internal.h: what the files of the local store share.
 */
#pragma once

#include <sys/stat.h>

#include "store/store.h"

lp_status lp_local_path(const char *location, const char **path, lp_error *err);

/* LP_IO, with "cannot ACTION LOCATION: " and what the errno `code` means. */
void lp_local_describe_error(const char *action, const char *location, int code, lp_error *err);
#define lp_local_fail(action, location, code, err) \
    (lp_local_describe_error((action), (location), (code), (err)), LP_IO)

/* What a new name for the file leaves alone, and a new file under its name does not. */
static inline uint32_t lp_local_stamp(const struct stat *info)
{
    return (uint32_t)(info->st_ino * UINT64_C(0x9e3779b1)) ^ (uint32_t)info->st_mtim.tv_nsec;
}

/* These return zero or an errno. The first counts the folders that it makes above the path. */
int lp_local_make_folders(char *path, int *missing);
int lp_local_make_room(const char *to); /* the same, durably */
int lp_local_sync_folder(const char *path);
int lp_local_rename_if_absent(const char *from, const char *to);

/* The operations of local_rename.c. */
lp_status lp_local_link(lp_store *store, const lp_object *from, const char *to, lp_error *err);
lp_status lp_local_move(lp_store *store, const char *from, const char *to, lp_error *err);
lp_status lp_local_exchange(lp_store *store, const char *one, const char *other, lp_error *err);

/* The operations of local_write.c. */
lp_status lp_local_create(lp_store *store, const char *location, lp_cursor body, lp_error *err);
lp_status lp_local_replace(lp_store *store, const char *location, lp_cursor body, lp_error *err);
lp_status lp_local_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err);
