#include "table/folder/merge.h"

#include <strings.h>
#include <xxhash.h>

#include "base/ascii.h"

/* A column as merged so far. */
typedef struct lp_merged_node node;
struct lp_merged_node {
    const char *name;
    lp_type type;
    bool required;
    bool has_conflict;
    const node *parent;
    size_t last_shape; /* the number of the last shape that had it */
    const lp_field *field;

    /* Children are also chained in buckets by name, so that wide files merge in linear time. */
    LP_LIST(node *) children;
    node **buckets;
    size_t bucket_count;
    node *next_in_bucket;
};

/* ---- Types ---- */

static bool is_real(const lp_type *type)
{
    return type->kind == LP_TYPE_FLOAT || type->kind == LP_TYPE_DOUBLE;
}

static int32_t whole_digits(const lp_type *type)
{
    switch (type->kind) {
    case LP_TYPE_INT8:
        return 3;
    case LP_TYPE_INT16:
        return 5;
    case LP_TYPE_INT32:
        return 10;
    case LP_TYPE_INT64:
        return 19;
    default:
        return type->precision - type->scale;
    }
}

static bool widen_decimal(const lp_type *a, const lp_type *b, lp_type *out)
{
    const int32_t scale = LP_MAX(a->scale, b->scale);
    const int32_t precision = LP_MAX(whole_digits(a), whole_digits(b)) + scale;
    *out = (lp_type){.kind = LP_TYPE_DECIMAL, .precision = precision, .scale = scale};
    return precision <= LP_MAX_DIGITS;
}

static bool widen_same_kind(const lp_type *a, const lp_type *b, bool is_text, lp_type *out)
{
    *out = *a;
    if (a->kind == LP_TYPE_DECIMAL) {
        return widen_decimal(a, b, out);
    }
    if (a->length != b->length) {
        *out = (lp_type){.kind = LP_TYPE_BINARY};
    }
    out->nanos = a->nanos || b->nanos;
    out->utc = a->utc || b->utc;
    return is_text || a->utc == b->utc;
}

/* A type that holds the values of both. False if there is none. */
static bool widen(const lp_type *a, const lp_type *b, bool is_text, lp_type *out)
{
    if (a->kind == b->kind) {
        return widen_same_kind(a, b, is_text, out);
    }
    const lp_type *low = a->kind < b->kind ? a : b;
    const lp_type *high = a->kind < b->kind ? b : a;
    *out = *high;
    if (low->kind == LP_TYPE_VOID || (lp_type_is_integer(low) && lp_type_is_integer(high))) {
        return true;
    }
    if (high->kind == LP_TYPE_DECIMAL && lp_type_is_integer(low)) {
        return widen_decimal(low, high, out);
    }
    if ((is_real(high) && low->kind != LP_TYPE_BOOLEAN) ||
        (is_real(low) && high->kind == LP_TYPE_DECIMAL)) {
        *out = (lp_type){.kind = LP_TYPE_DOUBLE};
        return is_text || (low->kind != LP_TYPE_INT64 && high->kind != LP_TYPE_DECIMAL);
    }
    if (low->kind >= LP_TYPE_STRING && high->kind <= LP_TYPE_FIXED) {
        *out = (lp_type){.kind = LP_TYPE_BINARY};
        return true;
    }
    return is_text && low->kind == LP_TYPE_DATE && high->kind == LP_TYPE_TIMESTAMP;
}

/* ---- Finding columns ---- */

static node **bucket_of(const node *parent, const char *name)
{
    char folded[64];
    size_t length = 0;
    for (size_t i = 0; name[i]; i++) {
        const size_t at = i % sizeof folded;
        folded[at] = (char)(lp_to_lower(name[i]) + (i == at ? 0 : folded[at] * 31));
        length = LP_MAX(length, at + 1);
    }
    return &parent->buckets[length > 0 ? XXH3_64bits(folded, length) % parent->bucket_count : 0];
}

/* The merged column for one of the children of a file's struct; NULL if there is none yet. */
static node *find_child(const node *parent, const lp_field *own_parent, size_t index)
{
    if (parent->type.kind != LP_TYPE_STRUCT) {
        return index < parent->children.count ? parent->children.items[index] : NULL;
    }
    const char *name = own_parent->children[index].name;
    node *similar = NULL;
    for (node *child = parent->buckets ? *bucket_of(parent, name) : NULL; child;
         child = child->next_in_bucket) {
        if (strcmp(child->name, name) == 0) {
            return child;
        }
        similar = strcasecmp(child->name, name) == 0 ? child : similar;
    }
    /* A file that has both "id" and "ID" means two columns. */
    return similar && lp_field_child(own_parent, similar->name) == &own_parent->children[index]
               ? similar
               : NULL;
}

static void chain(node *parent, node *child)
{
    node **bucket = bucket_of(parent, child->name);
    child->next_in_bucket = *bucket;
    *bucket = child;
}

