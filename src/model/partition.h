/*
 * partition.h: which files belong together. A partition is a spec and typed values; the name of
 * a folder never decides it.
 */
#pragma once

#include "base/map.h"
#include "model/transform.h"

typedef struct {
    const char *name;
    int32_t id;        /* Iceberg's partition field id */
    int32_t source_id; /* the lp_field that it derives from, which may since have been dropped */
    lp_transform transform;
    lp_type source_type;
    lp_type type;
} lp_partition_field;

typedef struct {
    int32_t id;
    const lp_partition_field *fields;
    size_t field_count;
} lp_partition_spec;

typedef struct {
    const lp_partition_spec *spec;
    const lp_value *values; /* one for each field of the spec */

    /*
     * The values as the table spelled them (NULL for null), where it stores text. They are written
     * back as they are, since a timestamp without a zone has no other faithful form. May be NULL.
     */
    const char *const *spellings;

    size_t index; /* its place in its lp_partition_set */
} lp_partition;

/* Makes equal partitions one object, so that they compare by address. Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_map by_key; /* entry i holds the partition with index i */
    lp_buffer key;
} lp_partition_set;

/* Copies the values and spellings of a new partition. The spec is borrowed. Not thread-safe. */
lp_status lp_partition_intern(lp_partition_set *set, const lp_partition_spec *spec,
                              const lp_value *values, const char *const *spellings,
                              const lp_partition **out, lp_error *err);
void lp_partition_set_release(lp_partition_set *set);

/* The first field whose value should be text, but is not UTF-8; or NULL. */
const lp_partition_field *lp_partition_find_bad_text(const lp_partition *partition);

/* By spec, then by value. */
int lp_partition_compare(const lp_partition *a, const lp_partition *b);

/* Appends one value for people: a month as "2026-10", an hour as "2026-10-01-14". */
void lp_partition_format_value(const lp_partition *partition, size_t field, lp_buffer *out);

/* Appends "day=2026-10-01/country=us", for people. Nothing if there are no fields. */
void lp_partition_format(const lp_partition *partition, lp_buffer *out);

/*
 * Appends the folders for new files, each ending in a slash: the same, percent-escaped and cut
 * to a length that file systems take, with `null_name` for nulls. Spellings are used if present.
 */
void lp_partition_format_folders(const lp_partition *partition, const char *null_name,
                                 lp_buffer *out);
