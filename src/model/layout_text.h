/*
 * layout_text.h: orders and partition fields, as users write them.
 *
 * A term is a column, which may be nested or quoted, or a transform of one: day(ts), bucket(16,
 * id). Spark's plurals and Trino's bucket(id, 16) are taken too. What is parsed lives in the arena.
 * LP_USAGE names an unknown or unorderable column, or a transform that does not fit, and suggests
 * the nearest that would do.
 */
#pragma once

#include "model/layout.h"

/* Terms, each with ASC or DESC and NULLS FIRST or LAST. As in Spark, nulls are the least values. */
lp_status lp_sort_order_parse(const char *text, const lp_field *schema, lp_arena *arena,
                              lp_order *out, lp_error *err);

/* At most `most` plain columns, for an order of that kind. */
lp_status lp_columns_parse(const char *text, lp_order_kind kind, size_t most,
                           const lp_field *schema, lp_arena *arena, lp_order *out, lp_error *err);

typedef LP_LIST(lp_partition_field) lp_partition_fields;

/* Appends the fields that `text` lists, each a term with an optional AS name. */
lp_status lp_partition_fields_add(const char *text, const lp_field *schema, lp_arena *arena,
                                  lp_partition_fields *fields, lp_error *err);

/* Removes the fields that `text` lists, each by its name or its term. */
lp_status lp_partition_fields_drop(const char *text, const lp_field *schema, lp_arena *arena,
                                   lp_partition_fields *fields, lp_error *err);

/* Both append what the functions above read back. */
void lp_term_format(const lp_field *schema, int32_t field_id, lp_transform transform,
                    lp_buffer *out);
void lp_sort_key_format(const lp_field *schema, const lp_sort_key *key, lp_buffer *out);
