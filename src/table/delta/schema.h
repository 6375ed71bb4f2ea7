/*
 * schema.h: a table's schemaString (PROTOCOL.md, "Schema Serialization Format").
 */
#pragma once

#include "codec/json.h"
#include "model/row_rule.h"

typedef struct {
    lp_field root;
    int32_t last_id; /* fields are numbered from one, in the order written */
    lp_row_rules rules;
} lp_delta_schema;

/*
 * With `mapped`, stored names and ids are those of column mapping. A type, or a change of type,
 * that we do not know is LP_REFUSED.
 */
lp_status lp_delta_schema_parse(const char *text, bool mapped, lp_arena *arena,
                                lp_delta_schema *out, lp_error *err);

/* The schema as JSON, without column mapping. LP_REFUSED for a type that Delta lacks. */
lp_status lp_delta_schema_json(const lp_field *root, lp_arena *arena, lp_json **out, lp_error *err);

/* A direct child by its name in files and in the log, or NULL. */
const lp_field *lp_delta_stored_child(const lp_field *parent, const char *stored_name);

/* Whether files written for `before` mean the same under `after`: it only has more fields. */
bool lp_delta_schema_extends(const lp_field *before, const lp_field *after);
