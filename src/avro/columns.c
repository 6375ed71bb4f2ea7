#include "avro/columns.h"

#include "model/facts.h"

enum { UUID_SIZE = 16, MOST_WEIGHT = 64 * LP_MB };

typedef struct {
    lp_arena *arena;
    int32_t last_id;
    size_t weight; /* a named type is copied for each use, with all its names and branches */
    lp_error *err;
} builder;

static const struct {
    const char *name;
    lp_avro_kind stored_as;
    lp_type type;
} LOGICAL_TYPES[] = {
    {"date", LP_AVRO_INT, {.kind = LP_TYPE_DATE}},
    {"time-millis", LP_AVRO_INT, {.kind = LP_TYPE_TIME}},
    {"time-micros", LP_AVRO_LONG, {.kind = LP_TYPE_TIME}},
    {"timestamp-millis", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP, .utc = true}},
    {"timestamp-micros", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP, .utc = true}},
    {"timestamp-nanos", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP, .utc = true, .nanos = true}},
    {"local-timestamp-millis", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP}},
    {"local-timestamp-micros", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP}},
    {"local-timestamp-nanos", LP_AVRO_LONG, {.kind = LP_TYPE_TIMESTAMP, .nanos = true}},
};

static const lp_type_kind PLAIN_KINDS[] = {
    [LP_AVRO_NULL] = LP_TYPE_VOID,     [LP_AVRO_BOOLEAN] = LP_TYPE_BOOLEAN,
    [LP_AVRO_INT] = LP_TYPE_INT32,     [LP_AVRO_LONG] = LP_TYPE_INT64,
    [LP_AVRO_FLOAT] = LP_TYPE_FLOAT,   [LP_AVRO_DOUBLE] = LP_TYPE_DOUBLE,
    [LP_AVRO_BYTES] = LP_TYPE_BINARY,  [LP_AVRO_STRING] = LP_TYPE_STRING,
    [LP_AVRO_FIXED] = LP_TYPE_FIXED,   [LP_AVRO_ENUM] = LP_TYPE_STRING,
    [LP_AVRO_ARRAY] = LP_TYPE_LIST,    [LP_AVRO_MAP] = LP_TYPE_MAP,
    [LP_AVRO_RECORD] = LP_TYPE_STRUCT, [LP_AVRO_UNION] = LP_TYPE_STRUCT,
};

static const lp_avro_type MAP_KEY = {.kind = LP_AVRO_STRING};

/* The specification has readers ignore a logical type that is unknown or invalid. */
static lp_type type_of(const lp_avro_type *avro)
{
    const char *logical = avro->logical ? avro->logical : "";
    for (size_t i = 0; i < LP_COUNT(LOGICAL_TYPES); i++) {
        if (avro->kind == LOGICAL_TYPES[i].stored_as && !strcmp(logical, LOGICAL_TYPES[i].name)) {
            return LOGICAL_TYPES[i].type;
        }
    }
    const bool is_fixed = avro->kind == LP_AVRO_FIXED;
    if ((is_fixed || avro->kind == LP_AVRO_BYTES) && !strcmp(logical, "decimal") &&
        avro->precision >= 1 && avro->precision <= LP_MAX_DIGITS && avro->scale >= 0 &&
        avro->scale <= avro->precision) {
        return (lp_type){.kind = LP_TYPE_DECIMAL,
                         .precision = (int32_t)avro->precision,
                         .scale = (int32_t)avro->scale};
    }
    if (is_fixed && avro->size == UUID_SIZE && !strcmp(logical, "uuid")) {
        return (lp_type){.kind = LP_TYPE_UUID};
    }
    return (lp_type){.kind = PLAIN_KINDS[avro->kind], .length = (int32_t)avro->size};
}

static bool widens_to(const lp_avro_type *narrow, const lp_avro_type *wide)
{
    return !narrow->logical && !wide->logical &&
           ((narrow->kind == LP_AVRO_INT && wide->kind == LP_AVRO_LONG) ||
            (narrow->kind == LP_AVRO_FLOAT && wide->kind == LP_AVRO_DOUBLE));
}

