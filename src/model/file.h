/*
 * file.h: a table's data files and the deletes that apply to them, in no format's terms.
 */
#pragma once

#include "model/order.h"
#include "model/partition.h"

/* For counts, sizes and ids that the table does not record. */
enum { LP_UNKNOWN = -1 };

typedef enum {
    LP_FILE_PARQUET,
    LP_FILE_ORC,
    LP_FILE_AVRO,
    LP_FILE_OTHER,
    LP_FILE_CSV, /* this and the next only in plain folders */
    LP_FILE_JSON,
} lp_file_format;

/* As results and flags spell it: "parquet". */
static inline const char *lp_file_format_name(lp_file_format format)
{
    static const char *const names[] = {"parquet", "orc", "avro", "other", "csv", "json"};
    return names[format];
}

/* What is known of one leaf column in one file. */
typedef struct {
    int32_t field_id; /* lp_field.id */
    int64_t bytes;
    int64_t values; /* nulls and NaNs included */
    int64_t nulls;
    int64_t nans;

    /*
     * In the field's current type, without NaN; null when unknown or when there is no value.
     * For a file that we wrote they are the exact extremes, and the table shortens them.
     */
    lp_value lower;
    lp_value upper;
} lp_column_stats;

typedef enum {
    LP_DELETE_VECTOR,    /* a Roaring bitmap of positions, in either format */
    LP_DELETE_POSITIONS, /* a file of (file_path, pos) rows */
    LP_DELETE_EQUALITY,  /* a file of keys */
} lp_delete_kind;

typedef struct {
    lp_delete_kind kind;
    lp_file_format format; /* of a position or equality file */
    const char *location;  /* NULL for an inline vector */
    int64_t size;          /* of the whole file, as recorded, or LP_UNKNOWN */
    int64_t rows;          /* a vector's cardinality; a file's records */

    /*
     * A stored vector is the `length` bytes at `offset`: a big-endian length, the magic and bitmap,
     * and a big-endian CRC-32. An inline one is the magic and bitmap alone.
     */
    int64_t offset;
    int64_t length;
    lp_cursor inline_vector;

    const int32_t *key_ids; /* the fields that an equality file compares */
    size_t key_count;
} lp_delete_file;

typedef struct {
    /* Where the store finds it. In Iceberg, exactly as recorded: position deletes name it so. */
    const char *location;
    lp_file_format format;
    int64_t size; /* as recorded, which is not always the truth */
    int64_t rows; /* before deletes, or LP_UNKNOWN */
    const lp_partition *partition;

    /* Grows with the time that its rows joined the table. Ties keep the order of the scan. */
    int64_t arrival;

    /* Row lineage: what rows inherit where the file stores nothing. LP_UNKNOWN if unassigned. */
    int64_t first_row_id;
    int64_t row_version;

    /* Exactly the deletes that apply to it. One delete file is one object, shared among files. */
    const lp_delete_file *const *deletes;
    size_t delete_count;
    int64_t deleted_rows; /* those known from metadata: vectors and file-scoped position deletes */

    /* Set within a task, in place of the deletes: a bit for each of the `deleted_rows`. */
    uint64_t *excluded;

    /* Set in files that we wrote, and in a scan that asks for statistics. */
    const lp_column_stats *columns;
    size_t column_count;
    const int64_t *split_offsets; /* where each row group starts; only in files that we wrote */
    size_t split_count;

    /* Set in a file that we wrote if its rows follow its task's order, be that a curve. */
    bool is_ordered;

    /* The order that the table records for its rows, or is to record; else NULL. */
    const lp_order *order;

    /* Another program clustered it, and the format reserves it for that one. Needs statistics. */
    bool is_claimed;

    const char *obstacle; /* static text: why its table forbids rewriting it; else NULL */
} lp_data_file;

typedef LP_LIST(const lp_data_file *) lp_file_list;
