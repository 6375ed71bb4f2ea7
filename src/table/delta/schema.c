#include "table/delta/schema.h"

#include "base/ascii.h"

static const struct {
    const char *name;
    lp_type_kind kind;
    bool utc;
} PRIMITIVES[] = {
    {"string", LP_TYPE_STRING, false},
    {"long", LP_TYPE_INT64, false},
    {"integer", LP_TYPE_INT32, false},
    {"short", LP_TYPE_INT16, false},
    {"byte", LP_TYPE_INT8, false},
    {"float", LP_TYPE_FLOAT, false},
    {"double", LP_TYPE_DOUBLE, false},
    {"boolean", LP_TYPE_BOOLEAN, false},
    {"binary", LP_TYPE_BINARY, false},
    {"date", LP_TYPE_DATE, false},
    {"timestamp", LP_TYPE_TIMESTAMP, true},
    {"timestamp_ntz", LP_TYPE_TIMESTAMP, false},
    {"variant", LP_TYPE_VARIANT, false},
    {"void", LP_TYPE_VOID, false},
    /* What older releases of Spark and delta-rs wrote. */
    {"null", LP_TYPE_VOID, false},
    {"timestampNtz", LP_TYPE_TIMESTAMP, false},
};

static bool take_small_number(lp_cursor *text, int32_t *out)
{
    *text = lp_cursor_trim(*text);
    const size_t before = text->len;
    for (*out = 0; text->len > 0 && lp_is_digit(text->data[0]) && *out <= LP_MAX_DIGITS;) {
        *out = *out * 10 + (text->data[0] - '0');
        lp_cursor_skip(text, 1);
    }
    const bool found = text->len < before;
    *text = lp_cursor_trim(*text);
    return found;
}

/* What follows "decimal". Alone, it is Spark's default. */
static bool parse_decimal(lp_cursor text, lp_type *out)
{
    *out = (lp_type){.kind = LP_TYPE_DECIMAL, .precision = 10};
    return text.len == 0 ||
           (lp_cursor_accept(&text, '(') && take_small_number(&text, &out->precision) &&
            lp_cursor_accept(&text, ',') && take_small_number(&text, &out->scale) &&
            lp_cursor_is(text, ")") && out->precision >= 1 && out->precision <= LP_MAX_DIGITS &&
            out->scale <= out->precision);
}

static bool parse_primitive(const char *name, lp_type *out)
{
    for (size_t i = 0; i < LP_COUNT(PRIMITIVES); i++) {
        if (strcmp(PRIMITIVES[i].name, name) == 0) {
            *out = (lp_type){.kind = PRIMITIVES[i].kind, .utc = PRIMITIVES[i].utc};
            return true;
        }
    }
    if (lp_starts_with(name, "char(") || lp_starts_with(name, "varchar(")) {
        *out = (lp_type){.kind = LP_TYPE_STRING};
        return true;
    }
    return lp_starts_with(name, "decimal") &&
           parse_decimal(lp_cursor_of_text(name + strlen("decimal")), out);
}

/* PROTOCOL.md, "Type Widening". */
static bool is_widening(const lp_type *from, const lp_type *to)
{
    const bool from_integer = lp_type_is_integer(from);
    switch (to->kind) {
    case LP_TYPE_INT16:
    case LP_TYPE_INT32:
    case LP_TYPE_INT64:
        return from_integer && from->kind <= to->kind;
    case LP_TYPE_DOUBLE:
        return from->kind == LP_TYPE_FLOAT || (from_integer && from->kind != LP_TYPE_INT64);
    case LP_TYPE_TIMESTAMP:
        return from->kind == LP_TYPE_DATE && !to->utc;
    case LP_TYPE_DECIMAL:
        if (from_integer) {
            return to->precision - to->scale >= (from->kind == LP_TYPE_INT64 ? 20 : 10);
        }
        return from->kind == LP_TYPE_DECIMAL && to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    default:
        return from->kind == to->kind; /* between char, varchar and string */
    }
}

