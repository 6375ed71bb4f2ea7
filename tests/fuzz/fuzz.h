/*
 * fuzz.h: what the libFuzzer targets share. A target may fail in any way but a crash, a leak, a
 * sanitizer's report or a long wait.
 */
#pragma once

#include "model/facts.h"
#include "store/store.h"

/* Each target defines this. The input is padded, as all our buffers are. */
void fuzz(lp_cursor input, lp_arena *arena);

/* A store that can only be read. Every location in it holds `contents`. */
lp_store *store_of_one_file(lp_cursor contents);

/*
 * The same for a folder, "/t". Each file starts with "\n>>>>" and its path below the folder, on a
 * line, so that a mutation may change its length.
 */
lp_store *store_of_folder(lp_cursor archive);

typedef lp_status facts_reader(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                               lp_file_facts *out, lp_error *err);

/* Reads a file's facts, and touches all that they point to. */
void fuzz_facts(facts_reader *read, lp_cursor file, lp_arena *arena);
