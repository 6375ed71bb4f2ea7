/*
 * types.h: Iceberg's schemas and partition specs, to and from JSON (Appendix C).
 */
#pragma once

#include "codec/json.h"
#include "model/partition.h"
#include "model/row_rule.h"

typedef struct {
    int64_t id;
    lp_field root;
    const lp_json *json;
    const char *unsupported_default; /* a field whose default lp_field cannot hold, or NULL */
    lp_row_rules rules;
} lp_ice_schema;

typedef struct {
    lp_partition_spec spec;
    const lp_json *fields;       /* the array, as the table spells it */
    const lp_ice_schema *schema; /* the newest that has its source columns, if any does */
    const char *unsupported;     /* why no file can be added under it, or NULL */
} lp_ice_spec;

/* LP_REFUSED names a type that we do not know. The JSON is borrowed. */
lp_status lp_ice_schema_parse(const lp_json *json, lp_arena *arena, lp_ice_schema *out,
                              lp_error *err);

/* A direct child, or NULL. The search starts at the place where it is `likely` to be. */
lp_field *lp_ice_find_child(const lp_field *parent, int32_t id, size_t likely);

/* Source columns are looked for in `schemas` from the first on, since some have been dropped. */
lp_status lp_ice_spec_parse(int64_t id, const lp_json *fields, const lp_ice_schema *schemas,
                            size_t schema_count, lp_arena *arena, lp_ice_spec *out, lp_error *err);

/* Both give NULL, or a marked tree, when out of memory. `*last_id` rises to the highest id. */
lp_json *lp_ice_schema_to_json(const lp_field *schema, lp_arena *arena, int32_t *last_id);
lp_json *lp_ice_spec_fields_to_json(const lp_partition_spec *spec, lp_arena *arena,
                                    int32_t *last_id);
