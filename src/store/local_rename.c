/*
 * local_rename.c: giving local files and folders other names.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "store/local_internal.h"

typedef int (*renamer)(const char *from, const char *to);

static int link_file(const char *from, const char *to)
{
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0) == 0 ? 0 : errno;
}

static int exchange_folders(const char *one, const char *other)
{
#ifdef RENAME_EXCHANGE
    return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) == 0 ? 0 : errno;
#else
    return ENOTSUP;
#endif
}

/* The folders are made durable at once: whoever syncs the new name knows nothing of them. */
int lp_local_make_room(const char *to)
{
    char path[PATH_MAX];
    int missing = 0;
    if (strlen(to) >= sizeof path) {
        return ENAMETOOLONG;
    }
    memcpy(path, to, strlen(to) + 1);
    int code = lp_local_make_folders(path, &missing);
    for (int level = 0; code == 0 && level <= missing; level++) {
        char *slash = strrchr(path, '/');
        if (!slash || slash == path) {
            break;
        }
        *slash = '\0';
        code = level > 0 ? lp_local_sync_folder(path) : 0;
    }
    return code;
}

/* Another file system, a mount point, a file that is not ours to link, or no such call. */
static bool means_unable(int code)
{
    return code == EXDEV || code == EBUSY || code == EPERM || code == EMLINK || code == EINVAL ||
           code == ENOSYS || code == ENOTSUP;
}

static lp_status apply(renamer step, const char *action, const char *from, const char *to,
                       lp_error *err)
{
    const char *source;
    const char *target;
    LP_TRY(lp_local_path(from, &source, err));
    LP_TRY(lp_local_path(to, &target, err));
    int code = step(source, target);
    struct stat info;
    if (code == ENOENT && lstat(source, &info) != 0) {
        return lp_fail(err, LP_NOT_FOUND, "%s does not exist", from);
    }
    if (code == ENOENT && (code = lp_local_make_room(target)) == 0) {
        code = step(source, target);
    }
    if (code == 0) {
        return LP_OK;
    }
    if (code == EEXIST) {
        return lp_fail(err, LP_CONFLICT, "%s already exists", to);
    }
    lp_local_describe_error(action, from, code, err);
    return means_unable(code) ? LP_REFUSED : LP_IO;
}

lp_status lp_local_link(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    (void)store;
    return apply(link_file, "link", from->location, to, err);
}

lp_status lp_local_move(lp_store *store, const char *from, const char *to, lp_error *err)
{
    (void)store;
    return apply(lp_local_rename_if_absent, "move", from, to, err);
}

lp_status lp_local_exchange(lp_store *store, const char *one, const char *other, lp_error *err)
{
    (void)store;
    return apply(exchange_folders, "exchange", one, other, err);
}
