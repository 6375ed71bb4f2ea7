#include "catalog/hive_types.h"

#include "base/ascii.h"

typedef struct {
    lp_cursor rest;
    int depth;
    lp_arena *arena;
    lp_error *err;
} parser;

typedef LP_LIST(lp_field) field_list;

static const struct {
    const char *name;
    lp_type_kind kind;
} KINDS[] = {
    {"void", LP_TYPE_VOID},
    {"boolean", LP_TYPE_BOOLEAN},
    {"tinyint", LP_TYPE_INT8},
    {"byte", LP_TYPE_INT8},
    {"smallint", LP_TYPE_INT16},
    {"short", LP_TYPE_INT16},
    {"int", LP_TYPE_INT32},
    {"integer", LP_TYPE_INT32},
    {"bigint", LP_TYPE_INT64},
    {"long", LP_TYPE_INT64},
    {"float", LP_TYPE_FLOAT},
    {"double", LP_TYPE_DOUBLE},
    {"decimal", LP_TYPE_DECIMAL},
    {"date", LP_TYPE_DATE},
    {"timestamp", LP_TYPE_TIMESTAMP},
    {"timestamp_ntz", LP_TYPE_TIMESTAMP},
    {"string", LP_TYPE_STRING},
    {"varchar", LP_TYPE_STRING},
    {"char", LP_TYPE_STRING},
    {"binary", LP_TYPE_BINARY},
    {"variant", LP_TYPE_VARIANT},
    {"array", LP_TYPE_LIST},
    {"map", LP_TYPE_MAP},
    {"struct", LP_TYPE_STRUCT},
    {"uniontype", LP_TYPE_STRUCT},
};

static lp_status reject(const parser *p)
{
    return lp_fail(p->err, LP_REFUSED, "a column's type is not supported");
}

static lp_status descend(parser *p)
{
    return ++p->depth <= LP_MAX_NESTING ? LP_OK : reject(p);
}

/* Names a list's and a map's children, as the readers of files do. */
static lp_status adopt(parser *p, lp_field *parent, const field_list *children)
{
    const lp_type_kind kind = parent->type.kind;
    parent->children = children->items;
    parent->child_count = children->count;
    p->depth--;
    if (kind == LP_TYPE_STRUCT) {
        return LP_OK;
    }
    if (children->count != 1U + (kind == LP_TYPE_MAP)) {
        return reject(p);
    }
    for (size_t i = 0; i < children->count; i++) {
        lp_field *child = &children->items[i];
        child->required = kind == LP_TYPE_MAP && i == 0;
        child->name = kind == LP_TYPE_LIST ? "element" : child->required ? "key" : "value";
        child->stored_name = child->name;
    }
    return LP_OK;
}

/* ---- Hive ---- */

static bool accept(parser *p, char sign)
{
    p->rest = lp_cursor_trim(p->rest);
    return lp_cursor_accept(&p->rest, sign);
}

static lp_cursor take_until(parser *p, const char *signs)
{
    size_t length = 0;
    while (length < p->rest.len && !strchr(signs, p->rest.data[length])) {
        length++;
    }
    const lp_cursor taken = lp_cursor_of(p->rest.data, length);
    lp_cursor_skip(&p->rest, length);
    return taken;
}

static int32_t take_number(parser *p)
{
    enum { LARGEST = 100 * 1000 * 1000 };
    int32_t number = 0;
    p->rest = lp_cursor_trim(p->rest);
    for (; p->rest.len > 0 && lp_is_digit(p->rest.data[0]); lp_cursor_skip(&p->rest, 1)) {
        number = LP_MIN(number, LARGEST) * 10 + (p->rest.data[0] - '0');
    }
    return number;
}

/* A decimal's digits, or the length of a text, which makes no type of its own here. */
static lp_status take_sizes(parser *p, lp_type *type)
{
    enum { USUAL_PRECISION = 10 };
    int32_t first = USUAL_PRECISION;
    int32_t second = 0;
    if (accept(p, '(')) {
        first = take_number(p);
        second = accept(p, ',') ? take_number(p) : 0;
        LP_TRY(accept(p, ')') ? LP_OK : reject(p));
    }
    if (type->kind != LP_TYPE_DECIMAL) {
        return LP_OK;
    }
    type->precision = first;
    type->scale = second;
    return first >= 1 && first <= LP_MAX_DIGITS && second <= first ? LP_OK : reject(p);
}

static lp_status take_name(parser *p, const char **out)
{
    const bool is_quoted = accept(p, '`');
    const lp_cursor name = is_quoted ? take_until(p, "`") : lp_cursor_trim(take_until(p, ":<>"));
    LP_TRY_ALLOC(*out = lp_arena_copy(p->arena, name), p->err);
    return (!is_quoted || accept(p, '`')) && accept(p, ':') ? LP_OK : reject(p);
}

static lp_status take_type(parser *p, lp_field *field);