static lp_status check_type_changes(const char *column, const lp_json *changes, lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(changes); i++) {
        const char *from_name = lp_json_text_or(lp_json_at(changes, i), "fromType", "?");
        const char *to_name = lp_json_text_or(lp_json_at(changes, i), "toType", "?");
        lp_type from;
        lp_type to;
        if (!parse_primitive(from_name, &from) || !parse_primitive(to_name, &to) ||
            (from.kind != LP_TYPE_VOID && !is_widening(&from, &to))) {
            return lp_fail(err, LP_REFUSED,
                           "column %s changed its type from %s to %s (delta.typeChanges), which is "
                           "not supported",
                           column, from_name, to_name);
        }
    }
    return LP_OK;
}

typedef struct {
    lp_delta_schema *schema;
    bool mapped;
    lp_arena *arena;
    lp_error *err;
} parser;

/* Where a type stands, seen from the nearest struct field, which holds the ids of what it nests. */
typedef struct {
    const char *column;
    const lp_json *nested_ids;
    const char *path; /* "col-5f42.value.element" */
    int depth;
} place;

static lp_status parse_type(parser *self, const lp_json *json, place at, lp_field *out);

static lp_status read_id(const parser *self, const lp_json *holder, const char *key, int32_t *out)
{
    const int64_t id = lp_json_integer_or(holder, key, LP_NO_ID);
    if (id < LP_NO_ID || id > INT32_MAX) {
        return lp_fail(self->err, LP_CORRUPT, "the field id %" PRId64 " is out of range", id);
    }
    *out = self->mapped ? (int32_t)id : LP_NO_ID;
    return LP_OK;
}

static lp_status parse_inner(parser *self, const lp_json *type, const char *name, bool nullable,
                             place at, lp_field *out)
{
    *out = (lp_field){
        .name = name, .stored_name = name, .id = ++self->schema->last_id, .required = !nullable};
    LP_TRY_ALLOC(at.path = lp_arena_format(self->arena, "%s.%s", at.path, name), self->err);
    LP_TRY(read_id(self, at.nested_ids, at.path, &out->stored_id));
    return parse_type(self, type, at, out);
}

/* An invariant is JSON within a string. One of another shape stays as it is, and is no SQL. */
static const char *invariant_of(const lp_json *metadata, lp_arena *arena)
{
    const lp_json *invariant = lp_json_get(metadata, "delta.invariants");
    if (!invariant) {
        return NULL;
    }
    const char *text = lp_json_text_or(metadata, "delta.invariants", "");
    lp_json *json;
    return lp_json_parse(lp_cursor_of_text(text), arena, &json, &(lp_error){0}) == LP_OK
               ? lp_json_text_or(lp_json_get(json, "expression"), "expression", text)
               : text;
}

static lp_status note_rules(parser *self, const lp_json *json, int32_t id)
{
    const lp_json *metadata = lp_json_get(json, "metadata");
    const char *type = lp_json_text_or(json, "type", "");
    const bool is_supplied =
        lp_json_boolean_or(metadata, "delta.identity.allowExplicitInsert", false);
    const lp_row_rule rules[] = {
        {LP_RULE_CHECK, .text = invariant_of(metadata, self->arena)},
        {LP_RULE_LENGTH, .text = lp_json_text_or(metadata, "__CHAR_VARCHAR_TYPE_STRING",
                                                 strstr(type, "char(") ? type : NULL)},
        {LP_RULE_GENERATED, .text = lp_json_text_or(metadata, "delta.generationExpression", NULL)},
        {is_supplied ? LP_RULE_SUPPLIED : LP_RULE_IDENTITY,
         .text = lp_json_get(metadata, "delta.identity.start") ? "" : NULL},
        {LP_RULE_DEFAULT, .text = lp_json_text_or(metadata, "CURRENT_DEFAULT", NULL)},
    };
    for (size_t i = 0; i < LP_COUNT(rules); i++) {
        lp_row_rule rule = rules[i];
        rule.field_id = id;
        LP_TRY_ALLOC(!rule.text || LP_PUSH(self->arena, &self->schema->rules, rule), self->err);
    }
    return LP_OK;
}

