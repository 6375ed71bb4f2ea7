/*
 * facts.h: the schema and row count of an Avro data file. Avro records no bounds.
 */
#pragma once

#include "model/facts.h"
#include "store/store.h"

/*
 * Walks the blocks without decompressing them, so any codec will do. The facts live in the arena.
 * LP_CORRUPT or LP_REFUSED says why the file is empty, half-written or foreign.
 */
lp_status lp_avro_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                             lp_file_facts *out, lp_error *err);
