/*
 * facts.h: a Parquet file's schema, row count and column bounds, from its footer alone.
 */
#pragma once

#include "model/facts.h"
#include "store/store.h"

/*
 * Bounds are left out where the writer or the type makes them doubtful. They enclose the values,
 * but need not be among them. All that `out` holds lives in `arena`.
 *
 * LP_CORRUPT or LP_REFUSED: the file is half-written, foreign or unsupported.
 * LP_CONFLICT: it no longer has that size. LP_UNKNOWN takes any size.
 */
lp_status lp_parquet_read_facts(lp_store *store, const char *location, int64_t size,
                                lp_arena *arena, lp_file_facts *out, lp_error *err);
