#include "orc/facts.h"

#include "codec/protobuf.h"
#include "orc/statistics.h"

/* Field numbers of Type, and its kinds that need care, from orc_proto.proto. */
enum { KIND = 1, SUBTYPES = 2, FIELD_NAMES = 3, PRECISION = 5, SCALE = 6 };
enum { ORC_STRUCT = 12, ORC_UNION = 13, ORC_CHAR = 17 };

static const lp_type TYPES[] = {
    {.kind = LP_TYPE_BOOLEAN},
    {.kind = LP_TYPE_INT8},
    {.kind = LP_TYPE_INT16},
    {.kind = LP_TYPE_INT32},
    {.kind = LP_TYPE_INT64},
    {.kind = LP_TYPE_FLOAT},
    {.kind = LP_TYPE_DOUBLE},
    {.kind = LP_TYPE_STRING},
    {.kind = LP_TYPE_BINARY},
    {.kind = LP_TYPE_TIMESTAMP, .nanos = true},
    {.kind = LP_TYPE_LIST},
    {.kind = LP_TYPE_MAP},
    [ORC_STRUCT] = {.kind = LP_TYPE_STRUCT},
    [ORC_UNION] = {.kind = LP_TYPE_STRUCT},
    {.kind = LP_TYPE_DECIMAL, .precision = 38, .scale = 10}, /* where Hive 0.11 recorded none */
    {.kind = LP_TYPE_DATE},
    {.kind = LP_TYPE_STRING}, /* varchar */
    [ORC_CHAR] = {.kind = LP_TYPE_STRING},
    {.kind = LP_TYPE_TIMESTAMP, .nanos = true, .utc = true},
    {.kind = LP_TYPE_GEOMETRY},
    {.kind = LP_TYPE_GEOGRAPHY},
};

/* A field's id is its column's number, since both count depth first. */
typedef struct {
    lp_orc_footer *footer;
    size_t next_column;
    lp_arena *arena;
    LP_LIST(lp_column_stats) columns;
    lp_error *err;
} builder;

typedef struct {
    uint64_t kind;
    lp_type type;
    LP_LIST(uint64_t) subtypes;
    LP_LIST(lp_cursor) names;
} orc_type;

static lp_status add_subtypes(builder *b, lp_protobuf_field field, orc_type *out)
{
    lp_arena *scratch = &b->footer->arena;
    if (!field.has_bytes) {
        LP_TRY_ALLOC(LP_PUSH(scratch, &out->subtypes, field.integer), b->err);
    }
    while (field.bytes.len > 0 && out->subtypes.count < b->footer->types.count) {
        uint64_t column;
        LP_TRY(lp_cursor_varint(&field.bytes, &column, b->err));
        LP_TRY_ALLOC(LP_PUSH(scratch, &out->subtypes, column), b->err);
    }
    return LP_OK;
}

static lp_status decode_members(builder *b, lp_cursor message, orc_type *out)
{
    while (message.len > 0) {
        lp_protobuf_field field;
        LP_TRY(lp_protobuf_next(&message, &field, b->err));
        if (field.number == SUBTYPES) {
            LP_TRY(add_subtypes(b, field, out));
        } else if (field.number == FIELD_NAMES) {
            LP_TRY_ALLOC(LP_PUSH(&b->footer->arena, &out->names, field.bytes), b->err);
        }
        if (LP_MAX(out->subtypes.count, out->names.count) >= b->footer->types.count) {
            return lp_fail(b->err, LP_CORRUPT, "an ORC type has more members than the file has");
        }
    }
    const size_t expected = out->kind == ORC_STRUCT          ? out->names.count
                            : out->kind == ORC_UNION         ? out->subtypes.count
                            : out->type.kind == LP_TYPE_MAP  ? 2
                            : out->type.kind == LP_TYPE_LIST ? 1
                                                             : 0;
    if (out->subtypes.count != expected) {
        return lp_fail(b->err, LP_CORRUPT, "an ORC type has %zu members, not %zu",
                       out->subtypes.count, expected);
    }
    return LP_OK;
}

