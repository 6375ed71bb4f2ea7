#include "parquet/schema.h"

#include <stdio.h>
#include <strings.h>

/* ---- Indexing ---- */

static lp_status place(lp_pq_node *node, const lp_pq_node *parent, size_t *leaves, lp_error *err)
{
    node->parent = parent;
    node->definition_level = 0;
    node->repetition_level = 0;
    if (parent) {
        if (parent->definition_level == UINT8_MAX) {
            return lp_fail(err, LP_REFUSED, "columns are nested more than %d deep", LP_MAX_NESTING);
        }
        node->definition_level = parent->definition_level + (node->repetition != LP_PQ_REQUIRED);
        node->repetition_level = parent->repetition_level + (node->repetition == LP_PQ_REPEATED);
    }
    node->first_leaf = *leaves;
    *leaves += node->physical != LP_PQ_GROUP;
    for (size_t i = 0; i < node->child_count; i++) {
        LP_TRY(place(&node->children[i], node, leaves, err));
    }
    node->leaf_count = *leaves - node->first_leaf;
    return LP_OK;
}

static void collect_leaves(const lp_pq_node *node, const lp_pq_node **leaves)
{
    if (node->physical != LP_PQ_GROUP) {
        leaves[node->first_leaf] = node;
    }
    for (size_t i = 0; i < node->child_count; i++) {
        collect_leaves(&node->children[i], leaves);
    }
}

lp_status lp_pq_schema_index(lp_pq_node *root, lp_arena *arena, lp_pq_schema *out, lp_error *err)
{
    *out = (lp_pq_schema){.root = root};
    LP_TRY(place(root, NULL, &out->leaf_count, err));
    LP_TRY_ALLOC(out->leaves = LP_NEW(arena, const lp_pq_node *, out->leaf_count), err);
    collect_leaves(root, out->leaves);
    return LP_OK;
}

/* ---- From a table's fields ---- */

static int32_t edge_algorithm(const char *name)
{
    static const char *const names[] = {"spherical", "vincenty", "thomas", "andoyer", "karney"};
    for (size_t i = 0; name && i < LP_COUNT(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            return (int32_t)i;
        }
    }
    return 0;
}

static void store_decimal(const lp_type *type, lp_pq_node *node)
{
    node->logical =
        (lp_pq_logical){.kind = LP_PQ_DECIMAL, .precision = type->precision, .scale = type->scale};
    if (type->precision <= 9) {
        node->physical = LP_PQ_INT32;
    } else if (type->precision <= 18) {
        node->physical = LP_PQ_INT64;
    } else {
        node->physical = LP_PQ_FIXED;
        node->length = (int32_t)lp_decimal_length_for_precision(type->precision);
    }
}

static void store_primitive(const lp_type *type, lp_pq_node *node)
{
    static const struct {
        lp_pq_physical physical;
        lp_pq_logical logical;
    } forms[] = {
        [LP_TYPE_BOOLEAN] = {LP_PQ_BOOLEAN, {0}},
        [LP_TYPE_INT8] = {LP_PQ_INT32, {.kind = LP_PQ_INTEGER, .bits = 8}},
        [LP_TYPE_INT16] = {LP_PQ_INT32, {.kind = LP_PQ_INTEGER, .bits = 16}},
        [LP_TYPE_INT32] = {LP_PQ_INT32, {0}},
        [LP_TYPE_INT64] = {LP_PQ_INT64, {0}},
        [LP_TYPE_FLOAT] = {LP_PQ_FLOAT, {0}},
        [LP_TYPE_DOUBLE] = {LP_PQ_DOUBLE, {0}},
        [LP_TYPE_DATE] = {LP_PQ_INT32, {.kind = LP_PQ_DATE}},
        [LP_TYPE_TIME] = {LP_PQ_INT64, {.kind = LP_PQ_TIME, .unit = LP_PQ_MICROS}},
        [LP_TYPE_TIMESTAMP] = {LP_PQ_INT64, {.kind = LP_PQ_TIMESTAMP}},
        [LP_TYPE_STRING] = {LP_PQ_BYTE_ARRAY, {.kind = LP_PQ_STRING}},
        [LP_TYPE_BINARY] = {LP_PQ_BYTE_ARRAY, {0}},
        [LP_TYPE_FIXED] = {LP_PQ_FIXED, {0}},
        [LP_TYPE_UUID] = {LP_PQ_FIXED, {.kind = LP_PQ_UUID}},
        [LP_TYPE_GEOMETRY] = {LP_PQ_BYTE_ARRAY, {.kind = LP_PQ_GEOMETRY}},
        [LP_TYPE_GEOGRAPHY] = {LP_PQ_BYTE_ARRAY, {.kind = LP_PQ_GEOGRAPHY}},
    };
    node->physical = forms[type->kind].physical;
    node->logical = forms[type->kind].logical;
    if (type->kind == LP_TYPE_DECIMAL) {
        store_decimal(type, node);
    } else if (type->kind == LP_TYPE_TIMESTAMP) {
        node->logical.unit = type->nanos ? LP_PQ_NANOS : LP_PQ_MICROS;
        node->logical.utc = type->utc;
    } else if (type->kind == LP_TYPE_GEOMETRY || type->kind == LP_TYPE_GEOGRAPHY) {
        node->logical.crs = type->crs;
        node->logical.algorithm = edge_algorithm(type->algorithm);
    } else if (node->physical == LP_PQ_FIXED) {
        node->length = type->kind == LP_TYPE_UUID ? 16 : type->length;
    }
}

