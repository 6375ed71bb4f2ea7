#include "base/scratch_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static lp_status fail(const char *directory, const char *action, int code, lp_error *err)
{
    return lp_fail(err, LP_IO,
                   "cannot %s a temporary file in %s: %s; choose another --spill-dir, or raise "
                   "--memory",
                   action, directory, strerror(code));
}

static const char *directory_of(const lp_context *context)
{
    const char *directory = context->spill_dir ? context->spill_dir : getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

lp_status lp_scratch_open(lp_scratch_file *file, const lp_context *context, lp_error *err)
{
    const char *directory = directory_of(context);
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/lakepack-spill-XXXXXX", directory) >= (int)sizeof path) {
        return fail(directory, "create", ENAMETOOLONG, err);
    }
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        return fail(directory, "create", errno, err);
    }
    unlink(path);
    *file = (lp_scratch_file){.directory = directory, .descriptor = descriptor};
    return LP_OK;
}

lp_status lp_scratch_append(lp_scratch_file *file, lp_cursor bytes, int64_t *offset, lp_error *err)
{
    *offset = atomic_fetch_add(&file->size, (int64_t)bytes.len);
    for (size_t done = 0; done < bytes.len;) {
        const ssize_t written =
            pwrite(file->descriptor, bytes.data + done, bytes.len - done, *offset + (off_t)done);
        if (written < 0 && errno != EINTR) {
            return fail(file->directory, "write", errno, err);
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return LP_OK;
}

lp_status lp_scratch_read(const lp_scratch_file *file, int64_t offset, size_t length, uint8_t *out,
                          lp_error *err)
{
    for (size_t done = 0; done < length;) {
        const ssize_t got =
            pread(file->descriptor, out + done, length - done, offset + (off_t)done);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return fail(file->directory, "read", got == 0 ? EIO : errno, err);
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return LP_OK;
}

void lp_scratch_close(lp_scratch_file *file)
{
    if (file->directory) {
        close(file->descriptor);
    }
    *file = (lp_scratch_file){0};
}
