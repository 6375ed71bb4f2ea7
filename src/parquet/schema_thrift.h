/*
 * schema_thrift.h: a schema as the footer stores it, a depth-first list of SchemaElement.
 */
#pragma once

#include "codec/thrift.h"
#include "parquet/schema.h"

lp_status lp_pq_schema_decode(lp_thrift_reader *in, lp_thrift_type type, lp_arena *arena,
                              lp_pq_schema *out, lp_error *err);

/* Writes each annotation both as a logical type and, for old readers, as a converted type. */
void lp_pq_schema_encode(const lp_pq_schema *schema, lp_thrift_writer *out, int id);
