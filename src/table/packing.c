#include "table/packing.h"

enum { REQUIRED = 1, UTC = 2, NANOS = 4, ALL_FLAGS = 7 };

int64_t lp_unpack_up_to(lp_unpacker *in, int64_t most)
{
    const int64_t value = lp_unpack_integer(in);
    if (value < 0 || value > most) {
        lp_thrift_reject(in);
        return 0;
    }
    return value;
}

size_t lp_unpack_count(lp_unpacker *in)
{
    return (size_t)lp_unpack_up_to(in, (int64_t)in->rest.len);
}

void lp_pack_text(lp_buffer *out, const char *text)
{
    text = text ? text : "";
    lp_buffer_append(out, text, strlen(text) + 1);
}

const char *lp_unpack_text(lp_unpacker *in)
{
    const uint8_t *start = in->rest.data;
    const uint8_t *end = in->rest.len > 0 ? memchr(start, '\0', in->rest.len) : NULL;
    if (!end) {
        lp_thrift_reject(in);
        return "";
    }
    in->rest = lp_cursor_of(end + 1, in->rest.len - (size_t)(end + 1 - start));
    return (const char *)start;
}

void lp_pack_value(lp_buffer *out, const lp_value *value)
{
    lp_pack_integer(out, value->kind);
    switch (value->kind) {
    case LP_VALUE_NULL:
        break;
    case LP_VALUE_INTEGER:
    case LP_VALUE_REAL: /* its bits, through the union */
        lp_pack_integer(out, value->integer);
        break;
    case LP_VALUE_DECIMAL:
        lp_pack_integer(out, (int64_t)value->decimal);
        lp_pack_integer(out, (int64_t)(value->decimal >> 64));
        break;
    case LP_VALUE_BYTES:
        lp_pack_bytes(out, value->bytes);
        break;
    }
}

lp_value lp_unpack_value(lp_unpacker *in)
{
    lp_value value = {.kind = (lp_value_kind)lp_unpack_up_to(in, LP_VALUE_BYTES)};
    if (value.kind == LP_VALUE_BYTES) {
        value.bytes = lp_unpack_bytes(in);
    } else if (value.kind == LP_VALUE_DECIMAL) {
        const uint64_t low = (uint64_t)lp_unpack_integer(in);
        value.decimal = lp_unpack_integer(in) * ((lp_int128)1 << 64) + low;
    } else if (value.kind != LP_VALUE_NULL) {
        value.integer = lp_unpack_integer(in);
    }
    return value;
}

void lp_pack_stats(lp_buffer *out, const lp_column_stats *stats)
{
    lp_pack_integer(out, stats->field_id);
    lp_pack_integer(out, stats->bytes);
    lp_pack_integer(out, stats->values);
    lp_pack_integer(out, stats->nulls);
    lp_pack_integer(out, stats->nans);
    lp_pack_value(out, &stats->lower);
    lp_pack_value(out, &stats->upper);
}

lp_column_stats lp_unpack_stats(lp_unpacker *in)
{
    lp_column_stats stats = {.field_id = (int32_t)lp_unpack_integer(in)};
    stats.bytes = lp_unpack_integer(in);
    stats.values = lp_unpack_integer(in);
    stats.nulls = lp_unpack_integer(in);
    stats.nans = lp_unpack_integer(in);
    stats.lower = lp_unpack_value(in);
    stats.upper = lp_unpack_value(in);
    return stats;
}

static bool is_spatial(const lp_type *type)
{
    return type->kind == LP_TYPE_GEOMETRY || type->kind == LP_TYPE_GEOGRAPHY;
}

static void pack_field(lp_buffer *out, const lp_field *field)
{
    const lp_type *type = &field->type;
    lp_pack_text(out, field->name);
    lp_pack_integer(out, field->stored_id);
    lp_pack_integer(out, type->kind);
    lp_pack_integer(out, REQUIRED * field->required | UTC * type->utc | NANOS * type->nanos);
    if (type->kind == LP_TYPE_DECIMAL) {
        lp_pack_integer(out, type->precision);
        lp_pack_integer(out, type->scale);
    } else if (type->kind == LP_TYPE_FIXED) {
        lp_pack_integer(out, type->length);
    } else if (is_spatial(type)) {
        lp_pack_text(out, type->crs);
        lp_pack_text(out, type->algorithm);
    } else if (lp_field_is_nested(field)) {
        lp_pack_schema(out, field);
    }
}

void lp_pack_schema(lp_buffer *out, const lp_field *schema)
{
    lp_pack_integer(out, (int64_t)schema->child_count);
    for (size_t i = 0; i < schema->child_count; i++) {
        pack_field(out, &schema->children[i]);
    }
}

static const char *unpack_optional_text(lp_unpacker *in)
{
    const char *text = lp_unpack_text(in);
    return text[0] ? text : NULL;
}

static void unpack_field(lp_unpacker *in, lp_field *field)
{
    lp_type *type = &field->type;
    field->name = field->stored_name = lp_unpack_text(in);
    field->stored_id = (int32_t)lp_unpack_integer(in);
    type->kind = (lp_type_kind)lp_unpack_up_to(in, LP_TYPE_MAP);
    const int64_t flags = lp_unpack_up_to(in, ALL_FLAGS);
    field->required = flags & REQUIRED;
    type->utc = flags & UTC;
    type->nanos = flags & NANOS;
    if (type->kind == LP_TYPE_DECIMAL) {
        type->precision = (int32_t)lp_unpack_up_to(in, LP_MAX_DIGITS);
        type->scale = (int32_t)lp_unpack_up_to(in, LP_MAX_DIGITS);
    } else if (type->kind == LP_TYPE_FIXED) {
        type->length = (int32_t)lp_unpack_up_to(in, INT32_MAX);
    } else if (is_spatial(type)) {
        type->crs = unpack_optional_text(in);
        type->algorithm = unpack_optional_text(in);
    }
}

/* False when out of memory. */
static bool unpack_children(lp_unpacker *in, lp_arena *arena, int depth, int32_t *last_id,
                            lp_field *parent)
{
    const size_t count = lp_unpack_count(in);
    const lp_type_kind kind = parent->type.kind;
    if (depth > LP_MAX_NESTING || (kind != LP_TYPE_STRUCT && count != 1U + (kind == LP_TYPE_MAP))) {
        lp_thrift_reject(in);
        return true;
    }
    parent->children = LP_NEW(arena, lp_field, count);
    bool has_memory = parent->children;
    while (has_memory && parent->child_count < count && !in->malformed) {
        lp_field *child = &parent->children[parent->child_count++];
        child->id = ++*last_id;
        unpack_field(in, child);
        has_memory =
            !lp_field_is_nested(child) || unpack_children(in, arena, depth + 1, last_id, child);
    }
    return has_memory;
}

lp_status lp_unpack_schema(lp_unpacker *in, lp_arena *arena, const lp_field **out, lp_error *err)
{
    lp_field *root = LP_NEW(arena, lp_field, 1);
    int32_t last_id = 0;
    LP_TRY_ALLOC(root, err);
    *root = (lp_field){.name = "",
                       .stored_name = "",
                       .stored_id = LP_NO_ID,
                       .type.kind = LP_TYPE_STRUCT,
                       .required = true};
    *out = root;
    LP_TRY_ALLOC(unpack_children(in, arena, 0, &last_id, root), err);
    return lp_unpack_check(in, err);
}
