#include "rewrite/convert.h"

#include <math.h>

#include "base/calendar.h"

#define JULIAN_DAY_OF_1970 INT64_C(2440588)

/* ---- Choosing ---- */

static bool is_integer(const lp_pq_node *leaf)
{
    return leaf->physical == LP_PQ_INT32 || leaf->physical == LP_PQ_INT64;
}

static bool is_plain_integer(const lp_pq_node *leaf)
{
    return is_integer(leaf) &&
           (leaf->logical.kind == LP_PQ_UNANNOTATED || leaf->logical.kind == LP_PQ_INTEGER);
}

static bool is_bytes(const lp_pq_node *leaf)
{
    return (leaf->physical == LP_PQ_BYTE_ARRAY || leaf->physical == LP_PQ_FIXED) &&
           leaf->logical.kind != LP_PQ_DECIMAL;
}

static int64_t ticks_per_day(lp_pq_time_unit unit)
{
    if (unit == LP_PQ_MILLIS) {
        return LP_MICROS_PER_DAY / 1000;
    }
    return unit == LP_PQ_MICROS ? LP_MICROS_PER_DAY : LP_MICROS_PER_DAY * 1000;
}

/* The bits, with a sign, that an integer leaf's values may take. */
static int signed_bits(const lp_pq_node *leaf)
{
    if (leaf->logical.kind == LP_PQ_INTEGER) {
        return LP_MIN(leaf->logical.bits, 64) + leaf->logical.is_unsigned;
    }
    return leaf->physical == LP_PQ_INT32 ? 32 : 64;
}

static bool choose_number(const lp_pq_node *stored, lp_conversion *out)
{
    const bool may_overflow = is_integer(stored) && signed_bits(stored) > signed_bits(out->to);
    const bool same = stored->physical == out->to->physical && stored->length == out->to->length &&
                      out->multiplier == 1 && out->divisor == 1 && !may_overflow;
    out->kind = same ? LP_CONVERT_NOTHING : LP_CONVERT_NUMBER;
    return true;
}

static bool choose_decimal(const lp_pq_node *stored, lp_conversion *out)
{
    const bool is_decimal = stored->logical.kind == LP_PQ_DECIMAL &&
                            (is_integer(stored) || stored->physical >= LP_PQ_BYTE_ARRAY);
    const int64_t more_digits = (int64_t)out->to->logical.scale - stored->logical.scale;
    if ((!is_decimal && !is_plain_integer(stored)) || more_digits < 0 || more_digits > 38) {
        return false;
    }
    out->multiplier = lp_power_of_ten((int)more_digits);
    return choose_number(stored, out);
}

static bool choose_time(const lp_pq_node *stored, lp_conversion *out)
{
    const lp_pq_logical *to = &out->to->logical;
    if (stored->physical == LP_PQ_INT96 && to->kind == LP_PQ_TIMESTAMP) {
        out->kind = LP_CONVERT_INT96;
        return true;
    }
    const int64_t wanted = ticks_per_day(to->unit);
    int64_t found = wanted;
    if (is_integer(stored) && stored->logical.kind == to->kind) {
        found = ticks_per_day(stored->logical.unit);
    } else if (is_integer(stored) && stored->logical.kind == LP_PQ_DATE &&
               to->kind == LP_PQ_TIMESTAMP) {
        found = 1;
    } else if (!is_plain_integer(stored) || stored->physical != LP_PQ_INT64) {
        return false;
    }
    out->multiplier = LP_MAX(wanted / found, 1);
    out->divisor = LP_MAX(found / wanted, 1);
    return choose_number(stored, out);
}

bool lp_conversion_choose(const lp_pq_node *stored, const lp_pq_node *target, lp_conversion *out)
{
    *out = (lp_conversion){
        .from = stored->physical,
        .from_unsigned = stored->logical.is_unsigned,
        .multiplier = 1,
        .divisor = 1,
        .to = target,
    };
    const lp_pq_logical_kind kind = target->logical.kind;
    if (kind == LP_PQ_DECIMAL) {
        return choose_decimal(stored, out);
    }
    if (kind == LP_PQ_TIME || kind == LP_PQ_TIMESTAMP) {
        return choose_time(stored, out);
    }
    if (is_integer(target)) {
        /* Readers take a time for its count of ticks where the table says so; never a decimal. */
        const bool fits = kind == LP_PQ_DATE
                              ? is_plain_integer(stored) || stored->logical.kind == LP_PQ_DATE
                              : stored->logical.scale == 0;
        return is_integer(stored) && fits && choose_number(stored, out);
    }
    if (is_bytes(target)) {
        const bool same = stored->physical == target->physical && stored->length == target->length;
        out->kind = same ? LP_CONVERT_NOTHING : LP_CONVERT_BYTES;
        return is_bytes(stored);
    }
    if (target->physical == LP_PQ_DOUBLE && stored->physical == LP_PQ_FLOAT) {
        out->kind = LP_CONVERT_FLOAT_TO_DOUBLE;
        return true;
    }
    if (target->physical == LP_PQ_DOUBLE && stored->physical == LP_PQ_INT32) {
        out->kind = LP_CONVERT_INTEGER_TO_DOUBLE;
        return is_plain_integer(stored);
    }
    return stored->physical == target->physical;
}

