/*
 * partition_spec.h: Iceberg's partition specs, to and from JSON (Appendix C).
 */
#pragma once

#include "model/partition.h"
#include "table/iceberg/types.h"

typedef struct {
    lp_partition_spec spec;
    const lp_json *fields;       /* the array, as the table spells it */
    const lp_ice_schema *schema; /* the newest that has its source columns, if any does */
    const char *unsupported;     /* why no file can be added under it, or NULL */
} lp_ice_spec;

/* Source columns are looked for in `schemas` from the first on, since some have been dropped. */
lp_status lp_ice_spec_parse(int64_t id, const lp_json *fields, const lp_ice_schema *schemas,
                            size_t schema_count, lp_arena *arena, lp_ice_spec *out, lp_error *err);

/* NULL, or a marked tree, when out of memory. `*last_id` rises to the highest id. */
lp_json *lp_ice_spec_fields_to_json(const lp_partition_spec *spec, lp_arena *arena,
                                    int32_t *last_id);
