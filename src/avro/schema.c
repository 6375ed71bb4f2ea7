#include "avro/schema.h"

#include "base/map.h"
#include "codec/json.h"

typedef struct {
    lp_arena *arena;
    lp_map named; /* by full name */
    lp_error *err;
} parser;

static const struct {
    const char *name;
    lp_avro_type type;
} KINDS[] = {
    {"null", {.kind = LP_AVRO_NULL, .is_empty = true}},
    {"boolean", {.kind = LP_AVRO_BOOLEAN}},
    {"int", {.kind = LP_AVRO_INT}},
    {"long", {.kind = LP_AVRO_LONG}},
    {"float", {.kind = LP_AVRO_FLOAT}},
    {"double", {.kind = LP_AVRO_DOUBLE}},
    {"bytes", {.kind = LP_AVRO_BYTES}},
    {"string", {.kind = LP_AVRO_STRING}},
    {"fixed", {.kind = LP_AVRO_FIXED}},
    {"enum", {.kind = LP_AVRO_ENUM}},
    {"array", {.kind = LP_AVRO_ARRAY}},
    {"map", {.kind = LP_AVRO_MAP}},
    {"record", {.kind = LP_AVRO_RECORD}},
    {"error", {.kind = LP_AVRO_RECORD}},
};

static lp_status parse_type(parser *p, const lp_json *json, const char *space, int depth,
                            const lp_avro_type **out);

static const lp_avro_type *find_kind(const char *name)
{
    for (size_t i = 0; i < LP_COUNT(KINDS); i++) {
        if (strcmp(name, KINDS[i].name) == 0) {
            return &KINDS[i].type;
        }
    }
    return NULL;
}

static const char *qualify(parser *p, const char *space, const char *name)
{
    return strchr(name, '.') || !space[0] ? name : lp_arena_format(p->arena, "%s.%s", space, name);
}

static lp_status parse_reference(parser *p, const char *name, const char *space,
                                 const lp_avro_type **out)
{
    *out = find_kind(name);
    if (*out && (*out)->kind <= LP_AVRO_STRING) {
        return LP_OK;
    }
    const char *full_name = qualify(p, space, name);
    LP_TRY_ALLOC(full_name, p->err);
    *out = lp_map_get(&p->named, full_name);
    if (!*out) {
        *out = lp_map_get(&p->named, name);
    }
    return *out ? LP_OK : lp_fail(p->err, LP_CORRUPT, "the Avro type '%s' is not defined", name);
}

/* Makes the type known by name, and sets `space` to the namespace of what it contains. */
static lp_status define(parser *p, const lp_json *json, lp_avro_type *type, const char **space)
{
    const char *name;
    LP_TRY(lp_json_need_text(json, "name", &name, p->err));
    name = qualify(p, lp_json_text_or(json, "namespace", *space), name);
    LP_TRY_ALLOC(name, p->err);
    lp_map_entry *entry = lp_map_insert(&p->named, lp_cursor_of_text(name));
    LP_TRY_ALLOC(entry, p->err);
    entry->value = type;
    const char *dot = strrchr(name, '.');
    *space = lp_arena_copy(p->arena, lp_cursor_of(name, dot ? (size_t)(dot - name) : 0));
    return *space ? LP_OK : lp_no_memory(p->err);
}

static lp_status parse_members(parser *p, const lp_json *list, const char *space, int depth,
                               lp_avro_type *type)
{
    const bool is_record = type->kind == LP_AVRO_RECORD;
    lp_avro_field *fields = LP_NEW(p->arena, lp_avro_field, lp_json_count(list));
    LP_TRY_ALLOC(fields, p->err);
    type->fields = fields;
    type->field_count = lp_json_count(list);
    bool is_empty = is_record;
    for (size_t i = 0; i < type->field_count; i++) {
        const lp_json *member = lp_json_at(list, i);
        fields[i].id = -1;
        if (is_record) {
            LP_TRY(lp_json_need_text(member, "name", &fields[i].name, p->err));
            fields[i].id = (int32_t)lp_json_integer_or(member, "field-id", -1);
            member = lp_json_get(member, "type");
        }
        LP_TRY(parse_type(p, member, space, depth + 1, &fields[i].type));
        is_empty = is_empty && fields[i].type->is_empty;
    }
    type->is_empty = is_empty;
    return LP_OK;
}

