#include "store/folders.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "store/local_internal.h"
#include "store/location.h"

lp_status lp_store_sync_folder(const char *folder, lp_error *err)
{
    const char *path = lp_location_local_path(folder);
    const int code = path ? lp_local_sync_folder(path) : 0;
    return code == 0 || code == ENOENT ? LP_OK : lp_local_fail("sync", folder, code, err);
}

lp_status lp_store_make_folder_like(const char *folder, const char *model, lp_error *err)
{
    const char *path = lp_location_local_path(folder);
    if (!path || access(path, F_OK) == 0) {
        return LP_OK;
    }
    int code = lp_local_make_room(path);
    if (code == 0 && mkdir(path, 0700) == 0) {
        lp_store_share_access(model, folder);
    } else if (code == 0 && errno != EEXIST) {
        code = errno;
    }
    return code == 0 ? LP_OK : lp_local_fail("make the folder", folder, code, err);
}

static void share_acls(const char *from, const char *to)
{
#ifdef __linux__
    static const char *const names[] = {"system.posix_acl_access", "system.posix_acl_default"};
    char value[4096];
    for (size_t i = 0; i < LP_COUNT(names); i++) {
        const ssize_t size = getxattr(from, names[i], value, sizeof value);
        if (size > 0) {
            (void)setxattr(to, names[i], value, (size_t)size, 0);
        }
    }
#endif
}

void lp_store_share_access(const char *model, const char *location)
{
    const char *from = lp_location_local_path(model);
    const char *to = lp_location_local_path(location);
    struct stat info;
    if (!from || !to || stat(from, &info) != 0) {
        return;
    }
    /* Only root may give a file away, but its owner may still choose among their groups. */
    const bool has_group =
        chown(to, info.st_uid, info.st_gid) == 0 || chown(to, (uid_t)-1, info.st_gid) == 0;
    if (has_group) {
        share_acls(from, to);
    }
    (void)chmod(to, S_ISDIR(info.st_mode) ? (info.st_mode & 07777) | S_IRWXU
                                          : (info.st_mode & 0666) | S_IRUSR);
}

static int remove_if_empty(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)place;
    if (kind == FTW_DP) {
        (void)rmdir(path);
    }
    return 0;
}

void lp_store_prune_folders(const char *folder)
{
    enum { OPEN_FOLDERS = 16 };
    const char *path = lp_location_local_path(folder);
    if (path) {
        (void)nftw(path, remove_if_empty, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
}

void lp_store_remove_empty_folder(const char *folder)
{
    const char *path = lp_location_local_path(folder);
    if (path) {
        (void)rmdir(path);
    }
}