static lp_status parse_field(parser *self, const lp_json *json, int depth, lp_field *out)
{
    const lp_json *metadata = lp_json_get(json, "metadata");
    LP_TRY(lp_json_need_text(json, "name", &out->name, self->err));
    out->id = ++self->schema->last_id;
    out->required = !lp_json_boolean_or(json, "nullable", true);
    out->stored_name = self->mapped
                           ? lp_json_text_or(metadata, "delta.columnMapping.physicalName", NULL)
                           : out->name;
    LP_TRY(read_id(self, metadata, "delta.columnMapping.id", &out->stored_id));
    if (!out->stored_name || (self->mapped && out->stored_id == LP_NO_ID)) {
        return lp_fail(self->err, LP_CORRUPT,
                       "column %s lacks the physical name or id that column mapping needs",
                       out->name);
    }
    LP_TRY(note_rules(self, json, out->id));
    LP_TRY(check_type_changes(out->name, lp_json_get(metadata, "delta.typeChanges"), self->err));
    const place at = {out->name, lp_json_get(metadata, "delta.columnMapping.nested.ids"),
                      out->stored_name, depth};
    return parse_type(self, lp_json_get(json, "type"), at, out);
}

static lp_status make_children(parser *self, lp_type_kind kind, size_t count, lp_field *out)
{
    out->type.kind = kind;
    out->child_count = count;
    LP_TRY_ALLOC(out->children = LP_NEW(self->arena, lp_field, count), self->err);
    return LP_OK;
}

static lp_status parse_struct(parser *self, const lp_json *json, int depth, lp_field *out)
{
    lp_json *fields;
    LP_TRY(lp_json_need(json, "fields", LP_JSON_ARRAY, &fields, self->err));
    LP_TRY(make_children(self, LP_TYPE_STRUCT, lp_json_count(fields), out));
    for (size_t i = 0; i < out->child_count; i++) {
        LP_TRY(parse_field(self, lp_json_at(fields, i), depth, &out->children[i]));
    }
    return LP_OK;
}

static lp_status parse_type(parser *self, const lp_json *json, place at, lp_field *out)
{
    if (++at.depth > LP_MAX_NESTING) {
        return lp_fail(self->err, LP_REFUSED, "column %s is nested more than %d levels deep",
                       at.column, LP_MAX_NESTING);
    }
    const char *primitive = lp_json_as_text(json);
    const char *kind = lp_json_text_or(json, "type", "");
    if (primitive && parse_primitive(primitive, &out->type)) {
        return LP_OK;
    }
    if (strcmp(kind, "struct") == 0) {
        return parse_struct(self, json, at.depth, out);
    }
    if (strcmp(kind, "array") == 0) {
        LP_TRY(make_children(self, LP_TYPE_LIST, 1, out));
        return parse_inner(self, lp_json_get(json, "elementType"), "element",
                           lp_json_boolean_or(json, "containsNull", true), at, out->children);
    }
    if (strcmp(kind, "map") == 0) {
        LP_TRY(make_children(self, LP_TYPE_MAP, 2, out));
        LP_TRY(parse_inner(self, lp_json_get(json, "keyType"), "key", false, at, out->children));
        return parse_inner(self, lp_json_get(json, "valueType"), "value",
                           lp_json_boolean_or(json, "valueContainsNull", true), at,
                           &out->children[1]);
    }
    if (strcmp(kind, "udt") == 0) { /* Spark stores a user-defined type as its sqlType */
        return parse_type(self, lp_json_get(json, "sqlType"), at, out);
    }
    return lp_fail(self->err, LP_REFUSED, "column %s has the type '%s', which is not supported",
                   at.column, primitive ? primitive : kind);
}

