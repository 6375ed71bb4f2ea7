/*
 * facts.h: the schema, row count and bounds in an ORC file's footer.
 */
#pragma once

#include "model/facts.h"
#include "store/store.h"

/*
 * The facts live in the arena. LP_CORRUPT or LP_REFUSED says why the file is empty, half-written
 * or foreign.
 */
lp_status lp_orc_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                            lp_file_facts *out, lp_error *err);
