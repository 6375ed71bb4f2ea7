#include "table/iceberg/types.h"

#include <strings.h>

#include "base/ascii.h"
#include "base/units.h"

enum { MAX_PRECISION = 38 };

static const struct {
    const char *name;
    lp_type type;
} PRIMITIVES[] = {
    {"unknown", {.kind = LP_TYPE_VOID}},
    {"boolean", {.kind = LP_TYPE_BOOLEAN}},
    {"int", {.kind = LP_TYPE_INT32}},
    {"int", {.kind = LP_TYPE_INT16}}, /* Iceberg has no narrower type to write these as */
    {"int", {.kind = LP_TYPE_INT8}},
    {"long", {.kind = LP_TYPE_INT64}},
    {"float", {.kind = LP_TYPE_FLOAT}},
    {"double", {.kind = LP_TYPE_DOUBLE}},
    {"decimal", {.kind = LP_TYPE_DECIMAL}},
    {"date", {.kind = LP_TYPE_DATE}},
    {"time", {.kind = LP_TYPE_TIME}},
    {"timestamp", {.kind = LP_TYPE_TIMESTAMP}},
    {"timestamptz", {.kind = LP_TYPE_TIMESTAMP, .utc = true}},
    {"timestamp_ns", {.kind = LP_TYPE_TIMESTAMP, .nanos = true}},
    {"timestamptz_ns", {.kind = LP_TYPE_TIMESTAMP, .utc = true, .nanos = true}},
    {"string", {.kind = LP_TYPE_STRING}},
    {"binary", {.kind = LP_TYPE_BINARY}},
    {"fixed", {.kind = LP_TYPE_FIXED}},
    {"uuid", {.kind = LP_TYPE_UUID}},
    {"geometry", {.kind = LP_TYPE_GEOMETRY}},
    {"geography", {.kind = LP_TYPE_GEOGRAPHY}},
    {"variant", {.kind = LP_TYPE_VARIANT}},
};

/* The keys under which a list or a map describes one child. */
typedef struct {
    const char *name;
    const char *id_key;
    const char *required_key; /* NULL if it always is */
} member_keys;

static const member_keys LIST_MEMBERS[] = {{"element", "element-id", "element-required"}};
static const member_keys MAP_MEMBERS[] = {{"key", "key-id", NULL},
                                          {"value", "value-id", "value-required"}};

typedef struct {
    lp_arena *arena;
    lp_ice_schema *schema;
    lp_error *err;
} parser;

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--) {
        text[length - 1] = '\0';
    }
    return text;
}

/* Cuts the text at its last comma, and returns what follows; NULL if it has none. */
static char *split_last(char *text)
{
    char *comma = strrchr(text, ',');
    if (!comma) {
        return NULL;
    }
    *comma = '\0';
    return trim(comma + 1);
}

static bool parse_count(const char *text, int64_t least, int64_t most, int32_t *out)
{
    int64_t value;
    lp_error ignored;
    if (!text || lp_parse_integer(text, &value, &ignored) != LP_OK) {
        return false;
    }
    *out = (int32_t)value;
    return value >= least && value <= most;
}

/* `parameters` is what stood between the brackets, and is cut up in place. */
static bool parse_parameters(char *parameters, lp_type *type)
{
    if (type->kind == LP_TYPE_DECIMAL) {
        const char *scale = split_last(parameters);
        return parse_count(trim(parameters), 1, MAX_PRECISION, &type->precision) &&
               parse_count(scale, 0, MAX_PRECISION, &type->scale);
    }
    if (type->kind == LP_TYPE_FIXED) {
        return parse_count(trim(parameters), 1, INT32_MAX, &type->length);
    }
    if (type->kind == LP_TYPE_GEOGRAPHY) {
        char *algorithm = split_last(parameters);
        for (char *at = algorithm; at && *at; at++) {
            *at = (char)lp_to_lower(*at);
        }
        type->algorithm = algorithm;
    } else if (type->kind != LP_TYPE_GEOMETRY) {
        return !parameters[0];
    }
    const char *crs = trim(parameters);
    type->crs = crs[0] && strcasecmp(crs, "OGC:CRS84") != 0 ? crs : NULL;
    return true;
}