/* ---- Converting. Each returns false if the value does not fit. ---- */

static bool read_number(lp_pq_physical physical, bool is_unsigned, lp_cursor bytes, lp_int128 *out)
{
    if (physical == LP_PQ_INT32) {
        const uint32_t bits = lp_load_u32(bytes.data);
        *out = is_unsigned ? (lp_int128)bits : (int32_t)bits;
    } else if (physical == LP_PQ_INT64) {
        const uint64_t bits = lp_load_u64(bytes.data);
        *out = is_unsigned ? (lp_int128)bits : (int64_t)bits;
    } else {
        return lp_decimal_from_bytes(bytes, out);
    }
    return true;
}

static bool store_number(lp_int128 number, const lp_pq_node *leaf, uint8_t *out)
{
    if (leaf->physical == LP_PQ_INT32) {
        lp_store_u32(out, (uint32_t)number);
        const lp_int128 limit = (lp_int128)1 << (signed_bits(leaf) - 1);
        return number >= -limit && number < limit;
    }
    if (leaf->physical == LP_PQ_INT64) {
        lp_store_u64(out, (uint64_t)number);
        return number == (int64_t)number;
    }
    lp_decimal_to_bytes(number, (size_t)leaf->length, out);
    return lp_decimal_shortest_length(number) <= (size_t)leaf->length;
}

static bool convert_number(const lp_conversion *how, lp_cursor bytes, uint8_t *out)
{
    lp_int128 number;
    if (!read_number(how->from, how->from_unsigned, bytes, &number) ||
        (how->multiplier > 1 && __builtin_mul_overflow(number, how->multiplier, &number))) {
        return false;
    }
    if (how->divisor > 1) {
        if (number % how->divisor != 0) {
            return false;
        }
        number /= how->divisor;
    }
    return store_number(number, how->to, out);
}

/*
 * INT96 is nanoseconds in the day, and a Julian day. Microseconds are computed as Spark does: its
 * writer lets the farthest years wrap around, and wrapping back is what recovers them.
 */
static int64_t micros_of_int96(lp_cursor bytes)
{
    const int64_t nanos = (int64_t)lp_load_u64(bytes.data);
    const int64_t days = (int32_t)lp_load_u32(bytes.data + 8) - JULIAN_DAY_OF_1970;
    return (int64_t)((uint64_t)days * LP_MICROS_PER_DAY + (uint64_t)(nanos / 1000));
}

static bool convert_int96(const lp_conversion *how, lp_cursor bytes, uint8_t *out)
{
    const int64_t nanos = (int64_t)lp_load_u64(bytes.data);
    const int64_t days = (int32_t)lp_load_u32(bytes.data + 8) - JULIAN_DAY_OF_1970;
    if (how->to->logical.unit == LP_PQ_NANOS) {
        return store_number((lp_int128)days * ticks_per_day(LP_PQ_NANOS) + nanos, how->to, out);
    }
    lp_store_u64(out, (uint64_t)micros_of_int96(bytes));
    return true;
}

static bool convert_to_double(const lp_conversion *how, lp_cursor bytes, uint8_t *out)
{
    const uint32_t bits = lp_load_u32(bytes.data);
    double real = how->from_unsigned ? (double)bits : (double)(int32_t)bits;
    if (how->kind == LP_CONVERT_FLOAT_TO_DOUBLE) {
        float narrow;
        memcpy(&narrow, &bits, sizeof narrow);
        real = narrow;
    }
    memcpy(out, &real, sizeof real);
    return true;
}

static bool convert_to_fixed_width(const lp_conversion *how, const lp_pq_values *values,
                                   size_t width, uint8_t *out)
{
    bool fits = true;
    for (size_t i = 0; i < values->count && fits; i++, out += width) {
        const lp_cursor bytes = lp_pq_value_at(values, i);
        if (how->kind == LP_CONVERT_NUMBER) {
            fits = convert_number(how, bytes, out);
        } else if (how->kind == LP_CONVERT_INT96) {
            fits = convert_int96(how, bytes, out);
        } else if (how->kind == LP_CONVERT_BYTES) {
            fits = bytes.len == width;
            memcpy(out, bytes.data, LP_MIN(bytes.len, width));
        } else {
            fits = convert_to_double(how, bytes, out);
        }
    }
    return fits;
}

