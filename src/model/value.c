/*
 * value.c: what types are, and how values compare and are stored. Their text is in value_text.c.
 */
#include "model/value.h"

#include <assert.h>
#include <math.h>

#include "base/calendar.h"

static const struct {
    const char *name;
    lp_value_kind held_as;
    int bits; /* of a signed integer */
} kinds[] = {
    [LP_TYPE_VOID] = {"void", LP_VALUE_NULL, 0},
    [LP_TYPE_BOOLEAN] = {"boolean", LP_VALUE_INTEGER, 0},
    [LP_TYPE_INT8] = {"byte", LP_VALUE_INTEGER, 8},
    [LP_TYPE_INT16] = {"short", LP_VALUE_INTEGER, 16},
    [LP_TYPE_INT32] = {"int", LP_VALUE_INTEGER, 32},
    [LP_TYPE_INT64] = {"long", LP_VALUE_INTEGER, 64},
    [LP_TYPE_FLOAT] = {"float", LP_VALUE_REAL, 0},
    [LP_TYPE_DOUBLE] = {"double", LP_VALUE_REAL, 0},
    [LP_TYPE_DECIMAL] = {"decimal", LP_VALUE_DECIMAL, 0},
    [LP_TYPE_DATE] = {"date", LP_VALUE_INTEGER, 32},
    [LP_TYPE_TIME] = {"time", LP_VALUE_INTEGER, 0},
    [LP_TYPE_TIMESTAMP] = {"timestamp", LP_VALUE_INTEGER, 64},
    [LP_TYPE_STRING] = {"string", LP_VALUE_BYTES, 0},
    [LP_TYPE_BINARY] = {"binary", LP_VALUE_BYTES, 0},
    [LP_TYPE_FIXED] = {"fixed", LP_VALUE_BYTES, 0},
    [LP_TYPE_UUID] = {"uuid", LP_VALUE_BYTES, 0},
    [LP_TYPE_GEOMETRY] = {"geometry", LP_VALUE_BYTES, 0},
    [LP_TYPE_GEOGRAPHY] = {"geography", LP_VALUE_BYTES, 0},
    [LP_TYPE_VARIANT] = {"variant", LP_VALUE_NULL, 0},
    [LP_TYPE_STRUCT] = {"struct", LP_VALUE_NULL, 0},
    [LP_TYPE_LIST] = {"list", LP_VALUE_NULL, 0},
    [LP_TYPE_MAP] = {"map", LP_VALUE_NULL, 0},
};

lp_value_kind lp_type_value_kind(const lp_type *type)
{
    return kinds[type->kind].held_as;
}

void lp_type_range(const lp_type *type, lp_int128 *least, lp_int128 *greatest)
{
    if (type->kind == LP_TYPE_DECIMAL) {
        const bool is_valid = type->precision > 0 && type->precision <= LP_MAX_DIGITS;
        *greatest = lp_power_of_ten(is_valid ? type->precision : LP_MAX_DIGITS) - 1;
        *least = -*greatest;
    } else if (kinds[type->kind].bits > 0) {
        *greatest = ((lp_int128)1 << (kinds[type->kind].bits - 1)) - 1;
        *least = -*greatest - 1;
    } else {
        *greatest = type->kind == LP_TYPE_TIME ? LP_MICROS_PER_DAY - 1 : 1;
        *least = 0;
    }
}

int64_t lp_type_unit_nanos(const lp_type *type)
{
    if (type->kind == LP_TYPE_DATE) {
        return LP_NANOS_PER_DAY;
    }
    return type->kind == LP_TYPE_TIMESTAMP && type->nanos ? 1 : 1000;
}

void lp_type_format(const lp_type *type, lp_buffer *out)
{
    lp_buffer_text(out, kinds[type->kind].name);
    if (type->kind == LP_TYPE_DECIMAL) {
        lp_buffer_format(out, "(%d,%d)", type->precision, type->scale);
    } else if (type->kind == LP_TYPE_FIXED) {
        lp_buffer_format(out, "[%d]", type->length);
    } else if (type->kind == LP_TYPE_TIMESTAMP) {
        lp_buffer_format(out, "%s%s", type->utc ? "tz" : "", type->nanos ? "_ns" : "");
    } else if (type->algorithm) {
        lp_buffer_format(out, "(%s, %s)", type->crs ? type->crs : "OGC:CRS84", type->algorithm);
    } else if (type->crs) {
        lp_buffer_format(out, "(%s)", type->crs);
    }
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_reals(double a, double b)
{
    if (isnan(a) || isnan(b)) {
        return (isnan(a) != 0) - (isnan(b) != 0);
    }
    return a == b ? (signbit(b) != 0) - (signbit(a) != 0) : ORDER(a, b);
}

int lp_value_compare(const lp_value *a, const lp_value *b)
{
    if (a->kind != b->kind) {
        return ORDER(a->kind, b->kind);
    }
    switch (a->kind) {
    case LP_VALUE_INTEGER:
        return ORDER(a->integer, b->integer);
    case LP_VALUE_REAL:
        return compare_reals(a->real, b->real);
    case LP_VALUE_DECIMAL:
        return ORDER(a->decimal, b->decimal);
    case LP_VALUE_BYTES:
        return lp_cursor_compare(a->bytes, b->bytes);
    case LP_VALUE_NULL:
        break;
    }
    return 0;
}

bool lp_value_keep(lp_value *value, lp_arena *arena)
{
    if (value->kind != LP_VALUE_BYTES) {
        return true;
    }
    const char *copy = lp_arena_copy(arena, value->bytes);
    if (copy) {
        value->bytes.data = (const uint8_t *)copy;
    }
    return copy != NULL;
}

bool lp_decimal_from_bytes(lp_cursor bytes, lp_int128 *out)
{
    if (bytes.len == 0) {
        return false;
    }
    if (bytes.len <= sizeof(int64_t)) {
        int64_t number = bytes.data[0] - (bytes.data[0] >= 0x80 ? 256 : 0);
        for (size_t i = 1; i < bytes.len; i++) {
            number = number * 256 + bytes.data[i];
        }
        *out = number;
        return true;
    }
    const uint8_t sign = bytes.data[0] >= 0x80 ? 0xff : 0x00;
    lp_uint128 bits = sign ? ~(lp_uint128)0 : 0;
    for (size_t i = 0; i < bytes.len; i++) {
        if (bytes.len - i > sizeof bits && bytes.data[i] != sign) {
            return false;
        }
        bits = bits << 8 | bytes.data[i];
    }
    *out = (lp_int128)bits;
    return (*out < 0) == (sign != 0);
}

void lp_decimal_to_bytes(lp_int128 value, size_t length, uint8_t *out)
{
    assert(length <= sizeof value);
    for (size_t i = length; i-- > 0; value >>= 8) {
        out[i] = (uint8_t)value;
    }
}

size_t lp_decimal_shortest_length(lp_int128 value)
{
    size_t length = 1;
    for (; value < INT8_MIN || value > INT8_MAX; value >>= 8) {
        length++;
    }
    return length;
}

size_t lp_decimal_length_for_precision(int precision)
{
    return lp_decimal_shortest_length(lp_power_of_ten(LP_MAX(0, LP_MIN(precision, LP_MAX_DIGITS))) -
                                      1);
}
