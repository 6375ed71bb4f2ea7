/*
 * local.c: reading, listing and deleting local files. Writing them is in local_write.c.
 */
#include "store/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limit.h"
#include "store/local_internal.h"
#include "store/location.h"

enum { DEEPEST_FOLDER = 200 };

lp_status lp_local_path(const char *location, const char **path, lp_error *err)
{
    *path = lp_location_local_path(location);
    if (!*path) {
        return lp_fail(err, LP_REFUSED, "%s names a host; a local URL starts with file:///",
                       location);
    }
    return LP_OK;
}

void lp_local_describe_error(const char *action, const char *location, int code, lp_error *err)
{
    const char *cause = code == ENOSPC   ? "the disk is full"
                        : code == EDQUOT ? "the disk quota is used up"
                                         : strerror(code);
    lp_error_set(err, "cannot %s %s: %s", action, location, cause);
}

static bool means_absent(int code)
{
    return code == ENOENT || code == ENOTDIR;
}

static lp_status fail_to_reach(const char *location, int code, lp_error *err)
{
    return means_absent(code) ? lp_fail(err, LP_NOT_FOUND, "%s does not exist", location)
                              : lp_local_fail("read", location, code, err);
}

static lp_status read_fully(int file, const char *location, int64_t offset, size_t length,
                            lp_buffer *out, lp_error *err)
{
    uint8_t *room = lp_buffer_reserve(out, length);
    if (!room) {
        lp_error_set_no_memory(err);
        lp_error_note(err, "reading %s", location);
        return LP_NO_MEMORY;
    }
    for (size_t done = 0; done < length;) {
        const ssize_t got = pread(file, room + done, length - done, offset + (int64_t)done);
        if (got == 0) {
            return lp_fail(err, LP_IO, "%s was cut short while it was being read", location);
        }
        if (got < 0 && errno != EINTR) {
            return lp_local_fail("read", location, errno, err);
        }
        done += got > 0 ? (size_t)got : 0;
    }
    out->len += length;
    return LP_OK;
}

static lp_status read_range(int file, const char *location, int64_t offset, size_t length,
                            lp_buffer *out, int64_t *object_size, lp_error *err)
{
    struct stat info;
    if (fstat(file, &info) != 0) {
        return lp_local_fail("read", location, errno, err);
    }
    if (!S_ISREG(info.st_mode)) {
        return lp_fail(err, LP_IO, "cannot read %s: it is %s", location,
                       S_ISDIR(info.st_mode) ? "a folder" : "not a regular file");
    }
    if (offset < LP_FROM_END) {
        return lp_fail(err, LP_CORRUPT, "cannot read %s at offset %" PRId64, location, offset);
    }
    const int64_t size = info.st_size;
    const int64_t available = size - LP_MIN(LP_MAX(offset, 0), size);
    length = LP_MIN(length, (size_t)available);
    LP_TRY(lp_limit_check(location, length, LP_LARGEST_WHOLE_FILE, err));
    if (object_size) {
        *object_size = size;
    }
    return read_fully(file, location, offset == LP_FROM_END ? size - (int64_t)length : offset,
                      length, out, err);
}

/* Four system calls: open, fstat, one pread of the exact size, close. */
static lp_status local_read(lp_store *store, const char *location, int64_t offset, size_t length,
                            lp_buffer *out, int64_t *object_size, lp_error *err)
{
    (void)store;
    const char *path;
    LP_TRY(lp_local_path(location, &path, err));
    /* Without O_NONBLOCK, a named pipe in a file's place would hang us. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return fail_to_reach(location, errno, err);
    }
    const lp_status status = read_range(file, location, offset, length, out, object_size, err);
    close(file);
    return status;
}

static lp_status local_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    return local_read(store, location, 0, SIZE_MAX, out, NULL, err);
}

static lp_object object_of(const char *location, const struct stat *info)
{
    return (lp_object){
        .location = location,
        .size = S_ISDIR(info->st_mode) ? 0 : info->st_size,
        .modified_ms = (int64_t)info->st_mtim.tv_sec * 1000 + info->st_mtim.tv_nsec / 1000000,
        .stamp = lp_local_stamp(info),
        .is_folder = S_ISDIR(info->st_mode),
        .is_link = S_ISLNK(info->st_mode),
    };
}

static lp_status local_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    (void)store;
    const char *path;
    LP_TRY(lp_local_path(location, &path, err));
    struct stat info;
    if (lstat(path, &info) != 0) {
        return fail_to_reach(location, errno, err);
    }
    const bool is_link = S_ISLNK(info.st_mode);
    if (is_link && stat(path, &info) != 0) {
        return fail_to_reach(location, errno, err);
    }
    *out = object_of(location, &info);
    out->is_link = is_link;
    return LP_OK;
}

typedef struct {
    bool recursive;
    lp_object_visitor visit;
    void *argument;
    lp_buffer location; /* of the entry at hand */
    int depth;
} listing;

static lp_status list_folder(listing *list, int parent, const char *name, lp_error *err);

static lp_status list_entry(listing *list, int folder, const char *name, lp_error *err)
{
    lp_buffer_text(&list->location, name);
    LP_TRY(lp_buffer_check(&list->location, err));
    const char *location = lp_buffer_string(&list->location);
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
        /* Writers' temporary files come and go while we look. */
        return errno == ENOENT ? LP_OK : lp_local_fail("read", location, errno, err);
    }
    if (S_ISDIR(info.st_mode) && list->recursive) {
        return list_folder(list, folder, name, err);
    }
    const lp_object object = object_of(location, &info);
    return list->visit(list->argument, &object, err);
}

