#include "avro/binary.h"

bool lp_avro_expect(lp_avro_decoder *in, const lp_avro_type *type, lp_avro_kind kind)
{
    if (type->kind != kind) {
        lp_avro_fail(in);
    }
    return !in->failed;
}

int64_t lp_avro_as_integer(lp_avro_decoder *in, const lp_avro_type *type)
{
    if (type->kind == LP_AVRO_INT || type->kind == LP_AVRO_LONG) {
        return lp_avro_long(in);
    }
    lp_avro_expect(in, type, LP_AVRO_BOOLEAN);
    const lp_cursor byte = lp_avro_fixed(in, 1);
    return byte.len == 1 && byte.data[0] != 0;
}

static void take_exactly(lp_avro_decoder *in, void *out, size_t size)
{
    const lp_cursor bytes = lp_avro_fixed(in, (int64_t)size);
    if (bytes.len == size) {
        memcpy(out, bytes.data, size);
    }
}

double lp_avro_as_real(lp_avro_decoder *in, const lp_avro_type *type)
{
    if (type->kind == LP_AVRO_FLOAT) {
        float narrow = 0;
        take_exactly(in, &narrow, sizeof narrow);
        return narrow;
    }
    double wide = 0;
    lp_avro_expect(in, type, LP_AVRO_DOUBLE);
    take_exactly(in, &wide, sizeof wide);
    return wide;
}

lp_cursor lp_avro_as_bytes(lp_avro_decoder *in, const lp_avro_type *type)
{
    if (type->kind == LP_AVRO_BYTES || type->kind == LP_AVRO_STRING) {
        return lp_avro_bytes(in);
    }
    lp_avro_expect(in, type, LP_AVRO_FIXED);
    return lp_avro_fixed(in, type->size);
}

static void skip(lp_avro_decoder *in, const lp_avro_type *type, int depth);

static void skip_items(lp_avro_decoder *in, const lp_avro_type *type, int depth)
{
    for (int64_t left = 0; lp_avro_next_item(in, &left);) {
        if (type->kind == LP_AVRO_MAP) {
            lp_avro_bytes(in);
        } else if (type->items->is_empty) {
            left = 0; /* no bytes would stop a forged count */
        }
        skip(in, type->items, depth + 1);
    }
}

static void skip(lp_avro_decoder *in, const lp_avro_type *type, int depth)
{
    if (depth > LP_AVRO_MAX_DEPTH) {
        lp_avro_fail(in);
    }
    if (in->failed || type->is_empty) {
        return;
    }
    switch (type->kind) {
    case LP_AVRO_NULL:
        break;
    case LP_AVRO_BOOLEAN:
    case LP_AVRO_INT:
    case LP_AVRO_LONG:
        lp_avro_as_integer(in, type);
        break;
    case LP_AVRO_ENUM:
        lp_avro_long(in);
        break;
    case LP_AVRO_FLOAT:
    case LP_AVRO_DOUBLE:
        lp_avro_as_real(in, type);
        break;
    case LP_AVRO_BYTES:
    case LP_AVRO_STRING:
    case LP_AVRO_FIXED:
        lp_avro_as_bytes(in, type);
        break;
    case LP_AVRO_ARRAY:
    case LP_AVRO_MAP:
        skip_items(in, type, depth);
        break;
    case LP_AVRO_RECORD:
        for (size_t i = 0; i < type->field_count; i++) {
            skip(in, type->fields[i].type, depth + 1);
        }
        break;
    case LP_AVRO_UNION:
        skip(in, lp_avro_branch(in, type), depth + 1);
        break;
    }
}

void lp_avro_skip(lp_avro_decoder *in, const lp_avro_type *type)
{
    skip(in, type, 0);
}
