/*
 * scratch_file.h: a temporary file without a name, which goes when it is closed or the process
 * dies.
 */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

/* Zero is closed. */
typedef struct {
    const char *directory;
    int descriptor;
    atomic_int_least64_t size;
} lp_scratch_file;

/* In the context's spill directory, else in $TMPDIR, else in /tmp. */
lp_status lp_scratch_open(lp_scratch_file *file, const lp_context *context, lp_error *err);

/* Both may be called from several threads at once. */
lp_status lp_scratch_append(lp_scratch_file *file, lp_cursor bytes, int64_t *offset, lp_error *err);
lp_status lp_scratch_read(const lp_scratch_file *file, int64_t offset, size_t length, uint8_t *out,
                          lp_error *err);

void lp_scratch_close(lp_scratch_file *file);