/* Whether a column has anything to store. */
static bool has_leaves(const lp_field *field)
{
    if (field->type.kind != LP_TYPE_STRUCT) {
        return field->type.kind != LP_TYPE_VOID;
    }
    for (size_t i = 0; i < field->child_count; i++) {
        if (has_leaves(&field->children[i])) {
            return true;
        }
    }
    return false;
}

static lp_pq_node bare_node(const char *name, lp_pq_repetition repetition, lp_pq_physical physical)
{
    return (lp_pq_node){
        .name = name, .field_id = LP_NO_ID, .repetition = repetition, .physical = physical};
}

static lp_status add_children(lp_pq_node *group, size_t count, lp_arena *arena, lp_error *err)
{
    group->child_count = count;
    LP_TRY_ALLOC(group->children = LP_NEW(arena, lp_pq_node, count), err);
    return LP_OK;
}

static lp_status store_field(const lp_field *field, lp_arena *arena, lp_pq_node *node,
                             lp_error *err);

static lp_status store_struct(const lp_field *field, lp_arena *arena, lp_pq_node *node,
                              lp_error *err)
{
    LP_TRY(add_children(node, field->child_count, arena, err));
    node->child_count = 0;
    for (size_t i = 0; i < field->child_count; i++) {
        if (has_leaves(&field->children[i])) {
            LP_TRY(
                store_field(&field->children[i], arena, &node->children[node->child_count], err));
            node->child_count++;
        }
    }
    return LP_OK;
}

static lp_status store_collection(const lp_field *field, lp_arena *arena, lp_pq_node *node,
                                  lp_error *err)
{
    const bool is_map = field->type.kind == LP_TYPE_MAP;
    node->logical.kind = is_map ? LP_PQ_MAP : LP_PQ_LIST;
    LP_TRY(add_children(node, 1, arena, err));
    lp_pq_node *entries = &node->children[0];
    *entries = bare_node(is_map ? "key_value" : "list", LP_PQ_REPEATED, LP_PQ_GROUP);
    LP_TRY(add_children(entries, field->child_count, arena, err));
    for (size_t i = 0; i < field->child_count; i++) {
        if (!has_leaves(&field->children[i])) {
            return lp_fail(err, LP_REFUSED,
                           "the column %s holds only void, which Parquet cannot store",
                           field->name);
        }
        LP_TRY(store_field(&field->children[i], arena, &entries->children[i], err));
    }
    entries->children[0].name = is_map ? "key" : "element";
    if (is_map) {
        entries->children[0].repetition = LP_PQ_REQUIRED;
        entries->children[1].name = "value";
    }
    return LP_OK;
}