/* NULL when out of memory. */
static node *add_child(node *parent, const char *name, lp_arena *arena)
{
    node *child = LP_NEW(arena, node, 1);
    if (!child || !LP_PUSH(arena, &parent->children, child)) {
        return NULL;
    }
    *child = (node){.name = name, .parent = parent};
    if (parent->children.count <= parent->bucket_count) {
        chain(parent, child);
        return child;
    }
    parent->bucket_count = 4 * parent->children.count;
    parent->buckets = LP_NEW(arena, node *, parent->bucket_count);
    for (size_t i = 0; parent->buckets && i < parent->children.count; i++) {
        chain(parent, parent->children.items[i]);
    }
    return parent->buckets ? child : NULL;
}

/* ---- Merging ---- */

typedef struct {
    lp_arena *arena;
    lp_merged_schema *result;
    bool is_text;
    size_t shape_number; /* from 1 */
    bool fits;
    lp_error *err;
} merger;

static void append_path(const node *column, lp_buffer *out)
{
    if (column->parent->parent) {
        append_path(column->parent, out);
        lp_buffer_byte(out, '.');
    }
    lp_buffer_text(out, column->name);
}

static lp_status note_conflict(merger *self, node *column, const lp_field *own)
{
    self->fits = false;
    if (column->has_conflict) {
        return LP_OK;
    }
    column->has_conflict = true;
    lp_buffer text = {0};
    append_path(column, &text);
    lp_buffer_text(&text, " is ");
    lp_type_format(&column->type, &text);
    lp_buffer_text(&text, " in some files and ");
    lp_type_format(&own->type, &text);
    lp_buffer_text(&text, " in others");
    const char *copy = lp_arena_take(self->arena, &text);
    LP_TRY_ALLOC(copy && LP_PUSH(self->arena, &self->result->conflicts, copy), self->err);
    return LP_OK;
}

static lp_status merge_children(merger *self, node *parent, const lp_field *own);

static lp_status merge_column(merger *self, node *column, const lp_field *own)
{
    lp_type wider;
    column->last_shape = self->shape_number;
    column->required &= own->required;
    if (widen(&column->type, &own->type, self->is_text, &wider)) {
        column->type = wider;
        return lp_field_is_nested(own) ? merge_children(self, column, own) : LP_OK;
    }
    if (!self->is_text) {
        return note_conflict(self, column, own);
    }
    column->type = (lp_type){.kind = LP_TYPE_STRING};
    column->children.count = 0;
    return LP_OK;
}

static lp_status merge_children(merger *self, node *parent, const lp_field *own)
{
    const bool is_first = parent->children.count == 0;
    for (size_t i = 0; i < own->child_count; i++) {
        node *child = find_child(parent, own, i);
        if (!child) {
            LP_TRY_ALLOC(child = add_child(parent, own->children[i].name, self->arena), self->err);
            child->required = is_first;
        }
        LP_TRY(merge_column(self, child, &own->children[i]));
    }
    for (size_t i = 0; i < parent->children.count; i++) {
        parent->children.items[i]->required &=
            parent->children.items[i]->last_shape == self->shape_number;
    }
    return LP_OK;
}

static lp_status make_field(merger *self, node *column, lp_field *out)
{
    const size_t count = column->children.count;
    *out = (lp_field){.name = column->name,
                      .stored_name = column->name,
                      .id = column->parent ? ++self->result->last_id : 0,
                      .stored_id = LP_NO_ID,
                      .type = column->type,
                      .required = column->required,
                      .children = count > 0 ? LP_NEW(self->arena, lp_field, count) : NULL,
                      .child_count = count};
    column->field = out;
    LP_TRY_ALLOC(count == 0 || out->children, self->err);
    if (self->is_text && out->type.kind == LP_TYPE_VOID) {
        out->type.kind = LP_TYPE_STRING;
    }
    for (size_t i = 0; i < count; i++) {
        LP_TRY(make_field(self, column->children.items[i], &out->children[i]));
    }
    return LP_OK;
}

static lp_status unpack(const lp_shape *shape, lp_arena *arena, const lp_field **out, lp_error *err)
{
    return lp_unpack_schema(&(lp_unpacker){.rest = shape->packed}, arena, out, err);
}

static lp_status merge_all(merger *self, lp_inventory *inventory, node *root, lp_arena *scratch)
{
    for (size_t i = 0; i < inventory->shapes.count; i++) {
        lp_shape *shape = inventory->shapes.entries[i].value;
        const lp_field *own;
        self->shape_number++;
        self->fits = true;
        if (!self->result->is_declared) {
            lp_arena_reset(scratch);
            LP_TRY(unpack(shape, scratch, &own, self->err));
            LP_TRY(merge_children(self, root, own));
        }
        shape->fits = self->fits;
    }
    return LP_OK;
}

