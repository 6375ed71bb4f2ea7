/*
 * layout.h: the partition columns that the names of a folder's directories spell.
 */
#pragma once

#include "base/map.h"
#include "model/partition.h"
#include "model/schema.h"

typedef struct {
    const char *key;    /* as the directories spell it, unescaped; "dir0" for a plain level */
    const char *column; /* its name in the schema */
    lp_type type;
    bool is_plain;
    const lp_field *stored; /* the files' own column of that name, or NULL */
    unsigned possible;      /* while inferring: the types that every value so far could be */
} lp_folder_key;

/* Zero is empty. It lives in the arena that it was made with. */
typedef struct {
    LP_LIST(lp_folder_key) keys;
} lp_folder_layout;

/*
 * Finds the keys in the paths of directories, in order, and the type of each: that of the column
 * of its name in `data_schema`, which may be NULL; else the first of int, long, date, timestamp and
 * double that every value is, if they stay distinct as that; else string. Plain levels are strings.
 */
lp_status lp_folder_layout_infer(const lp_texts *paths, const lp_field *data_schema,
                                 lp_arena *arena, lp_folder_layout *out, lp_error *err);

/* Takes a struct's children as the keys. */
lp_status lp_folder_layout_declare(const lp_field *keys, lp_arena *arena, lp_folder_layout *out,
                                   lp_error *err);

/* Appends a column for each key that is not stored to a copy of `data_schema`. */
lp_status lp_folder_layout_bind(const lp_folder_layout *layout, const lp_field *data_schema,
                                lp_arena *arena, const lp_field **schema,
                                const lp_partition_spec **spec, lp_error *err);

/*
 * The partition that a path spells. A key that it lacks is null, unless the path is only the start
 * of a longer one or the files may hold that column. Then, as for a value that is not of its type,
 * the partition gets a spec of its own, in which that field says nothing.
 */
lp_status lp_folder_layout_read(const lp_folder_layout *layout, const lp_partition_spec *spec,
                                const char *path, bool is_start, lp_arena *arena, lp_partition *out,
                                lp_error *err);

/* Appends the path at which Hive would put a partition. A NULL value is null. */
void lp_folder_layout_spell(const lp_field *keys, const char *const *values, lp_buffer *out);
