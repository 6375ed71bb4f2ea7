#include "parquet/fields.h"

enum { UINT64_DIGITS = 20 };

static lp_type integer_type(const lp_pq_node *leaf)
{
    const lp_pq_logical *logical = &leaf->logical;
    const bool is_annotated = logical->kind == LP_PQ_INTEGER;
    const int stored_bits = leaf->physical == LP_PQ_INT64 ? 64 : 32;
    const int bits = (is_annotated ? logical->bits : stored_bits) + logical->is_unsigned;
    if (bits > 64) {
        return (lp_type){.kind = LP_TYPE_DECIMAL, .precision = UINT64_DIGITS};
    }
    return (lp_type){.kind = bits > 32   ? LP_TYPE_INT64
                             : bits > 16 ? LP_TYPE_INT32
                             : bits > 8  ? LP_TYPE_INT16
                                         : LP_TYPE_INT8};
}

static lp_type physical_type(const lp_pq_node *leaf)
{
    switch (leaf->physical) {
    case LP_PQ_BOOLEAN:
        return (lp_type){.kind = LP_TYPE_BOOLEAN};
    case LP_PQ_INT32:
    case LP_PQ_INT64:
        return integer_type(leaf);
    case LP_PQ_INT96:
        return (lp_type){.kind = LP_TYPE_TIMESTAMP, .utc = true};
    case LP_PQ_FLOAT:
        return (lp_type){.kind = LP_TYPE_FLOAT};
    case LP_PQ_DOUBLE:
        return (lp_type){.kind = LP_TYPE_DOUBLE};
    case LP_PQ_FIXED:
        return (lp_type){.kind = LP_TYPE_FIXED, .length = leaf->length};
    default:
        return (lp_type){.kind = LP_TYPE_BINARY};
    }
}

static const char *edge_algorithm_name(int32_t number)
{
    static const char *const names[] = {NULL, "vincenty", "thomas", "andoyer", "karney"};
    return (size_t)number < LP_COUNT(names) ? names[number] : NULL;
}

/*
 * The narrowest type that holds every value of a leaf. Unsigned integers widen, INT96 is an
 * instant in microseconds, and what has no counterpart is its bytes.
 */
static lp_type leaf_type(const lp_pq_node *leaf)
{
    const lp_pq_logical *logical = &leaf->logical;
    const bool nanos = logical->unit == LP_PQ_NANOS;
    switch (logical->kind) {
    case LP_PQ_STRING:
    case LP_PQ_ENUM:
    case LP_PQ_JSON:
        return (lp_type){.kind = LP_TYPE_STRING};
    case LP_PQ_DECIMAL:
        if (logical->precision < 1 || logical->precision > LP_MAX_DIGITS || logical->scale < 0 ||
            logical->scale > logical->precision) {
            return physical_type(leaf);
        }
        return (lp_type){
            .kind = LP_TYPE_DECIMAL, .precision = logical->precision, .scale = logical->scale};
    case LP_PQ_DATE:
        return (lp_type){.kind = LP_TYPE_DATE};
    case LP_PQ_TIME:
        return (lp_type){.kind = nanos ? LP_TYPE_INT64 : LP_TYPE_TIME};
    case LP_PQ_TIMESTAMP:
        return (lp_type){.kind = LP_TYPE_TIMESTAMP, .utc = logical->utc, .nanos = nanos};
    case LP_PQ_NULL:
        return (lp_type){.kind = LP_TYPE_VOID};
    case LP_PQ_UUID:
        return (lp_type){.kind = LP_TYPE_UUID};
    case LP_PQ_GEOMETRY:
        return (lp_type){.kind = LP_TYPE_GEOMETRY, .crs = logical->crs};
    case LP_PQ_GEOGRAPHY:
        return (lp_type){.kind = LP_TYPE_GEOGRAPHY,
                         .crs = logical->crs,
                         .algorithm = edge_algorithm_name(logical->algorithm)};
    default:
        return physical_type(leaf);
    }
}

