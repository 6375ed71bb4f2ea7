/*
 * spec_json.h: a table's write spec, partition specs and orders, as plans carry them. What is read
 * lives in the arena, and borrows from the JSON.
 */
#pragma once

#include "codec/json.h"
#include "model/order.h"
#include "model/partition.h"
#include "model/write_spec.h"

/* Of an Iceberg or a Delta table: what only folders and drains set is left out. */
lp_json *lp_write_spec_to_json(const lp_write_spec *spec, lp_arena *arena);
lp_status lp_write_spec_from_json(const lp_json *json, lp_arena *arena, lp_write_spec *out,
                                  lp_error *err);

lp_json *lp_partition_spec_to_json(const lp_partition_spec *spec, lp_arena *arena);
lp_status lp_partition_spec_from_json(const lp_json *json, lp_arena *arena, lp_partition_spec *out,
                                      lp_error *err);

lp_json *lp_order_to_json(const lp_order *order, lp_arena *arena);
lp_status lp_order_from_json(const lp_json *json, lp_arena *arena, lp_order *out, lp_error *err);
