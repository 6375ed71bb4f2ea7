/*
 * journal.h: what was swapped in a folder. Entry N leads from version N - 1 to version N; version 0
 * is the folder as its writers made it. docs/folders.md gives the format.
 */
#pragma once

#include "codec/json.h"
#include "model/file.h"
#include "table/folder/workplace.h"

typedef struct {
    const char *name;
    int64_t size;
    int64_t modified_ms; /* in the folder; zero for a new file, whose name nobody else uses */
    uint32_t stamp;      /* zero if unknown */
    int64_t rows;        /* LP_UNKNOWN for a checksum or a summary, which goes with data files */
    const char *source;  /* where an entering file waits; recorded if it is restored */
} lp_swapped_file;

typedef LP_LIST(lp_swapped_file) lp_swapped_files;

/* Files of one folder, and those that take their place with the same rows. */
typedef struct {
    const char *folder; /* below the dataset; empty for its root */
    lp_swapped_files leaving;
    lp_swapped_files entering;
} lp_swap;

typedef struct {
    int64_t version;
    const char *id; /* of this attempt at the version */
    int64_t time_ms;
    const char *operation;
    const char *engine;
    lp_json *parameters;
    LP_LIST(lp_swap) swaps;
} lp_journal_entry;

/* The newest version. */
lp_status lp_journal_head(const lp_workplace *place, int64_t *out, lp_error *err);

/* These return NULL when out of memory. */
const char *lp_journal_location(const lp_workplace *place, int64_t version, lp_arena *arena);
const char *lp_journal_kept_location(const lp_workplace *place, int64_t version,
                                     const lp_swap *swap, size_t leaving, lp_arena *arena);

/* LP_REFUSED if a newer lakepack wrote it. */
lp_status lp_journal_read(const lp_workplace *place, const char *location, lp_arena *arena,
                          lp_journal_entry *out, lp_error *err);

/* The same for a version, leaving out the swaps beyond the workplace's scope. */
lp_status lp_journal_read_version(const lp_workplace *place, int64_t version, lp_arena *arena,
                                  lp_journal_entry *out, lp_error *err);

/* Atomic and durable. Only the holder of the workplace's lock may write. */
lp_status lp_journal_write(const lp_workplace *place, const char *location,
                           const lp_journal_entry *entry, lp_error *err);

/* Whether a listed file, which may be NULL, is still the one that was recorded. */
static inline bool lp_swapped_file_is(const lp_swapped_file *file, const lp_object *listed)
{
    return listed && listed->size == file->size && listed->modified_ms == file->modified_ms &&
           (file->stamp == 0 || listed->stamp == file->stamp);
}
