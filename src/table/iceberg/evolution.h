/*
 * evolution.h: the partition spec that follows a table's current one ("Partition Evolution").
 */
#pragma once

#include "table/iceberg/metadata.h"

/*
 * Gives the wanted fields their ids, names and places. The result has the id of an equal spec, if
 * the table has one, else the next free id. LP_USAGE if a name is taken.
 */
lp_status lp_ice_evolve_spec(const lp_ice_metadata *metadata, const lp_partition_spec *wanted,
                             lp_arena *arena, lp_partition_spec *out, lp_error *err);
