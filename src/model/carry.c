#include "model/carry.h"

static int32_t whole_digits(const lp_type *type)
{
    static const int32_t digits[] = {
        [LP_TYPE_INT8] = 3, [LP_TYPE_INT16] = 5, [LP_TYPE_INT32] = 10, [LP_TYPE_INT64] = 19};
    return lp_type_is_integer(type) ? digits[type->kind] : type->precision - type->scale;
}

bool lp_type_carries(const lp_type *from, const lp_type *to)
{
    const bool same_kind = from->kind == to->kind;
    if (from->kind == LP_TYPE_VOID || (lp_type_is_integer(from) && lp_type_is_integer(to))) {
        return true;
    }
    switch (to->kind) {
    case LP_TYPE_DOUBLE:
        return same_kind || from->kind == LP_TYPE_FLOAT ||
               (lp_type_is_integer(from) && from->kind != LP_TYPE_INT64);
    case LP_TYPE_DECIMAL:
        return (lp_type_is_integer(from) || (same_kind && from->scale <= to->scale)) &&
               whole_digits(from) <= whole_digits(to);
    case LP_TYPE_TIMESTAMP:
        return same_kind ? from->utc == to->utc : from->kind == LP_TYPE_DATE && !to->utc;
    case LP_TYPE_BINARY:
        return same_kind || from->kind == LP_TYPE_STRING || from->kind == LP_TYPE_FIXED;
    case LP_TYPE_FIXED:
        return same_kind && from->length == to->length;
    case LP_TYPE_UUID:
        return same_kind || (from->kind == LP_TYPE_FIXED && from->length == 16);
    case LP_TYPE_GEOMETRY:
    case LP_TYPE_GEOGRAPHY:
        return same_kind && lp_same_text(from->crs, to->crs) &&
               lp_same_text(from->algorithm, to->algorithm);
    default:
        return same_kind;
    }
}

static bool needs_no_reading(const lp_type *from, const lp_type *to)
{
    if (lp_type_value_kind(from) != lp_type_value_kind(to)) {
        return false;
    }
    if (to->kind == LP_TYPE_DOUBLE || lp_type_carries(from, &(lp_type){.kind = LP_TYPE_BINARY})) {
        return lp_type_carries(from, to);
    }
    return from->kind == to->kind && from->nanos == to->nanos && from->scale == to->scale &&
           from->precision == to->precision && lp_type_carries(from, to);
}

lp_status lp_value_carry(const lp_field *field, const lp_value *value, const char *spelling,
                         lp_arena *arena, lp_value *out, lp_error *err)
{
    const lp_type *from = &field->origin->type;
    if (value->kind == LP_VALUE_NULL || needs_no_reading(from, &field->type)) {
        *out = *value;
        return LP_OK;
    }
    lp_buffer text = {0};
    if (spelling) {
        lp_buffer_text(&text, spelling);
    } else {
        lp_value_format(from, value, &text);
    }
    lp_status status = lp_buffer_check(&text, err);
    if (status == LP_OK) {
        status = lp_value_parse(&field->type, lp_buffer_bytes(&text), arena, out, err);
    }
    if (status == LP_OK && !lp_value_keep(out, arena)) {
        status = lp_no_memory(err);
    }
    if (status == LP_USAGE) {
        status = lp_fail(err, LP_REFUSED, "'%s' does not fit the table's type for the column %s",
                         lp_buffer_string(&text), field->name);
    }
    lp_buffer_release(&text);
    return status;
}
