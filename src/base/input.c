#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 * 1024, PATIENCE_MS = 100 };

static lp_status read_all(lp_context *context, int descriptor, const char *name, lp_buffer *out,
                          lp_error *err)
{
    for (;;) {
        LP_TRY(lp_check_cancelled(context, err));
        if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, PATIENCE_MS) <= 0) {
            continue;
        }
        uint8_t *room = lp_buffer_reserve(out, PIECE_SIZE);
        LP_TRY_ALLOC(room, err);
        const ssize_t length = read(descriptor, room, PIECE_SIZE);
        if (length == 0) {
            return LP_OK;
        }
        if (length < 0 && errno != EINTR && errno != EAGAIN) {
            return lp_fail(err, LP_IO, "cannot read %s: %s", name, strerror(errno));
        }
        out->len += (size_t)LP_MAX(length, 0);
    }
}

lp_status lp_input_read(lp_context *context, const char *path, lp_buffer *out, lp_error *err)
{
    if (strcmp(path, "-") == 0) {
        return read_all(context, STDIN_FILENO, "standard input", out, err);
    }
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        const lp_status status = errno == ENOENT ? LP_NOT_FOUND : LP_IO;
        return lp_fail(err, status, "cannot read %s: %s", path, strerror(errno));
    }
    const lp_status status = read_all(context, descriptor, path, out, err);
    close(descriptor);
    return status;
}
