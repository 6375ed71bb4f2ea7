/*
 * camel.h: between the snake_case of results and the camelCase of REST.
 */
#pragma once

#include "codec/json.h"

/* Renames a result's keys in place, but for those that are users' own. Sticky, as in json.h. */
void lp_camel_rename_result(lp_arena *arena, lp_json *result);

/* Renames, in place, the properties that a JSON Schema describes. */
void lp_camel_rename_schema(lp_arena *arena, lp_json *schema);

/* Gives a value's keys the names that its schema has. LP_USAGE for a key that it has not. */
lp_status lp_camel_read(lp_json *value, const lp_json *schema, lp_error *err);
