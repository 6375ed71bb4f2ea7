/*
 * facts.h: the schema, row count and bounds of CSV and JSON files, found by reading all of them.
 *
 * Both readers see through gzip and UTF-16. The facts live in the arena. LP_CORRUPT or LP_REFUSED
 * says why a file is empty, half-written or foreign. docs/file-formats.md has the rules.
 */
#pragma once

#include "model/facts.h"
#include "store/store.h"

lp_status lp_csv_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                            lp_file_facts *out, lp_error *err);

lp_status lp_json_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                             lp_file_facts *out, lp_error *err);
