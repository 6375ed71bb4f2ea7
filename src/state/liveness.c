#include "state/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/random.h"
#include "state/folder.h"

static struct flock byte_of(int64_t id)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1};
}

static lp_status lock_byte(lp_arena *scratch, lp_liveness *out, lp_error *err)
{
    const char *folder;
    LP_TRY(lp_state_folder(scratch, &folder, err));
    const char *path = lp_arena_format(scratch, "%s/liveness.lock", folder);
    LP_TRY_ALLOC(path, err);
    const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        return lp_fail(err, LP_IO, "cannot open %s: %s", path, strerror(errno));
    }
    const int64_t id = (int64_t)(lp_random_u64() >> 2) + 1;
    struct flock byte = byte_of(id);
    if (fcntl(descriptor, F_OFD_SETLK, &byte) != 0) {
        lp_error_set(err, "cannot lock %s: %s", path, strerror(errno));
        close(descriptor);
        return LP_IO;
    }
    *out = (lp_liveness){.id = id, .descriptor = descriptor};
    return LP_OK;
}

lp_status lp_liveness_announce(lp_liveness *out, lp_error *err)
{
    lp_arena scratch = {0};
    const lp_status status = lock_byte(&scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}

bool lp_liveness_sees(const lp_liveness *own, int64_t id)
{
    struct flock byte = byte_of(id);
    return fcntl(own->descriptor, F_OFD_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
}

void lp_liveness_withdraw(lp_liveness *own)
{
    if (own->id != 0) {
        close(own->descriptor);
    }
    *own = (lp_liveness){0};
}
