/*
 * name_mapping.h: the names that a table's fields have in files without field ids.
 */
#pragma once

#include "table/iceberg/metadata.h"

#define LP_ICE_NAME_MAPPING "schema.name-mapping.default"

/* Zero is empty. */
typedef struct {
    lp_map by_id;
} lp_ice_name_mapping;

/* Reads schema.name-mapping.default, if the table has it. Release it after a failure too. */
lp_status lp_ice_name_mapping_read(lp_ice_name_mapping *mapping, const lp_ice_metadata *metadata,
                                   lp_arena *arena, lp_error *err);

/* Adds the field's names to its aliases. They live in the arena that the mapping was read into. */
lp_status lp_ice_name_mapping_apply(const lp_ice_name_mapping *mapping, lp_field *field,
                                    lp_arena *arena, lp_error *err);

/* The mapping that gives each field under `parent` its own name. NULL when out of memory. */
lp_json *lp_ice_name_mapping_of(const lp_field *parent, lp_arena *arena);

void lp_ice_name_mapping_release(lp_ice_name_mapping *mapping);
