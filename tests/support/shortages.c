/*
 * shortages.c: lets lakepack-faulty run out of memory or of disk space at a chosen step.
 *
 * LAKEPACK_SHORTAGE is "memory:N" or "disk:N". The Nth allocation fails; or the Nth write to a file
 * is cut in half, and all later ones fail. SQLite's writes count too. With N of zero nothing fails,
 * and the last line of standard error is the number of steps.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "shortages.h"

static enum { NOTHING, MEMORY, DISK } scarce;
static long failing_step;
static atomic_long steps;

static void report_steps(void)
{
    fprintf(stderr, "\n%ld\n", atomic_load(&steps));
}

void stage_shortage(const char *setting)
{
    scarce = strncmp(setting, "memory:", strlen("memory:")) == 0 ? MEMORY : DISK;
    failing_step = strtol(strchr(setting, ':') + 1, NULL, 10);
    if (failing_step == 0) {
        atexit(report_steps);
    }
}

/* ---- Memory. The linker sends our own calls of realloc here; base/memory.c makes them all. ----
 */

void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

void *__wrap_realloc(void *memory, size_t size)
{
    return scarce == MEMORY && ++steps == failing_step ? NULL : __real_realloc(memory, size);
}

/* ---- Disk. These stand in front of the C library's, for the shared libraries too. ---- */

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* Shortens `*size` if the disk fills up during this write. False if nothing fits. */
static bool has_room(int descriptor, size_t *size)
{
    struct stat file;
    if (scarce != DISK || descriptor <= STDERR_FILENO || fstat(descriptor, &file) != 0 ||
        !S_ISREG(file.st_mode)) {
        return true;
    }
    const long step = ++steps;
    if (failing_step == 0 || step < failing_step) {
        return true;
    }
    *size = step == failing_step ? *size / 2 : 0;
    if (*size == 0) {
        errno = ENOSPC;
    }
    return *size > 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are reserved
ssize_t write(int descriptor, const void *bytes, size_t size)
{
    return has_room(descriptor, &size) ? NEXT(write)(descriptor, bytes, size) : -1;
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset)
{
    return has_room(descriptor, &size) ? NEXT(pwrite)(descriptor, bytes, size, offset) : -1;
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    return has_room(descriptor, &size) ? NEXT(pwrite64)(descriptor, bytes, size, offset) : -1;
}

ssize_t writev(int descriptor, const struct iovec *parts, int count)
{
    const size_t first = count > 0 ? parts[0].iov_len : 0;
    size_t fitting = first;
    if (!has_room(descriptor, &fitting)) {
        return -1;
    }
    return fitting < first ? NEXT(write)(descriptor, parts[0].iov_base, fitting)
                           : NEXT(writev)(descriptor, parts, count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