lp_status lp_merge_shapes(lp_inventory *inventory, const lp_field *declared, lp_arena *arena,
                          lp_merged_schema *out, lp_error *err)
{
    node *root = LP_NEW(arena, node, 1);
    lp_field *schema = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(root && schema, err);
    *root = (node){.name = "", .type.kind = LP_TYPE_STRUCT, .required = true};
    *out = (lp_merged_schema){.schema = schema, .root = root, .is_declared = declared != NULL};
    merger self = {.arena = arena,
                   .result = out,
                   .is_text = inventory->format == LP_FILE_CSV || inventory->format == LP_FILE_JSON,
                   .err = err};
    LP_TRY(declared ? merge_children(&self, root, declared) : LP_OK);
    lp_arena scratch = {0};
    const lp_status status = merge_all(&self, inventory, root, &scratch);
    lp_arena_release(&scratch);
    return status == LP_OK ? make_field(&self, root, schema) : status;
}

/* ---- Statistics ---- */

static void map_children(const node *parent, const lp_field *own, lp_shape_map *map, bool *present)
{
    for (size_t i = 0; i < own->child_count; i++) {
        const lp_field *child = &own->children[i];
        const node *column = find_child(parent, own, i);
        lp_type wider;
        if (!column) {
            continue;
        }
        present[column->field->id] = true;
        if (widen(&column->field->type, &child->type, false, &wider)) {
            map->columns[child->id] = (struct lp_shape_column){column->field, child->type};
            map_children(column, child, map, present);
        }
    }
}

static lp_status make_map(const lp_merged_schema *merged, const lp_shape *shape, lp_arena *arena,
                          lp_arena *scratch, lp_shape_map *out, lp_error *err)
{
    const lp_field *own;
    LP_TRY(unpack(shape, scratch, &own, err));
    const lp_field *last = own;
    while (last->child_count > 0) {
        last = &last->children[last->child_count - 1];
    }
    *out = (lp_shape_map){.last_id = last->id,
                          .columns = LP_NEW(arena, struct lp_shape_column, (size_t)last->id + 1)};
    bool *present = LP_NEW(scratch, bool, (size_t)merged->last_id + 1);
    LP_TRY_ALLOC(out->columns && present, err);
    map_children(merged->root, own, out, present);
    /* Hive may match a declared column by position, so its name's absence proves nothing. */
    for (size_t i = 0; i < merged->schema->child_count && !merged->is_declared; i++) {
        const lp_field *column = &merged->schema->children[i];
        if (!present[column->id] && !lp_field_is_nested(column)) {
            LP_TRY_ALLOC(LP_PUSH(arena, &out->absent, column->id), err);
        }
    }
    return LP_OK;
}

lp_status lp_merge_map(const lp_merged_schema *merged, const lp_shape *shape, lp_arena *arena,
                       lp_shape_map *out, lp_error *err)
{
    lp_arena scratch = {0};
    const lp_status status = make_map(merged, shape, arena, &scratch, out, err);
    lp_arena_release(&scratch);
    return status;
}

/* Null where the wider type has no exact counterpart. */
static lp_value widen_value(const lp_type *from, const lp_type *to, lp_value value)
{
    lp_int128 number = value.kind == LP_VALUE_DECIMAL ? value.decimal : value.integer;
    if (value.kind != LP_VALUE_INTEGER && value.kind != LP_VALUE_DECIMAL) {
        return value.kind == lp_type_value_kind(to) ? value : (lp_value){0};
    }
    if (is_real(to)) {
        return lp_value_real((double)number);
    }
    if (to->kind == LP_TYPE_DECIMAL) {
        const bool fits =
            to->scale >= from->scale &&
            !__builtin_mul_overflow(number, lp_power_of_ten(to->scale - from->scale), &number);
        return fits ? lp_value_decimal(number) : (lp_value){0};
    }
    if (from->scale != 0 || (from->nanos && !to->nanos)) {
        return (lp_value){0};
    }
    number *= to->nanos && !from->nanos ? 1000 : 1;
    return number == (int64_t)number ? lp_value_integer((int64_t)number) : (lp_value){0};
}

bool lp_merge_stats(const lp_shape_map *map, lp_column_stats *stats)
{
    if (stats->field_id < 1 || stats->field_id > map->last_id) {
        return false;
    }
    const struct lp_shape_column *column = &map->columns[stats->field_id];
    if (!column->merged) {
        return false;
    }
    stats->field_id = column->merged->id;
    if (column->own.kind > column->merged->type.kind) {
        /* It is declared narrower than it is, so engines round its values or read them as null. */
        stats->nulls = LP_UNKNOWN;
        if (!lp_type_is_integer(&column->own) || !lp_type_is_integer(&column->merged->type)) {
            return false;
        }
    }
    stats->lower = widen_value(&column->own, &column->merged->type, stats->lower);
    stats->upper = widen_value(&column->own, &column->merged->type, stats->upper);
    return true;
}
