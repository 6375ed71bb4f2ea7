/*
 * name_mapping.h: the names that a table's fields have in files without field ids.
 */
#pragma once

#include "table/iceberg/metadata.h"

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

void lp_ice_name_mapping_release(lp_ice_name_mapping *mapping);