static lp_status refuse_value(const lp_pq_node *leaf, lp_error *err)
{
    char path[LP_PQ_PATH_SIZE];
    return lp_fail(err, LP_REFUSED, "a value of the column %s does not fit the table's type for it",
                   lp_pq_node_path(leaf, path));
}

lp_status lp_convert(const lp_conversion *conversion, const lp_pq_values *values,
                     lp_pq_value_buffer *buffer, lp_pq_values *out, lp_error *err)
{
    const size_t width = lp_pq_value_width(conversion->to);
    lp_pq_value_buffer_clear(buffer, width);
    if (width == 0) {
        for (size_t i = 0; i < values->count; i++) {
            lp_pq_value_buffer_add(buffer, lp_pq_value_at(values, i));
        }
    } else {
        uint8_t *room = lp_buffer_resize(&buffer->data, values->count, width);
        LP_TRY_ALLOC(room, err);
        if (!convert_to_fixed_width(conversion, values, width, room)) {
            return refuse_value(conversion->to, err);
        }
        buffer->count = values->count;
    }
    return lp_pq_value_buffer_view(buffer, out, err);
}

/* ---- Single values ---- */

lp_status lp_value_to_stored(const lp_pq_node *leaf, const lp_value *value,
                             lp_pq_value_buffer *buffer, lp_error *err)
{
    const size_t width = lp_pq_value_width(leaf);
    uint8_t number[sizeof(lp_int128)];
    lp_cursor bytes = lp_cursor_of(number, width);
    if (value->kind != lp_type_value_kind(&leaf->field->type)) {
        return refuse_value(leaf, err);
    }
    bool fits = true;
    if (value->kind == LP_VALUE_BYTES) {
        bytes = value->bytes;
        fits = width == 0 || bytes.len == width;
    } else if (leaf->physical == LP_PQ_BOOLEAN) {
        number[0] = value->integer != 0;
    } else if (leaf->physical == LP_PQ_FLOAT) {
        const float narrow = (float)value->real;
        memcpy(number, &narrow, sizeof narrow);
    } else if (leaf->physical == LP_PQ_DOUBLE) {
        memcpy(number, &value->real, sizeof value->real);
    } else {
        fits = store_number(value->kind == LP_VALUE_DECIMAL ? value->decimal : value->integer, leaf,
                            number);
    }
    if (!fits) {
        return refuse_value(leaf, err);
    }
    lp_pq_value_buffer_add(buffer, bytes);
    return LP_OK;
}

static double real_of_float16(lp_cursor bytes)
{
    const int exponent = bytes.data[1] >> 2 & 0x1f;
    const int fraction = (bytes.data[1] & 3) << 8 | bytes.data[0];
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 0x1f) {
        size = fraction ? (double)NAN : (double)INFINITY;
    }
    return bytes.data[1] & 0x80 ? -size : size;
}

lp_value lp_value_from_stored(const lp_pq_node *leaf, lp_cursor bytes)
{
    if (leaf->physical == LP_PQ_INT96) {
        return lp_value_integer(micros_of_int96(bytes));
    }
    if (lp_leaf_is_float16(leaf)) {
        return lp_value_real(real_of_float16(bytes));
    }
    if (leaf->physical == LP_PQ_BOOLEAN) {
        return lp_value_integer(bytes.data[0]);
    }
    if (leaf->physical == LP_PQ_FLOAT) {
        float narrow;
        memcpy(&narrow, bytes.data, sizeof narrow);
        return lp_value_real(narrow);
    }
    if (leaf->physical == LP_PQ_DOUBLE) {
        double real;
        memcpy(&real, bytes.data, sizeof real);
        return lp_value_real(real);
    }
    if (is_bytes(leaf)) {
        return lp_value_bytes(bytes);
    }
    lp_int128 number;
    if (!read_number(leaf->physical, leaf->logical.is_unsigned, bytes, &number)) {
        return (lp_value){0};
    }
    if (leaf->logical.kind == LP_PQ_TIMESTAMP && leaf->logical.unit == LP_PQ_MILLIS) {
        number = LP_MAX(LP_MIN(number * 1000, INT64_MAX), INT64_MIN);
    }
    const bool is_wide = leaf->logical.is_unsigned && leaf->physical == LP_PQ_INT64;
    return leaf->logical.kind == LP_PQ_DECIMAL || is_wide ? lp_value_decimal(number)
                                                          : lp_value_integer((int64_t)number);
}