static lp_status decode_type(builder *b, lp_cursor message, orc_type *out)
{
    lp_protobuf_field fields[SCALE + 1];
    LP_TRY(lp_protobuf_read(message, fields, LP_COUNT(fields), b->err));
    const uint64_t kind = fields[KIND].integer;
    if (kind >= LP_COUNT(TYPES)) {
        return lp_fail(b->err, LP_REFUSED, "the ORC type %" PRIu64 " is not supported", kind);
    }
    *out = (orc_type){.kind = kind, .type = TYPES[kind]};
    const uint64_t precision = fields[PRECISION].integer;
    if (out->type.kind == LP_TYPE_DECIMAL && precision != 0) {
        if (precision > LP_MAX_DIGITS || fields[SCALE].integer > precision) {
            return lp_fail(b->err, LP_CORRUPT, "an ORC decimal's precision or scale is impossible");
        }
        out->type.precision = (int32_t)precision;
        out->type.scale = (int32_t)fields[SCALE].integer;
    }
    return decode_members(b, message, out);
}

static const char *member_name(builder *b, const orc_type *type, size_t index)
{
    if (type->kind == ORC_STRUCT) {
        return lp_arena_copy(b->arena, type->names.items[index]);
    }
    if (type->kind == ORC_UNION) {
        return lp_arena_format(b->arena, "member%zu", index);
    }
    return type->type.kind == LP_TYPE_LIST ? "element" : index == 0 ? "key" : "value";
}

static lp_status add_stats(builder *b, const lp_field *field)
{
    lp_column_stats stats = lp_orc_column_stats(b->footer, (size_t)field->id, field);
    if (stats.nulls != LP_UNKNOWN) {
        LP_TRY_ALLOC(lp_value_keep(&stats.lower, b->arena) &&
                         lp_value_keep(&stats.upper, b->arena) &&
                         LP_PUSH(b->arena, &b->columns, stats),
                     b->err);
    }
    return LP_OK;
}

static lp_status build(builder *b, const char *name, int depth, bool once_per_row, lp_field *field)
{
    LP_TRY_ALLOC(name, b->err);
    if (depth > LP_MAX_NESTING) {
        return lp_fail(b->err, LP_REFUSED, "the ORC schema is nested more than %d deep",
                       LP_MAX_NESTING);
    }
    if (b->next_column == b->footer->types.count) {
        return lp_fail(b->err, LP_CORRUPT, "the ORC footer lacks a column's type");
    }
    orc_type type;
    *field = lp_field_named(name, (int32_t)b->next_column);
    LP_TRY(decode_type(b, b->footer->types.items[b->next_column++], &type));
    field->type = type.type;
    if (!lp_field_is_nested(field)) {
        /* Readers disagree on whether a char's padding is part of its value. */
        return once_per_row && type.kind != ORC_CHAR ? add_stats(b, field) : LP_OK;
    }
    field->child_count = type.subtypes.count;
    LP_TRY_ALLOC(field->children = LP_NEW(b->arena, lp_field, field->child_count), b->err);
    for (size_t i = 0; i < field->child_count; i++) {
        if (type.subtypes.items[i] != b->next_column) {
            return lp_fail(b->err, LP_CORRUPT, "the ORC types do not form a tree");
        }
        LP_TRY(build(b, member_name(b, &type, i), depth + 1,
                     once_per_row && type.kind == ORC_STRUCT, &field->children[i]));
    }
    return LP_OK;
}

static lp_status gather(lp_orc_footer *footer, lp_arena *arena, lp_file_facts *out, lp_error *err)
{
    builder b = {.footer = footer, .arena = arena, .err = err};
    lp_field *root = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(root, err);
    LP_TRY(build(&b, "", 0, true, root));
    if (root->type.kind != LP_TYPE_STRUCT) {
        return lp_fail(err, LP_REFUSED, "the ORC file holds bare values, not rows of columns");
    }
    *out = (lp_file_facts){.schema = root,
                           .rows = footer->rows,
                           .columns = b.columns.items,
                           .column_count = b.columns.count};
    return LP_OK;
}

lp_status lp_orc_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                            lp_file_facts *out, lp_error *err)
{
    lp_orc_footer footer;
    lp_status status = lp_orc_footer_read(store, location, size, &footer, err);
    if (status == LP_OK) {
        status = gather(&footer, arena, out, err);
    }
    lp_orc_footer_release(&footer);
    return status;
}