static lp_status list_entries(listing *list, DIR *folder, lp_error *err)
{
    if (!lp_ends_with(lp_buffer_string(&list->location), "/")) {
        lp_buffer_byte(&list->location, '/');
    }
    const size_t prefix = list->location.len;
    for (;;) {
        list->location.len = prefix;
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) {
            return errno ? lp_local_fail("list", lp_buffer_string(&list->location), errno, err)
                         : LP_OK;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            LP_TRY(list_entry(list, dirfd(folder), entry->d_name, err));
        }
    }
}

static lp_status list_folder(listing *list, int parent, const char *name, lp_error *err)
{
    const char *location = lp_buffer_string(&list->location);
    if (list->depth == DEEPEST_FOLDER) {
        return lp_fail(err, LP_REFUSED, "folders are nested more than %d deep at %s",
                       DEEPEST_FOLDER, location);
    }
    /* Only the folder that was asked for may be a link. */
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | (list->depth > 0 ? O_NOFOLLOW : 0);
    const int descriptor = openat(parent, name, flags);
    if (descriptor < 0) {
        return means_absent(errno) ? LP_OK : lp_local_fail("list", location, errno, err);
    }
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        const int code = errno;
        close(descriptor);
        return lp_local_fail("list", location, code, err);
    }
    list->depth++;
    const lp_status status = list_entries(list, folder, err);
    list->depth--;
    closedir(folder);
    return status;
}

static lp_status local_list(lp_store *store, const char *folder, bool recursive,
                            lp_object_visitor visit, void *argument, lp_error *err)
{
    (void)store;
    const char *path;
    LP_TRY(lp_local_path(folder, &path, err));
    listing list = {.recursive = recursive, .visit = visit, .argument = argument};
    lp_buffer_text(&list.location, folder);
    const lp_status status = list_folder(&list, AT_FDCWD, path, err);
    lp_buffer_release(&list.location);
    return status;
}

static lp_status remove_one(const char *location, lp_error *err)
{
    const char *path;
    LP_TRY(lp_local_path(location, &path, err));
    return unlink(path) == 0 || means_absent(errno) ? LP_OK
                                                    : lp_local_fail("delete", location, errno, err);
}

static lp_status local_remove(lp_store *store, const char *const *locations, size_t count,
                              bool *removed, lp_error *err)
{
    (void)store;
    lp_status first_failure = LP_OK;
    lp_error later_error;
    for (size_t i = 0; i < count; i++) {
        const lp_status status =
            remove_one(locations[i], first_failure == LP_OK ? err : &later_error);
        first_failure = first_failure == LP_OK ? status : first_failure;
        if (removed) {
            removed[i] = status == LP_OK;
        }
    }
    return first_failure;
}

/* Follows the components of a path that does not exist, from the folder `resolved`. */
static const char *descend(lp_arena *arena, const char *resolved, const char *rest)
{
    while (resolved && *rest) {
        const lp_cursor part = lp_cursor_of(rest, strcspn(rest, "/"));
        if (lp_cursor_is(part, "..")) {
            resolved = lp_location_parent(arena, resolved);
        } else if (part.len > 0 && !lp_cursor_is(part, ".")) {
            const char *name = lp_arena_copy(arena, part);
            resolved = name ? lp_location_join(arena, resolved, name) : NULL;
        }
        rest += part.len + (rest[part.len] == '/');
    }
    return resolved;
}

/* An absent location is resolved as far as it exists, so that it keeps its name once made. */
static lp_status local_resolve(lp_store *store, const char *location, lp_arena *arena,
                               const char **out, lp_error *err)
{
    (void)store;
    const char *path;
    LP_TRY(lp_local_path(location, &path, err));
    char existing[PATH_MAX];
    char resolved[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof existing) {
        return lp_local_fail("resolve", location, ENAMETOOLONG, err);
    }
    memcpy(existing, path, length + 1);
    while (!realpath(length > 0 ? existing : ".", resolved)) {
        if (!means_absent(errno) || length == 0) {
            return lp_local_fail("resolve", location, errno, err);
        }
        do {
            existing[--length] = '\0';
        } while (length > 0 && existing[length - 1] != '/');
    }
    LP_TRY_ALLOC(*out = descend(arena, lp_arena_text(arena, resolved), path + length), err);
    return LP_OK;
}

static bool local_is_remote(lp_store *store, const char *location)
{
    (void)store;
    (void)location;
    return false;
}

static void local_destroy(lp_store *store)
{
    lp_free(store);
}

lp_status lp_local_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                              lp_error *err)
{
    (void)context;
    (void)settings;
    static const lp_store_ops ops = {
        .get = local_get,
        .read = local_read,
        .stat = local_stat,
        .list = local_list,
        .create = lp_local_create,
        .replace = lp_local_replace,
        .upload = lp_local_upload,
        .remove = local_remove,
        .copy = lp_local_link,
        .move = lp_local_move,
        .exchange = lp_local_exchange,
        .resolve = local_resolve,
        .is_remote = local_is_remote,
        .destroy = local_destroy,
    };
    lp_store *store = lp_alloc(sizeof *store);
    LP_TRY_ALLOC(store, err);
    store->ops = &ops;
    *out = store;
    return LP_OK;
}