/* The one type that holds all of a union's values; the union itself if there is none. */
static const lp_avro_type *simplify(const lp_avro_type *avro, bool *nullable)
{
    const lp_avro_type *widest = NULL;
    bool is_mixed = false;
    *nullable = avro->kind == LP_AVRO_NULL;
    for (size_t i = 0; avro->kind == LP_AVRO_UNION && i < avro->field_count; i++) {
        const lp_avro_type *branch = avro->fields[i].type;
        *nullable = *nullable || branch->kind == LP_AVRO_NULL;
        if (!widest || widest->kind == LP_AVRO_NULL || widens_to(widest, branch)) {
            widest = branch;
        } else if (branch->kind != LP_AVRO_NULL && !widens_to(branch, widest)) {
            is_mixed = true;
        }
    }
    return widest && !is_mixed ? widest : avro;
}

static lp_status fill(builder *b, const lp_avro_type *avro, int depth, lp_field *field);

static lp_status add_child(builder *b, const char *name, const lp_avro_type *avro, int depth,
                           lp_field *parent)
{
    LP_TRY_ALLOC(name, b->err);
    if (depth == LP_MAX_NESTING) {
        return lp_fail(b->err, LP_REFUSED,
                       "the Avro field '%s' contains itself, or is nested more than %d deep", name,
                       LP_MAX_NESTING);
    }
    b->weight += strlen(name) + avro->field_count * sizeof(lp_avro_field);
    if (b->weight > MOST_WEIGHT) {
        return lp_fail(b->err, LP_REFUSED,
                       "the Avro schema takes more than 64 MB when spelled out");
    }
    if (b->last_id == LP_MAX_FILE_FIELDS) {
        return lp_fail(b->err, LP_REFUSED, "the Avro schema has more than %d fields",
                       LP_MAX_FILE_FIELDS);
    }
    lp_field *child = &parent->children[parent->child_count++];
    *child = lp_field_named(name, ++b->last_id);
    return fill(b, avro, depth + 1, child);
}

/* A record's fields; or a union's branches, of which each value sets one. */
static lp_status add_members(builder *b, const lp_avro_type *avro, int depth, lp_field *field)
{
    LP_TRY_ALLOC(field->children = LP_NEW(b->arena, lp_field, avro->field_count), b->err);
    for (size_t i = 0; i < avro->field_count; i++) {
        const lp_avro_field *member = &avro->fields[i];
        if (member->name) {
            LP_TRY(add_child(b, lp_arena_text(b->arena, member->name), member->type, depth, field));
        } else if (member->type->kind != LP_AVRO_NULL) {
            const char *name = lp_arena_format(b->arena, "member%zu", field->child_count);
            LP_TRY(add_child(b, name, member->type, depth, field));
            field->children[field->child_count - 1].required = false;
        }
    }
    return LP_OK;
}

static lp_status fill(builder *b, const lp_avro_type *avro, int depth, lp_field *field)
{
    bool nullable;
    avro = simplify(avro, &nullable);
    if (avro->size < 0 || avro->size > INT32_MAX) {
        return lp_fail(b->err, LP_CORRUPT, "an Avro fixed type has the size %" PRId64, avro->size);
    }
    field->type = type_of(avro);
    field->required = !nullable;
    switch (avro->kind) {
    case LP_AVRO_ARRAY:
        LP_TRY_ALLOC(field->children = LP_NEW(b->arena, lp_field, 1), b->err);
        return add_child(b, "element", avro->items, depth, field);
    case LP_AVRO_MAP:
        LP_TRY_ALLOC(field->children = LP_NEW(b->arena, lp_field, 2), b->err);
        LP_TRY(add_child(b, "key", &MAP_KEY, depth, field));
        return add_child(b, "value", avro->items, depth, field);
    case LP_AVRO_RECORD:
    case LP_AVRO_UNION:
        return add_members(b, avro, depth, field);
    default:
        return LP_OK;
    }
}

lp_status lp_avro_columns(const lp_avro_type *schema, lp_arena *arena, const lp_field **out,
                          lp_error *err)
{
    lp_field *root = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(root, err);
    *root = lp_field_named("", 0);
    *out = root;
    /* A file of bare values reads as one column. */
    const lp_avro_field value = {.name = "value", .type = schema};
    const lp_avro_type wrapper = {.kind = LP_AVRO_RECORD, .fields = &value, .field_count = 1};
    builder b = {.arena = arena, .err = err};
    return fill(&b, schema->kind == LP_AVRO_RECORD ? schema : &wrapper, 0, root);
}
