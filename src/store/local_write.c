/*
 * local_write.c: writing local files so that they survive a loss of power.
 *
 * 1. A file is durable once its bytes, its folder, and the parent of every folder made for it
 *    have been synced.
 * 2. An object that readers look for by name is written and synced under a hidden name first, and
 *    then published by one atomic call. Nobody sees it half written.
 * 3. Once it is published it is never taken back: a later failure is an unknown outcome.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/random.h"
#include "store/local_internal.h"
#include "store/location.h"

enum { PARTS_PER_CALL = 256, WRITEBACK_STEP = 4 << 20 };

typedef struct {
    lp_upload base;
    lp_arena arena;
    const char *location; /* for messages */
    char *path;           /* of the file being written */
    int descriptor;       /* -1 once closed */
    int new_folders;      /* how many of the folders above it were missing, and are not synced */
    int64_t written;
    int64_t written_back;
    int write_error;   /* sticky, so that a file with a gap can never be finished */
    bool must_discard; /* `path` is ours, and nothing may keep it */
} new_file;

/* These helpers return zero or an errno. */

/* Makes the missing folders above a path, and counts them. The path is cut and mended in place. */
int lp_local_make_folders(char *path, int *missing)
{
    char *const end = path + strlen(path);
    char *cut = end;
    int code = ENOENT;
    /* Upwards until a folder can be made or is there, then down again. */
    while (code == ENOENT) {
        char *slash = strrchr(path, '/');
        if (!slash || slash == path) {
            break;
        }
        cut = slash;
        *cut = '\0';
        code = mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
        ++*missing;
    }
    while (cut < end) {
        *cut = '/';
        cut += strlen(cut);
        if (code == 0 && cut < end && mkdir(path, 0777) != 0 && errno != EEXIST) {
            code = errno;
        }
    }
    return code;
}

int lp_local_sync_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        /* A folder that we may write to but not read cannot be synced by anyone in our place. */
        return errno == EACCES ? 0 : errno;
    }
    /* Some network and user-space file systems have no such call for folders. */
    const int code = fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
    close(folder);
    return code;
}

static int sync_folders(new_file *file)
{
    const char *folder = file->path;
    for (int level = 0; level <= file->new_folders; level++) {
        folder = lp_location_parent(&file->arena, folder);
        const int code = folder ? lp_local_sync_folder(folder) : ENOMEM;
        if (code != 0) {
            return code;
        }
    }
    file->new_folders = 0;
    return 0;
}

static int open_exclusively(new_file *file)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    file->descriptor = open(file->path, flags, 0666);
    if (file->descriptor < 0 && errno == ENOENT) {
        const int code = lp_local_make_folders(file->path, &file->new_folders);
        if (code != 0) {
            return code;
        }
        file->descriptor = open(file->path, flags, 0666);
    }
    file->must_discard = file->descriptor >= 0;
    return file->descriptor >= 0 ? 0 : errno;
}

static int write_vectors(new_file *file, struct iovec *vectors, int count)
{
    while (count > 0) {
        const ssize_t result = writev(file->descriptor, vectors, count);
        if (result < 0 && errno != EINTR) {
            return errno;
        }
        size_t done = result > 0 ? (size_t)result : 0;
        file->written += (int64_t)done;
        for (; count > 0 && done >= vectors->iov_len; vectors++, count--) {
            done -= vectors->iov_len;
        }
        if (count > 0) {
            vectors->iov_base = (uint8_t *)vectors->iov_base + done;
            vectors->iov_len -= done;
        }
    }
    return 0;
}

/* The disk works while we compute, and the final sync finds little left to do. */
static void start_writeback(new_file *file)
{
#ifdef __linux__
    /* Whole steps only: the last page is still being filled. Errors come back from fsync. */
    const int64_t end = file->written - file->written % WRITEBACK_STEP;
    if (end > file->written_back) {
        sync_file_range(file->descriptor, file->written_back, end - file->written_back,
                        SYNC_FILE_RANGE_WRITE);
        file->written_back = end;
    }
#endif
}

static int write_parts(new_file *file, const lp_cursor *parts, size_t count)
{
    struct iovec vectors[PARTS_PER_CALL];
    for (size_t start = 0; start < count && file->write_error == 0; start += PARTS_PER_CALL) {
        const size_t batch = LP_MIN(count - start, PARTS_PER_CALL);
        for (size_t i = 0; i < batch; i++) {
            const lp_cursor part = parts[start + i];
            vectors[i] = (struct iovec){.iov_base = (void *)part.data, .iov_len = part.len};
        }
        file->write_error = write_vectors(file, vectors, (int)batch);
        start_writeback(file);
    }
    return file->write_error;
}

/* A full disk may show only now, and on NFS only at close. */
static int sync_and_close(new_file *file)
{
    if (file->write_error == 0 && fsync(file->descriptor) != 0) {
        file->write_error = errno;
    }
    if (close(file->descriptor) != 0 && file->write_error == 0 && errno != EINTR) {
        file->write_error = errno;
    }
    file->descriptor = -1;
    return file->write_error;
}

