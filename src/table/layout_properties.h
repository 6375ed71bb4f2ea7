/*
 * layout_properties.h: the parts of a layout that a format has no place for, as table properties.
 *
 * Each value is JSON, such as {"version":1,"columns":[{"id":4,"path":["device","os"]}]}. A column
 * is found by its field id where the table has such ids, so that it may be renamed.
 */
#pragma once

#include "codec/json.h"
#include "model/layout.h"

#define LP_CLUSTERING_PROPERTY "lakepack.cluster-by"
#define LP_DYNAMIC_PROPERTY "lakepack.dynamic-partition"

/* Sets `clustering` and `dynamic`. What cannot be read goes into `flaw` or `unsupported`. */
lp_status lp_layout_read_properties(const lp_properties *properties, const lp_field *schema,
                                    lp_arena *arena, lp_layout *layout, lp_error *err);

/* Makes the alteration's changes in `properties`, which must be the caller's own copy. */
lp_status lp_layout_alter_properties(const lp_alteration *alteration, const lp_field *schema,
                                     lp_arena *arena, lp_properties *properties, lp_error *err);

typedef enum { LP_NAMES_SHOWN, LP_NAMES_STORED } lp_path_names;

/* The names from the root down to a field, as an array. NULL when out of memory. */
lp_json *lp_layout_path_to_json(const lp_field *schema, int32_t id, lp_path_names names,
                                lp_arena *arena);
