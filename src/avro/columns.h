/*
 * columns.h: an Avro schema as a table's columns, as Spark reads it.
 */
#pragma once

#include "avro/schema.h"
#include "model/schema.h"

/* Copies what it keeps. LP_REFUSED for a type that contains itself. */
lp_status lp_avro_columns(const lp_avro_type *schema, lp_arena *arena, const lp_field **out,
                          lp_error *err);
