/*
 * metadata_file.h: the files in an Iceberg table's metadata folder, as objects in a store.
 */
#pragma once

#include "codec/json.h"
#include "store/store.h"

/* Parses a table metadata file, gzipped or not. */
lp_status lp_metadata_file_read(lp_store *store, const char *location, lp_arena *arena,
                                lp_json **out, lp_error *err);

/* The bytes of a metadata file, and the end of its name, as the table's properties ask. */
lp_status lp_metadata_file_encode(const lp_json *metadata, lp_buffer *out, lp_error *err);
const char *lp_metadata_file_suffix(const lp_json *metadata);

/* What the name of a file says. */
typedef enum {
    LP_METADATA_NAME_OTHER,   /* not a table metadata file */
    LP_METADATA_NAME_CATALOG, /* "00007-<uuid>.metadata.json", or any other stem */
    LP_METADATA_NAME_COUNTED, /* "v7.metadata.json" */
} lp_metadata_name;

/* `*version` is -1 if the name has no number. */
lp_metadata_name lp_metadata_file_classify(const char *location, int64_t *version);
bool lp_is_metadata_file(const char *location);

/* Where the table's new metadata files go. NULL when out of memory. */
const char *lp_metadata_file_locate(const lp_json *metadata, const char *name, lp_arena *arena);

/*
 * Writes a file under a random name that nothing references yet. This is no commit, so it never
 * gives LP_CONFLICT or LP_OUTCOME_UNKNOWN.
 */
lp_status lp_metadata_file_write_fresh(lp_store *store, const char *location, lp_cursor body,
                                       lp_error *err);

/* Deletes files that nothing references. One that stays is an orphan, which harms no reader. */
void lp_metadata_file_discard(lp_store *store, const char *const *locations, size_t count);
