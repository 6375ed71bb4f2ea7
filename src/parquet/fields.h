/*
 * fields.h: a Parquet file's schema as a table's columns.
 */
#pragma once

#include "parquet/schema.h"

/*
 * Ids count from 1, depth first, and names are borrowed. `leaf_fields` has room for each leaf,
 * and is told its field; that of a variant's part is NULL.
 */
lp_status lp_pq_schema_to_fields(const lp_pq_schema *schema, lp_arena *arena, const lp_field **out,
                                 const lp_field **leaf_fields, lp_error *err);
