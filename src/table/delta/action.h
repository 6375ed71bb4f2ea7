/*
 * action.h: add and remove actions, in a form small enough to keep for a whole table.
 * Statistics and tags stay in the log; lp_delta_snapshot_each_add fetches them.
 */
#pragma once

#include "model/properties.h"
#include "table/delta/vector.h"

/* One spelling of a partition, shared by the actions of a log file that use it. */
typedef struct {
    lp_properties texts;       /* by physical name; NULL for null; see lp_delta_spelling_json */
    const lp_partition *typed; /* kept by lp_delta_partition_resolve */
} lp_delta_partition_values;

typedef struct lp_delta_file {
    const char *path;                     /* exactly as the log has it */
    lp_delta_vector *vector;              /* or NULL */
    lp_delta_partition_values *partition; /* NULL in a remove that has none */
    bool is_live;                         /* an add, not a remove */
    bool changes_data;
    int64_t version; /* of the commit or checkpoint that holds it */
    int64_t time_ms; /* modificationTime or deletionTimestamp; else zero */

    /* LP_UNKNOWN where absent. */
    int64_t size;
    int64_t rows;
    int64_t base_row_id;
    int64_t row_version;

    struct lp_delta_file *next; /* in its log file */
} lp_delta_file;

/* What parsing the actions of one log file shares. Zero with an arena is ready. */
typedef struct {
    lp_arena *arena;
    lp_map partitions;
    lp_buffer key;
} lp_delta_file_parser;

/* `json` is the value of "add" or "remove". */
lp_status lp_delta_file_parse(lp_delta_file_parser *parser, const lp_json *json, bool is_live,
                              lp_delta_file **out, lp_error *err);
void lp_delta_file_parser_release(lp_delta_file_parser *parser);

/* A logical file's identity: its path and its vector. Empty when out of memory. */
lp_cursor lp_delta_file_key(const char *path, const lp_delta_vector *vector, lp_arena *arena);

/* The value of "remove" for a live file or a tombstone. */
lp_json *lp_delta_remove_json(const lp_delta_file *file, int64_t time_ms, bool data_change,
                              lp_arena *arena);

/* {"name": value} */
lp_json *lp_delta_action(const char *name, lp_json *value, lp_arena *arena);

/* Appends an action as one line of a commit. */
lp_status lp_delta_action_write(const char *name, lp_json *value, lp_arena *arena, lp_buffer *out,
                                lp_error *err);

/*
 * A partition value may hold NUL, which a C string cannot. A spelling has the bytes C0 80 in its
 * place, which no UTF-8 text contains. This undoes a spelling.
 */
lp_json *lp_delta_spelling_json(const char *spelling, lp_arena *arena);
