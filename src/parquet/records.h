/*
 * records.h: whole rows as JSON trees, for small nested tables such as Delta's checkpoints.
 *
 * A struct is an object without its null fields, a list an array, and a map with string keys an
 * object. Dates and timestamps are text, as lp_value_format writes them; decimals exact numbers;
 * binary a string of its bytes.
 */
#pragma once

#include "codec/json.h"
#include "parquet/file.h"
#include "parquet/writer.h"

/* Whether to read a leaf. Groups with no leaf wanted are left out of the rows. */
typedef bool (*lp_pq_leaf_filter)(void *argument, const lp_pq_node *leaf);

/* Visits each row, which is valid for the call. A NULL filter reads every leaf. */
lp_status lp_pq_records_read(const lp_pq_file *file, lp_pq_leaf_filter wanted,
                             lp_json_visitor visit, void *argument, lp_error *err);

/* Appends rows to the writer's open row group. Members that its schema lacks are ignored. */
lp_status lp_pq_records_write(lp_pq_writer *writer, const lp_json *const *rows, size_t count,
                              lp_error *err);
