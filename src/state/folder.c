#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

lp_status lp_state_folder(lp_arena *arena, const char **out, lp_error *err)
{
    static const struct {
        const char *variable;
        const char *below;
    } choices[] = {
        {"LAKEPACK_STATE", ""},
        {"XDG_STATE_HOME", "/lakepack"},
        {"HOME", "/.local/state/lakepack"},
    };
    for (size_t i = 0; i < LP_COUNT(choices); i++) {
        const char *value = getenv(choices[i].variable);
        if (value && value[0]) {
            LP_TRY_ALLOC(*out = lp_arena_format(arena, "%s%s", value, choices[i].below), err);
            return LP_OK;
        }
    }
    return lp_fail(err, LP_NOT_FOUND, "there is no state folder: set LAKEPACK_STATE");
}

void lp_state_sync_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
}

lp_status lp_state_make_folder(const char *path, lp_error *err)
{
    char part[PATH_MAX];
    if (strlen(path) + sizeof "/.." > sizeof part) {
        return lp_fail(err, LP_IO, "cannot make the folder %s: %s", path, strerror(ENAMETOOLONG));
    }
    for (size_t end = 0; path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        if (mkdir(part, 0700) == 0) {
            memcpy(part + end, "/..", sizeof "/..");
            lp_state_sync_folder(part);
        } else if (errno != EEXIST) {
            return lp_fail(err, LP_IO, "cannot make the folder %s: %s", part, strerror(errno));
        }
    }
    return LP_OK;
}
