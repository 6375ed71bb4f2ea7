/*
 * partition.h: partition values, which the log holds as text
 * (PROTOCOL.md, "Partition Value Serialization").
 */
#pragma once

#include "table/delta/table.h"

/* Sets `values->typed`, once, to a partition of the table's set. */
lp_status lp_delta_partition_resolve(lp_delta_table *table, lp_delta_partition_values *values,
                                     lp_error *err);

/* The value of "partitionValues": as the table spelled them, if it has. NULL has no values. */
lp_json *lp_delta_partition_json(const lp_delta_table *table, const lp_partition *partition,
                                 lp_arena *arena);

/* The value of "partitionValues_parsed", for lp_pq_records_write. */
lp_json *lp_delta_partition_parsed_json(const lp_delta_table *table, const lp_partition *partition,
                                        lp_arena *arena);
