/*
 * hive_types.h: the types of a metastore's columns, as Hive and as Spark spell them.
 *
 * The fields have no ids, and all are optional but a map's key. LP_REFUSED names a type that is
 * not known.
 */
#pragma once

#include "codec/json.h"
#include "model/properties.h"
#include "model/schema.h"

/* From names, and types such as "array<struct<a:int>>". */
lp_status lp_hive_read_columns(const lp_properties *columns, lp_arena *arena, lp_field **out,
                               lp_error *err);

/* From the JSON of a Spark StructType. */
lp_status lp_hive_read_spark_schema(const lp_json *schema, lp_arena *arena, lp_field **out,
                                    lp_error *err);
