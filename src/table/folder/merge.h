/*
 * merge.h: one schema for files that differ.
 *
 * Columns match by name: exactly, or else without regard to case. Types widen where no value is
 * lost. Where they cannot, text files' columns become strings; other columns keep the type that
 * they first had, and the conflict is recorded.
 */
#pragma once

#include "table/folder/inventory.h"

typedef struct {
    const lp_field *schema; /* ids count from 1, depth first; no field has a stored id */
    lp_texts conflicts;     /* for people: "id is long in some files and string in others" */
    const struct lp_merged_node *root;
    int32_t last_id;
    bool is_declared;
} lp_merged_schema;

/*
 * Merges the inventory's shapes, and tells each whether it fits. With a `declared` schema, which
 * may be NULL, that is the result. All that it makes lives in `arena`, and borrows the shapes.
 */
lp_status lp_merge_shapes(lp_inventory *inventory, const lp_field *declared, lp_arena *arena,
                          lp_merged_schema *out, lp_error *err);

/* How a shape's columns lie in the merged schema. */
typedef struct {
    struct lp_shape_column {
        const lp_field *merged; /* NULL if it has none, or conflicts */
        lp_type own;
    } * columns; /* by the shape's own ids */
    int32_t last_id;
    LP_LIST(int32_t) absent; /* top-level leaves that it lacks */
} lp_shape_map;

lp_status lp_merge_map(const lp_merged_schema *merged, const lp_shape *shape, lp_arena *arena,
                       lp_shape_map *out, lp_error *err);

/* Restates a file's statistics for the merged column. False if there is none. */
bool lp_merge_stats(const lp_shape_map *map, lp_column_stats *stats);