static lp_status parse_primitive(parser *p, const char *text, lp_field *field)
{
    char *name = lp_arena_text(p->arena, text);
    LP_TRY_ALLOC(name, p->err);
    char *parameters = name + strcspn(name, "([");
    if (*parameters && (lp_ends_with(name, ")") || lp_ends_with(name, "]"))) {
        name[strlen(name) - 1] = '\0';
        *parameters++ = '\0';
    }
    name = trim(name);
    for (size_t i = 0; i < LP_COUNT(PRIMITIVES); i++) {
        if (strcasecmp(name, PRIMITIVES[i].name) == 0) {
            field->type = PRIMITIVES[i].type;
            if (parse_parameters(parameters, &field->type)) {
                return LP_OK;
            }
            break;
        }
    }
    return lp_fail(p->err, LP_REFUSED, "the column '%s' has the unsupported type '%s'", field->name,
                   text);
}

static lp_status parse_default(parser *p, const lp_json *json, lp_field *field)
{
    if (!json) {
        return LP_OK;
    }
    field->has_default = true;
    if (field->type.kind == LP_TYPE_STRUCT && json->kind == LP_JSON_OBJECT &&
        lp_json_count(json) == 0) {
        return LP_OK;
    }
    lp_status status = LP_USAGE;
    if (lp_type_value_kind(&field->type) != LP_VALUE_NULL && json->kind < LP_JSON_ARRAY) {
        const lp_cursor text = json->kind == LP_JSON_BOOLEAN
                                   ? lp_cursor_of_text(json->boolean ? "true" : "false")
                                   : lp_cursor_of(json->text, json->length);
        status = lp_value_parse(&field->type, text, p->arena, &field->initial_default, p->err);
    }
    if (status != LP_USAGE) {
        return status;
    }
    p->schema->unsupported_default = field->name;
    return LP_OK;
}

static lp_status note_write_default(parser *p, const lp_json *json, const lp_field *field)
{
    if (!json) {
        return LP_OK;
    }
    lp_row_rule rule = {LP_RULE_DEFAULT_VALUE, .field_id = field->id};
    if (json->kind == LP_JSON_BOOLEAN) {
        rule.text = json->boolean ? "true" : "false";
    } else if (json->kind < LP_JSON_ARRAY) {
        rule.text = json->text;
    }
    return LP_PUSH(p->arena, &p->schema->rules, rule) ? LP_OK : lp_no_memory(p->err);
}

static lp_status parse_type(parser *p, const lp_json *json, int depth, lp_field *field);

static lp_status add_children(parser *p, lp_type_kind kind, size_t count, lp_field *field)
{
    field->type.kind = kind;
    field->child_count = count;
    field->children = LP_NEW(p->arena, lp_field, count);
    return field->children ? LP_OK : lp_no_memory(p->err);
}

static lp_status name_field(parser *p, const char *name, const lp_json *json, const char *id_key,
                            lp_field *field)
{
    int64_t id;
    LP_TRY_NOTE(lp_json_need_integer(json, id_key, &id, p->err), p->err, "in the column %s", name);
    field->name = field->stored_name = name;
    field->id = field->stored_id = (int32_t)id;
    return LP_OK;
}

static lp_status parse_struct(parser *p, const lp_json *json, int depth, lp_field *field)
{
    lp_json *members;
    LP_TRY(lp_json_need(json, "fields", LP_JSON_ARRAY, &members, p->err));
    LP_TRY(add_children(p, LP_TYPE_STRUCT, lp_json_count(members), field));
    for (size_t i = 0; i < field->child_count; i++) {
        const lp_json *member = lp_json_at(members, i);
        lp_field *child = &field->children[i];
        const char *name;
        LP_TRY(lp_json_need_text(member, "name", &name, p->err));
        LP_TRY(name_field(p, name, member, "id", child));
        child->required = lp_json_boolean_or(member, "required", false);
        LP_TRY(parse_type(p, lp_json_get(member, "type"), depth + 1, child));
        LP_TRY(parse_default(p, lp_json_get(member, "initial-default"), child));
        LP_TRY(note_write_default(p, lp_json_get(member, "write-default"), child));
    }
    return LP_OK;
}

static lp_status parse_members(parser *p, const lp_json *json, const member_keys *keys, int depth,
                               lp_field *field)
{
    for (size_t i = 0; i < field->child_count; i++) {
        lp_field *child = &field->children[i];
        LP_TRY(name_field(p, keys[i].name, json, keys[i].id_key, child));
        child->required =
            !keys[i].required_key || lp_json_boolean_or(json, keys[i].required_key, false);
        LP_TRY(parse_type(p, lp_json_get(json, keys[i].name), depth + 1, child));
    }
    return LP_OK;
}