static void release(new_file *file)
{
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    if (file->must_discard) {
        unlink(file->path);
    }
    if (file->new_folders > 0) {
        sync_folders(file); /* other writers find these folders made, and rely on them */
    }
    lp_arena_release(&file->arena);
}

static lp_status report(const char *location, int code, lp_error *err)
{
    return code == 0 ? LP_OK : lp_local_fail("write", location, code, err);
}

static lp_status upload_write(lp_upload *upload, const lp_cursor *parts, size_t count,
                              lp_error *err)
{
    new_file *file = (new_file *)upload;
    return report(file->location, write_parts(file, parts, count), err);
}

static lp_status upload_finish(lp_upload *upload, lp_error *err)
{
    new_file *file = (new_file *)upload;
    LP_TRY(report(file->location, sync_and_close(file), err));
    LP_TRY(report(file->location, sync_folders(file), err));
    file->must_discard = false;
    return LP_OK;
}

static void upload_close(lp_upload *upload)
{
    release((new_file *)upload);
    lp_free(upload);
}

static lp_status start_upload(new_file *file, const char *location, lp_error *err)
{
    const char *path;
    LP_TRY(lp_local_path(location, &path, err));
    LP_TRY_ALLOC(file->location = lp_arena_text(&file->arena, location), err);
    LP_TRY_ALLOC(file->path = lp_arena_text(&file->arena, path), err);
    const int code = open_exclusively(file);
    return code == EEXIST ? lp_fail(err, LP_CONFLICT, "%s already exists", location)
                          : report(location, code, err);
}

lp_status lp_local_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err)
{
    (void)store;
    new_file *file = lp_alloc(sizeof *file);
    LP_TRY_ALLOC(file, err);
    *file = (new_file){
        .base = {.write = upload_write, .finish = upload_finish, .close = upload_close},
        .descriptor = -1,
    };
    const lp_status status = start_upload(file, location, err);
    if (status != LP_OK) {
        upload_close(&file->base);
        return status;
    }
    *out = &file->base;
    return LP_OK;
}

/* Every engine's listing skips a name that starts with a dot. */
static lp_status write_hidden(new_file *file, const char *target, lp_cursor body, lp_error *err)
{
    char uuid[LP_UUID_TEXT_SIZE];
    const int folder_length = (int)(lp_location_name(target) - target);
    file->path = lp_arena_format(&file->arena, "%.*s.lakepack-%s.tmp", folder_length, target,
                                 lp_uuid_new(uuid));
    LP_TRY_ALLOC(file->path, err);
    LP_TRY(report(file->location, open_exclusively(file), err));
    LP_TRY(report(file->location, write_parts(file, &body, 1), err));
    return report(file->location, sync_and_close(file), err);
}

static int rename_over(const char *from, const char *to)
{
    return rename(from, to) == 0 ? 0 : errno;
}

int lp_local_rename_if_absent(const char *from, const char *to)
{
#ifdef RENAME_NOREPLACE
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) {
        return errno;
    }
#endif
    /* NFS lacks the flag, but its links are atomic and never replace. */
    if (link(from, to) != 0) {
        return errno == EPERM ? ENOTSUP : errno;
    }
    unlink(from);
    return 0;
}

/* After any other error, such as EIO or a time-out on NFS, the new name may exist. */
static bool proves_not_published(int code)
{
    return code == EACCES || code == EPERM || code == EROFS || code == ENOSPC || code == EDQUOT ||
           code == ENAMETOOLONG || code == EISDIR || code == ENOTDIR;
}

typedef int (*renamer)(const char *from, const char *to);

static lp_status publish(new_file *file, lp_cursor body, renamer put_in_place, lp_error *err)
{
    const char *location = file->location;
    const char *target;
    LP_TRY(lp_local_path(location, &target, err));
    LP_TRY(write_hidden(file, target, body, err));

    int code = put_in_place(file->path, target);
    if (code == EEXIST) {
        return lp_fail(err, LP_CONFLICT, "%s already exists", location);
    }
    if (code == ENOTSUP) {
        return lp_fail(err, LP_REFUSED,
                       "cannot write %s safely: its file system has neither hard links nor a "
                       "rename that refuses to replace",
                       location);
    }
    if (proves_not_published(code)) {
        return report(location, code, err);
    }
    if (code == 0) {
        file->must_discard = false;
        code = sync_folders(file);
    }
    if (code != 0) {
        lp_local_describe_error("confirm the write of", location, code, err);
        return LP_OUTCOME_UNKNOWN;
    }
    return LP_OK;
}

static lp_status write_whole(const char *location, lp_cursor body, renamer put_in_place,
                             lp_error *err)
{
    new_file file = {.location = location, .descriptor = -1};
    const lp_status status = publish(&file, body, put_in_place, err);
    release(&file);
    return status;
}

lp_status lp_local_create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    (void)store;
    return write_whole(location, body, lp_local_rename_if_absent, err);
}

lp_status lp_local_replace(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    (void)store;
    return write_whole(location, body, rename_over, err);
}
