/*
 * digest.h: a fingerprint of a set of rows that ignores their order, and the files, encodings and
 * physical types that hold them. Equal rows count as often as they occur.
 */
#pragma once

#include "model/file.h"
#include "model/write_spec.h"
#include "store/store.h"

/* Zero is the digest of no rows. */
typedef struct {
    int64_t rows;
    uint64_t sum[2];
} lp_digest;

/*
 * Decodes the live rows of Parquet files, as the columns of `spec->schema`, and adds them to
 * `digest`. Adds the files' bytes to the context's progress if `report_progress` is set.
 */
lp_status lp_digest_files(lp_context *context, lp_store *store, const lp_write_spec *spec,
                          const lp_file_list *files, bool report_progress, lp_digest *digest,
                          lp_error *err);