typedef struct {
    lp_arena *arena;
    const lp_field **leaf_fields;
    int32_t last_id;
    int depth;
    lp_error *err;
} translator;

static lp_status translate(translator *self, const lp_pq_node *node, bool is_element,
                           const char *name, lp_field *out);

static lp_status make_nested(translator *self, lp_type_kind kind, size_t children, lp_field *field)
{
    field->type.kind = kind;
    field->child_count = children;
    LP_TRY_ALLOC(field->children = LP_NEW(self->arena, lp_field, children), self->err);
    return LP_OK;
}

static lp_status translate_struct(translator *self, const lp_pq_node *node, lp_field *out)
{
    LP_TRY(make_nested(self, LP_TYPE_STRUCT, node->child_count, out));
    for (size_t i = 0; i < node->child_count; i++) {
        const lp_pq_node *child = &node->children[i];
        LP_TRY(translate(self, child, false, child->name, &out->children[i]));
    }
    return LP_OK;
}

static lp_status translate_map(translator *self, const lp_pq_node *entries, lp_field *out)
{
    /* Keys without values are a set, which readers give as a list. */
    if (entries->child_count == 1) {
        LP_TRY(make_nested(self, LP_TYPE_LIST, 1, out));
        return translate(self, &entries->children[0], false, "element", &out->children[0]);
    }
    LP_TRY(make_nested(self, LP_TYPE_MAP, 2, out));
    LP_TRY(translate(self, &entries->children[0], false, "key", &out->children[0]));
    return translate(self, &entries->children[1], false, "value", &out->children[1]);
}

static lp_status translate_type(translator *self, const lp_pq_node *node, bool is_element,
                                lp_field *out)
{
    const bool is_bare_list = node->repetition == LP_PQ_REPEATED && !is_element;
    const lp_pq_node *element = node->logical.kind == LP_PQ_LIST ? lp_pq_list_element(node) : NULL;
    element = is_bare_list ? node : element;
    if (element) {
        LP_TRY(make_nested(self, LP_TYPE_LIST, 1, out));
        const bool is_repeated_node = is_bare_list || element->parent == node;
        return translate(self, element, is_repeated_node, "element", &out->children[0]);
    }
    if (node->physical != LP_PQ_GROUP) {
        out->type = leaf_type(node);
        self->leaf_fields[node->first_leaf] = out;
        return LP_OK;
    }
    if (node->logical.kind == LP_PQ_VARIANT) {
        out->type.kind = LP_TYPE_VARIANT;
        return LP_OK;
    }
    const lp_pq_node *entries = lp_pq_map_entries(node);
    return entries ? translate_map(self, entries, out) : translate_struct(self, node, out);
}

/* `is_element`: the node is repeated, but stands here for one element of its list. */
static lp_status translate(translator *self, const lp_pq_node *node, bool is_element,
                           const char *name, lp_field *out)
{
    if (self->depth == LP_MAX_NESTING) {
        return lp_fail(self->err, LP_REFUSED, "columns are nested more than %d deep",
                       LP_MAX_NESTING);
    }
    *out = (lp_field){.name = name,
                      .stored_name = name,
                      .id = ++self->last_id,
                      .stored_id = node->field_id,
                      .required = node->repetition != LP_PQ_OPTIONAL};
    self->depth++;
    const lp_status status = translate_type(self, node, is_element, out);
    self->depth--;
    return status;
}

lp_status lp_pq_schema_to_fields(const lp_pq_schema *schema, lp_arena *arena, const lp_field **out,
                                 const lp_field **leaf_fields, lp_error *err)
{
    translator self = {.arena = arena, .leaf_fields = leaf_fields, .err = err};
    lp_field *root = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(root, err);
    *root = (lp_field){.name = "", .stored_name = "", .stored_id = LP_NO_ID, .required = true};
    *out = root;
    return translate_struct(&self, schema->root, root);
}