static lp_status take_children(parser *p, bool are_named, lp_field *parent)
{
    field_list children = {0};
    LP_TRY(accept(p, '<') ? descend(p) : reject(p));
    while (!accept(p, '>')) {
        const char *name = lp_arena_format(p->arena, "member%zu", children.count);
        LP_TRY_ALLOC(name, p->err);
        LP_TRY(children.count == 0 || accept(p, ',') ? LP_OK : reject(p));
        LP_TRY(are_named ? take_name(p, &name) : LP_OK);
        lp_field child = lp_field_named(name, LP_NO_ID);
        LP_TRY(take_type(p, &child));
        LP_TRY_ALLOC(LP_PUSH(p->arena, &children, child), p->err);
    }
    return adopt(p, parent, &children);
}

static lp_status take_type(parser *p, lp_field *field)
{
    const lp_cursor word = lp_cursor_trim(take_until(p, "<>(),"));
    if (lp_cursor_is_word(word, "timestamp with local time zone")) {
        field->type = (lp_type){.kind = LP_TYPE_TIMESTAMP, .utc = true};
        return LP_OK;
    }
    for (size_t i = 0; i < LP_COUNT(KINDS); i++) {
        if (lp_cursor_is_word(word, KINDS[i].name)) {
            field->type.kind = KINDS[i].kind;
            return lp_field_is_nested(field)
                       ? take_children(p, lp_cursor_is_word(word, "struct"), field)
                       : take_sizes(p, &field->type);
        }
    }
    return reject(p);
}

static lp_status read_type(parser *p, const char *text, lp_field *field)
{
    p->rest = lp_cursor_of_text(text);
    lp_status status = take_type(p, field);
    status = status == LP_OK && lp_cursor_trim(p->rest).len > 0 ? reject(p) : status;
    if (status == LP_REFUSED) {
        lp_error_note(p->err, "the column %s is %s", field->name, text);
    }
    return status;
}

static lp_field *new_root(lp_arena *arena)
{
    lp_field *root = LP_NEW(arena, lp_field, 1);
    if (root) {
        *root = lp_field_named("", 0);
        root->type.kind = LP_TYPE_STRUCT;
    }
    return root;
}

lp_status lp_hive_read_columns(const lp_properties *columns, lp_arena *arena, lp_field **out,
                               lp_error *err)
{
    parser p = {.depth = 1, .arena = arena, .err = err};
    field_list fields = {0};
    LP_TRY_ALLOC(*out = new_root(arena), err);
    for (size_t i = 0; i < columns->count; i++) {
        lp_field field = lp_field_named(columns->items[i].key, LP_NO_ID);
        LP_TRY(read_type(&p, columns->items[i].value, &field));
        LP_TRY_ALLOC(LP_PUSH(arena, &fields, field), err);
    }
    return adopt(&p, *out, &fields);
}

/* ---- Spark ---- */

static lp_status read_spark_type(parser *p, const lp_json *type, lp_field *field);

static lp_status add_spark_child(parser *p, const char *name, const lp_json *type,
                                 field_list *children)
{
    lp_field child = lp_field_named(name, LP_NO_ID);
    LP_TRY(read_spark_type(p, type, &child));
    LP_TRY_ALLOC(LP_PUSH(p->arena, children, child), p->err);
    return LP_OK;
}

static lp_status read_spark_type(parser *p, const lp_json *type, lp_field *field)
{
    static const char *const INNER[] = {"elementType", "keyType", "valueType"};
    const char *simple = lp_json_as_text(type);
    const char *kind = lp_json_text_or(type, "type", "");
    if (simple) {
        LP_TRY(read_type(p, simple, field));
        field->type.utc = strcmp(simple, "timestamp") == 0;
        return LP_OK;
    }
    LP_TRY(descend(p));
    if (strcmp(kind, "udt") == 0) {
        LP_TRY(read_spark_type(p, lp_json_get(type, "sqlType"), field));
        p->depth--;
        return LP_OK;
    }
    field->type.kind = strcmp(kind, "struct") == 0 ? LP_TYPE_STRUCT
                       : strcmp(kind, "map") == 0  ? LP_TYPE_MAP
                                                   : LP_TYPE_LIST;
    field_list children = {0};
    const lp_json *fields = lp_json_get(type, "fields");
    for (size_t i = 0; i < lp_json_count(fields); i++) {
        const lp_json *item = lp_json_at(fields, i);
        LP_TRY(add_spark_child(p, lp_json_text_or(item, "name", ""), lp_json_get(item, "type"),
                               &children));
    }
    for (size_t i = 0; i < LP_COUNT(INNER); i++) {
        const lp_json *inner = lp_json_get(type, INNER[i]);
        LP_TRY(inner ? add_spark_child(p, field->name, inner, &children) : LP_OK);
    }
    return adopt(p, field, &children);
}

lp_status lp_hive_read_spark_schema(const lp_json *schema, lp_arena *arena, lp_field **out,
                                    lp_error *err)
{
    parser p = {.arena = arena, .err = err};
    LP_TRY_ALLOC(*out = new_root(arena), err);
    LP_TRY(read_spark_type(&p, schema, *out));
    return (*out)->type.kind == LP_TYPE_STRUCT ? LP_OK : reject(&p);
}