static lp_status parse_attributes(parser *p, const lp_json *json, const char *space, int depth,
                                  lp_avro_type *type)
{
    lp_json *fields;
    type->logical = lp_json_text_or(json, "logicalType", NULL);
    type->precision = lp_json_integer_or(json, "precision", 0);
    type->scale = lp_json_integer_or(json, "scale", 0);
    switch (type->kind) {
    case LP_AVRO_FIXED:
        LP_TRY(lp_json_need_integer(json, "size", &type->size, p->err));
        type->is_empty = type->size == 0;
        return define(p, json, type, &space);
    case LP_AVRO_ENUM:
        return define(p, json, type, &space);
    case LP_AVRO_ARRAY:
        return parse_type(p, lp_json_get(json, "items"), space, depth + 1, &type->items);
    case LP_AVRO_MAP:
        return parse_type(p, lp_json_get(json, "values"), space, depth + 1, &type->items);
    case LP_AVRO_RECORD:
        LP_TRY(define(p, json, type, &space));
        LP_TRY(lp_json_need(json, "fields", LP_JSON_ARRAY, &fields, p->err));
        return parse_members(p, fields, space, depth, type);
    default:
        return LP_OK;
    }
}

static lp_status parse_type(parser *p, const lp_json *json, const char *space, int depth,
                            const lp_avro_type **out)
{
    if (!json) {
        return lp_fail(p->err, LP_CORRUPT, "an Avro type is missing");
    }
    if (depth > LP_AVRO_MAX_DEPTH) {
        return lp_fail(p->err, LP_REFUSED, "an Avro type is nested more than %d deep",
                       LP_AVRO_MAX_DEPTH);
    }
    if (json->kind == LP_JSON_STRING) {
        return parse_reference(p, json->text, space, out);
    }
    const lp_avro_type *kind = find_kind(lp_json_text_or(json, "type", ""));
    if (!kind && json->kind != LP_JSON_ARRAY) {
        return parse_type(p, lp_json_get(json, "type"), space, depth + 1, out);
    }
    lp_avro_type *type = LP_NEW(p->arena, lp_avro_type, 1);
    LP_TRY_ALLOC(type, p->err);
    *out = type;
    if (!kind) {
        type->kind = LP_AVRO_UNION;
        return parse_members(p, json, space, depth, type);
    }
    *type = *kind;
    return parse_attributes(p, json, space, depth, type);
}

lp_status lp_avro_schema_parse(lp_cursor text, lp_arena *arena, const lp_avro_type **out,
                               lp_error *err)
{
    lp_json *json;
    LP_TRY(lp_json_parse(text, arena, &json, err));
    parser p = {.arena = arena, .err = err};
    const lp_status status = parse_type(&p, json, "", 0, out);
    lp_map_release(&p.named);
    return status;
}

/* Takes one UTF-8 character. A malformed one gives some number, which is as good for a name. */
static unsigned take_code_point(const uint8_t **at)
{
    unsigned point = *(*at)++;
    if (point >= 0xC0) {
        point &= point >= 0xF0 ? 0x07 : point >= 0xE0 ? 0x0F : 0x1F;
        while ((**at & 0xC0) == 0x80) {
            point = point << 6 | (*(*at)++ & 0x3F);
        }
    }
    return point;
}

void lp_avro_format_name(const char *name, bool keep_unicode, lp_buffer *out)
{
    if (!name[0] || (name[0] >= '0' && name[0] <= '9')) {
        lp_buffer_byte(out, '_');
    }
    for (const uint8_t *at = (const uint8_t *)name; *at;) {
        const bool is_letter = (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
        const bool is_digit = *at >= '0' && *at <= '9';
        if (is_letter || is_digit || *at == '_' || (keep_unicode && *at >= 0x80)) {
            lp_buffer_byte(out, *at++);
        } else {
            lp_buffer_format(out, "_x%X", take_code_point(&at));
        }
    }
}