static lp_status parse_type(parser *p, const lp_json *json, int depth, lp_field *field)
{
    if (depth >= LP_MAX_NESTING) {
        return lp_fail(p->err, LP_REFUSED, "the schema nests deeper than %d levels",
                       LP_MAX_NESTING);
    }
    const char *name = lp_json_text_or(json, "type", lp_json_as_text(json));
    if (!name) {
        return lp_fail(p->err, LP_CORRUPT, "the column '%s' has no type", field->name);
    }
    if (strcmp(name, "struct") == 0) {
        return parse_struct(p, json, depth, field);
    }
    if (strcmp(name, "list") == 0) {
        LP_TRY(add_children(p, LP_TYPE_LIST, LP_COUNT(LIST_MEMBERS), field));
        return parse_members(p, json, LIST_MEMBERS, depth, field);
    }
    if (strcmp(name, "map") == 0) {
        LP_TRY(add_children(p, LP_TYPE_MAP, LP_COUNT(MAP_MEMBERS), field));
        return parse_members(p, json, MAP_MEMBERS, depth, field);
    }
    return parse_primitive(p, name, field);
}

lp_status lp_ice_schema_parse(const lp_json *json, lp_arena *arena, lp_ice_schema *out,
                              lp_error *err)
{
    *out = (lp_ice_schema){
        .id = lp_json_integer_or(json, "schema-id", 0),
        .root = {.name = "", .stored_name = "", .id = LP_NO_ID, .stored_id = LP_NO_ID},
        .json = json,
    };
    out->root.required = true;
    parser p = {.arena = arena, .schema = out, .err = err};
    return parse_struct(&p, json, 0, &out->root);
}

lp_field *lp_ice_find_child(const lp_field *parent, int32_t id, size_t likely)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        lp_field *child = &parent->children[(likely + i) % parent->child_count];
        if (child->id == id) {
            return child;
        }
    }
    return NULL;
}

static const char *format_primitive(const lp_type *type, lp_arena *arena)
{
    const char *crs = type->crs ? type->crs : "OGC:CRS84";
    switch (type->kind) {
    case LP_TYPE_DECIMAL:
        return lp_arena_format(arena, "decimal(%d, %d)", type->precision, type->scale);
    case LP_TYPE_FIXED:
        return lp_arena_format(arena, "fixed[%d]", type->length);
    case LP_TYPE_GEOMETRY:
        return lp_arena_format(arena, "geometry(%s)", crs);
    case LP_TYPE_GEOGRAPHY:
        return lp_arena_format(arena, "geography(%s, %s)", crs,
                               type->algorithm ? type->algorithm : "spherical");
    default:
        break;
    }
    for (size_t i = 0; i < LP_COUNT(PRIMITIVES); i++) {
        const lp_type *known = &PRIMITIVES[i].type;
        if (known->kind == type->kind && known->utc == type->utc && known->nanos == type->nanos) {
            return PRIMITIVES[i].name;
        }
    }
    return NULL;
}

static lp_json *type_to_json(const lp_field *field, lp_arena *arena, int32_t *last_id)
{
    *last_id = LP_MAX(*last_id, field->id);
    if (field->type.kind == LP_TYPE_STRUCT) {
        return lp_ice_schema_to_json(field, arena, last_id);
    }
    if (!lp_field_is_nested(field)) {
        const char *name = format_primitive(&field->type, arena);
        return name ? lp_json_text(arena, name) : NULL;
    }
    const bool is_list = field->type.kind == LP_TYPE_LIST;
    const member_keys *keys = is_list ? LIST_MEMBERS : MAP_MEMBERS;
    const size_t count = is_list ? LP_COUNT(LIST_MEMBERS) : LP_COUNT(MAP_MEMBERS);
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "type", is_list ? "list" : "map");
    for (size_t i = 0; i < count; i++) {
        const lp_field *child = &field->children[i];
        lp_json_set_integer(arena, json, keys[i].id_key, child->id);
        lp_json_set(arena, json, keys[i].name, type_to_json(child, arena, last_id));
        if (keys[i].required_key) {
            lp_json_set_boolean(arena, json, keys[i].required_key, child->required);
        }
    }
    return json;
}

lp_json *lp_ice_schema_to_json(const lp_field *schema, lp_arena *arena, int32_t *last_id)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "type", "struct");
    lp_json *members = lp_json_set(arena, json, "fields", lp_json_array(arena));
    for (size_t i = 0; i < schema->child_count; i++) {
        const lp_field *child = &schema->children[i];
        lp_json *member = lp_json_push(arena, members, lp_json_object(arena));
        lp_json_set_integer(arena, member, "id", child->id);
        lp_json_set_text(arena, member, "name", child->name);
        lp_json_set_boolean(arena, member, "required", child->required);
        lp_json_set(arena, member, "type", type_to_json(child, arena, last_id));
    }
    return json;
}
