/*
 * predicate.h: a SQL condition on a table's rows, and what metadata can tell about it.
 *
 * A predicate is parsed from text, without a table; binding it to a schema gives a filter. Both
 * are immutable, live in the arena that they were given, and may be used from several threads.
 *
 * The language: = == != <> < <= > >= <=> between a column and a value, [NOT] IN, [NOT] BETWEEN,
 * [NOT] LIKE, IS [NOT] NULL, AND, OR, NOT and parentheses. A column may be nested, as device.os,
 * or taken by its day, as date(ts). A value is a number, 'text', TRUE, FALSE, NULL, X'00ff',
 * DATE '..', TIME '..', TIMESTAMP '..', current_date or current_timestamp (in UTC); a time may be
 * moved by + or - INTERVAL 7 DAYS.
 */
#pragma once

#include "model/file.h"
#include "model/schema.h"
#include "model/sql_lexer.h"

typedef struct lp_predicate lp_predicate;
typedef struct lp_filter lp_filter;

/* The whole text must be one predicate. LP_USAGE shows the line, a caret and what was expected. */
lp_status lp_predicate_parse(const char *text, lp_arena *arena, const lp_predicate **out,
                             lp_error *err);

/* For a statement's parser: takes a predicate, and stops at the first token that is not of it. */
lp_status lp_predicate_read(lp_lexer *lexer, const lp_predicate **out, lp_error *err);

/*
 * Parses, finds the columns, and reads each value as its column's type without rounding it: on a
 * long, `n < 1.5` is `n <= 1`. LP_USAGE names an unknown column and the nearest one, or a value
 * that cannot be of its column's type. The schema is borrowed. NULL text gives a NULL filter, which
 * every function below takes as TRUE.
 */
lp_status lp_filter_compile(const char *text, const lp_field *schema, lp_arena *arena,
                            const lp_filter **out, lp_error *err);

/* Whether a condition of the filter is on that column. */
bool lp_filter_uses(const lp_filter *filter, int32_t field_id);

/* For how many rows a filter is true. Whatever cannot be proved is LP_ROWS_SOME. */
typedef enum { LP_ROWS_NONE, LP_ROWS_SOME, LP_ROWS_ALL } lp_rows_matched;

/* From the partition's values, through their transforms. */
lp_rows_matched lp_filter_test_partition(const lp_filter *filter, const lp_partition *partition);

/* From the file's partition, and from its column statistics where it has them. */
lp_rows_matched lp_filter_test_file(const lp_filter *filter, const lp_data_file *file);

static inline bool lp_filter_may_match_partition(const lp_filter *filter,
                                                 const lp_partition *partition)
{
    return lp_filter_test_partition(filter, partition) != LP_ROWS_NONE;
}

static inline bool lp_filter_may_match_file(const lp_filter *filter, const lp_data_file *file)
{
    return lp_filter_test_file(filter, file) != LP_ROWS_NONE;
}

/*
 * LP_USAGE, naming the column and those that would do, unless every column of the filter is the
 * source of a partition field in one of the specs. A void transform does not count.
 */
lp_status lp_filter_check_partition_columns(const lp_filter *filter,
                                            const lp_partition_spec *const *specs,
                                            size_t spec_count, lp_error *err);