static lp_status store_field(const lp_field *field, lp_arena *arena, lp_pq_node *node,
                             lp_error *err)
{
    *node = bare_node(field->stored_name ? field->stored_name : field->name,
                      field->required ? LP_PQ_REQUIRED : LP_PQ_OPTIONAL, LP_PQ_GROUP);
    node->field_id = field->stored_id;
    node->field = field;
    switch (field->type.kind) {
    case LP_TYPE_STRUCT:
        return store_struct(field, arena, node, err);
    case LP_TYPE_LIST:
    case LP_TYPE_MAP:
        return store_collection(field, arena, node, err);
    case LP_TYPE_VARIANT:
        node->logical.kind = LP_PQ_VARIANT;
        LP_TRY(add_children(node, 2, arena, err));
        node->children[0] = bare_node("metadata", LP_PQ_REQUIRED, LP_PQ_BYTE_ARRAY);
        node->children[1] = bare_node("value", LP_PQ_REQUIRED, LP_PQ_BYTE_ARRAY);
        return LP_OK;
    default:
        store_primitive(&field->type, node);
        return LP_OK;
    }
}

lp_status lp_pq_schema_from_fields(const lp_field *fields, lp_arena *arena, lp_pq_schema *out,
                                   lp_error *err)
{
    lp_pq_node *root = LP_NEW(arena, lp_pq_node, 1);
    LP_TRY_ALLOC(root, err);
    *root = bare_node("schema", LP_PQ_REQUIRED, LP_PQ_GROUP);
    root->field = fields;
    LP_TRY(store_struct(fields, arena, root, err));
    return lp_pq_schema_index(root, arena, out, err);
}

/* ---- Looking at nodes ---- */

const lp_pq_node *lp_pq_node_child(const lp_pq_node *group, const char *name)
{
    for (size_t i = 0; i < group->child_count; i++) {
        if (strcmp(group->children[i].name, name) == 0) {
            return &group->children[i];
        }
    }
    return NULL;
}

static const lp_pq_node *only_repeated_child(const lp_pq_node *node)
{
    const bool found = node->child_count == 1 && node->children[0].repetition == LP_PQ_REPEATED;
    return found ? &node->children[0] : NULL;
}

/* The names by which Avro's and Thrift's converters marked a one-field struct as the element. */
static bool is_legacy_element_name(const char *name, const char *list_name)
{
    return strcmp(name, "array") == 0 ||
           (lp_starts_with(name, list_name) && strcmp(name + strlen(list_name), "_tuple") == 0);
}

const lp_pq_node *lp_pq_list_element(const lp_pq_node *node)
{
    if (node->logical.kind != LP_PQ_LIST) {
        return node->repetition == LP_PQ_REPEATED ? node : NULL;
    }
    const lp_pq_node *repeated = only_repeated_child(node);
    if (!repeated || repeated->child_count != 1 || only_repeated_child(repeated) ||
        is_legacy_element_name(repeated->name, node->name)) {
        return repeated;
    }
    return &repeated->children[0];
}

const lp_pq_node *lp_pq_map_entries(const lp_pq_node *node)
{
    const lp_pq_node *entries = node->logical.kind == LP_PQ_MAP ? only_repeated_child(node) : NULL;
    return entries && (entries->child_count == 1 || entries->child_count == 2) ? entries : NULL;
}

size_t lp_pq_value_width(const lp_pq_node *leaf)
{
    static const size_t widths[] = {
        [LP_PQ_BOOLEAN] = 1, [LP_PQ_INT32] = 4,  [LP_PQ_INT64] = 8,      [LP_PQ_INT96] = 12,
        [LP_PQ_FLOAT] = 4,   [LP_PQ_DOUBLE] = 8, [LP_PQ_BYTE_ARRAY] = 0,
    };
    return leaf->physical == LP_PQ_FIXED ? (size_t)leaf->length : widths[leaf->physical];
}

const char *lp_pq_node_path(const lp_pq_node *node, char text[LP_PQ_PATH_SIZE])
{
    const bool nested = node->parent && node->parent->parent;
    const size_t used = nested ? strlen(lp_pq_node_path(node->parent, text)) : 0;
    snprintf(text + used, LP_PQ_PATH_SIZE - used, "%s%s", nested ? "." : "", node->name);
    return text;
}
