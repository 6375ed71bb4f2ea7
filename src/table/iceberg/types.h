/*
 * types.h: Iceberg's schemas, to and from JSON (Appendix C).
 */
#pragma once

#include "codec/json.h"
#include "model/row_rule.h"
#include "model/schema.h"

typedef struct {
    int64_t id;
    lp_field root;
    const lp_json *json;
    const char *unsupported_default; /* a field whose default lp_field cannot hold, or NULL */
    lp_row_rules rules;
} lp_ice_schema;

/* LP_REFUSED names a type that we do not know. The JSON is borrowed. */
lp_status lp_ice_schema_parse(const lp_json *json, lp_arena *arena, lp_ice_schema *out,
                              lp_error *err);

/* A direct child, or NULL. The search starts at the place where it is `likely` to be. */
lp_field *lp_ice_find_child(const lp_field *parent, int32_t id, size_t likely);

/* NULL, or a marked tree, when out of memory. `*last_id` rises to the highest id. */
lp_json *lp_ice_schema_to_json(const lp_field *schema, lp_arena *arena, int32_t *last_id);
