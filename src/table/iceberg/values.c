#include "table/iceberg/values.h"

#include <math.h>

#include "base/calendar.h"

enum { UUID_SIZE = 16, NANOS_PER_MICRO = 1000 };

static lp_value decode_integer(const lp_type *type, lp_cursor bytes)
{
    if (type->kind == LP_TYPE_BOOLEAN) {
        return bytes.len == 1 ? lp_value_integer(bytes.data[0] != 0) : (lp_value){0};
    }
    if (bytes.len == sizeof(int64_t)) {
        return lp_value_integer((int64_t)lp_load_u64(bytes.data));
    }
    if (bytes.len != sizeof(int32_t)) {
        return (lp_value){0};
    }
    int64_t value = (int32_t)lp_load_u32(bytes.data);
    const bool was_date = type->kind == LP_TYPE_TIMESTAMP;
    const int64_t per_day = LP_MICROS_PER_DAY * (type->nanos ? NANOS_PER_MICRO : 1);
    if (was_date && __builtin_mul_overflow(value, per_day, &value)) {
        return (lp_value){0};
    }
    return lp_value_integer(value);
}

static lp_value decode_real(lp_cursor bytes)
{
    double value = NAN;
    if (bytes.len == sizeof(float)) {
        float narrow;
        memcpy(&narrow, bytes.data, sizeof narrow);
        value = narrow;
    } else if (bytes.len == sizeof value) {
        memcpy(&value, bytes.data, sizeof value);
    }
    return isnan(value) ? (lp_value){0} : lp_value_real(value);
}

lp_value lp_ice_bound_decode(const lp_type *type, lp_cursor bytes)
{
    lp_int128 unscaled;
    switch (lp_type_value_kind(type)) {
    case LP_VALUE_INTEGER:
        return decode_integer(type, bytes);
    case LP_VALUE_REAL:
        return decode_real(bytes);
    case LP_VALUE_DECIMAL:
        return lp_decimal_from_bytes(bytes, &unscaled) ? lp_value_decimal(unscaled) : (lp_value){0};
    case LP_VALUE_BYTES:
        return lp_value_bytes(bytes);
    default:
        return (lp_value){0};
    }
}

lp_cursor lp_ice_bound_encode(const lp_type *type, const lp_value *value,
                              uint8_t room[LP_ICE_BOUND_ROOM])
{
    if (value->kind == LP_VALUE_BYTES) {
        return value->bytes;
    }
    if (value->kind == LP_VALUE_DECIMAL) {
        const size_t length = lp_decimal_shortest_length(value->decimal);
        lp_decimal_to_bytes(value->decimal, length, room);
        return lp_cursor_of(room, length);
    }
    if (type->kind == LP_TYPE_FLOAT) {
        const float narrow = (float)value->real;
        memcpy(room, &narrow, sizeof narrow);
        return lp_cursor_of(room, sizeof narrow);
    }
    if (type->kind == LP_TYPE_DOUBLE) {
        memcpy(room, &value->real, sizeof value->real);
        return lp_cursor_of(room, sizeof value->real);
    }
    lp_store_u64(room, (uint64_t)value->integer);
    const bool is_int = type->kind == LP_TYPE_INT32 || type->kind == LP_TYPE_DATE;
    return lp_cursor_of(room, type->kind == LP_TYPE_BOOLEAN ? 1 : is_int ? 4 : 8);
}

bool lp_ice_bounds_are_portable(const lp_type *type, const lp_value *lower, const lp_value *upper)
{
    if (type->kind != LP_TYPE_UUID) {
        return true;
    }
    if (lower->kind != LP_VALUE_BYTES || upper->kind != LP_VALUE_BYTES ||
        lower->bytes.len != UUID_SIZE || upper->bytes.len != UUID_SIZE) {
        return false;
    }
    const uint8_t *low = lower->bytes.data;
    const uint8_t *high = upper->bytes.data;
    const size_t deciding = memcmp(low, high, UUID_SIZE / 2) == 0 ? UUID_SIZE / 2 : 0;
    return ((low[deciding] ^ high[deciding]) & 0x80) == 0;
}
