/*
 * facts.h: the schema, row count and bounds of CSV and JSON files, found by reading all of them.
 *
 * The readers see through gzip and UTF-16. The facts live in the arena. LP_CORRUPT or LP_REFUSED
 * says why a file is empty, half-written or foreign. docs/file-formats.md has the rules.
 */
#pragma once

#include "model/declaration.h"
#include "model/facts.h"
#include "store/store.h"

lp_status lp_csv_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                            lp_file_facts *out, lp_error *err);

lp_status lp_json_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                             lp_file_facts *out, lp_error *err);

/* Where lp_declares_text holds. The columns have its names, and the types that their values have.
 */
lp_status lp_declared_text_read_facts(lp_store *store, const char *location, int64_t size,
                                      const lp_declaration *declaration, lp_arena *arena,
                                      lp_file_facts *out, lp_error *err);