lp_status lp_delta_schema_parse(const char *text, bool mapped, lp_arena *arena,
                                lp_delta_schema *out, lp_error *err)
{
    lp_json *json;
    parser self = {out, mapped, arena, err};
    *out = (lp_delta_schema){.root = {.name = "",
                                      .stored_name = "",
                                      .id = LP_NO_ID,
                                      .stored_id = LP_NO_ID,
                                      .required = true}};
    LP_TRY(lp_json_parse(lp_cursor_of_text(text), arena, &json, err));
    return parse_struct(&self, json, 1, &out->root);
}

static const char *primitive_name(const lp_type *type, lp_arena *arena)
{
    if (type->kind == LP_TYPE_DECIMAL) {
        return lp_arena_format(arena, "decimal(%d,%d)", type->precision, type->scale);
    }
    for (size_t i = 0; !type->nanos && i < LP_COUNT(PRIMITIVES); i++) {
        if (PRIMITIVES[i].kind == type->kind &&
            (type->kind != LP_TYPE_TIMESTAMP || PRIMITIVES[i].utc == type->utc)) {
            return PRIMITIVES[i].name;
        }
    }
    return NULL;
}

static lp_status set_type(const lp_field *field, lp_arena *arena, lp_json *holder, const char *key,
                          lp_error *err)
{
    lp_json *type;
    LP_TRY(lp_delta_schema_json(field, arena, &type, err));
    lp_json_set(arena, holder, key, type);
    return LP_OK;
}

static lp_status struct_json(const lp_field *parent, lp_arena *arena, lp_json *json, lp_error *err)
{
    lp_json_set_text(arena, json, "type", "struct");
    lp_json *fields = lp_json_set(arena, json, "fields", lp_json_array(arena));
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        lp_json *field = lp_json_push(arena, fields, lp_json_object(arena));
        lp_json_set_text(arena, field, "name", child->name);
        LP_TRY(set_type(child, arena, field, "type", err));
        lp_json_set_boolean(arena, field, "nullable", !child->required);
        lp_json_set(arena, field, "metadata", lp_json_object(arena));
    }
    return LP_OK;
}

lp_status lp_delta_schema_json(const lp_field *root, lp_arena *arena, lp_json **out, lp_error *err)
{
    if (!lp_field_is_nested(root)) {
        const char *name = primitive_name(&root->type, arena);
        *out = lp_json_text(arena, name);
        return name ? LP_OK
                    : lp_fail(err, LP_REFUSED, "Delta has no type for column %s", root->name);
    }
    lp_json *json = *out = lp_json_object(arena);
    if (root->type.kind == LP_TYPE_STRUCT) {
        return struct_json(root, arena, json, err);
    }
    const lp_field *last = &root->children[root->child_count - 1];
    const bool is_map = root->type.kind == LP_TYPE_MAP;
    lp_json_set_text(arena, json, "type", is_map ? "map" : "array");
    if (is_map) {
        LP_TRY(set_type(root->children, arena, json, "keyType", err));
    }
    LP_TRY(set_type(last, arena, json, is_map ? "valueType" : "elementType", err));
    lp_json_set_boolean(arena, json, is_map ? "valueContainsNull" : "containsNull",
                        !last->required);
    return LP_OK;
}

const lp_field *lp_delta_stored_child(const lp_field *parent, const char *stored_name)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        if (strcmp(parent->children[i].stored_name, stored_name) == 0) {
            return &parent->children[i];
        }
    }
    return NULL;
}

bool lp_delta_schema_extends(const lp_field *before, const lp_field *after)
{
    const lp_type *a = &before->type;
    const lp_type *b = &after->type;
    bool extends = a->kind == b->kind && a->precision == b->precision && a->scale == b->scale &&
                   a->utc == b->utc && before->required == after->required &&
                   before->stored_id == after->stored_id;
    for (size_t i = 0; extends && i < before->child_count; i++) {
        const lp_field *same = lp_delta_stored_child(after, before->children[i].stored_name);
        extends = same && lp_delta_schema_extends(&before->children[i], same);
    }
    for (size_t i = 0; extends && i < after->child_count; i++) {
        const lp_field *child = &after->children[i];
        extends = !child->required || lp_delta_stored_child(before, child->stored_name);
    }
    return extends;
}
