#include "model/transform.h"

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/utf8.h"
#include "codec/murmur.h"

static const char *const names[] = {
    [LP_TRANSFORM_IDENTITY] = "identity", [LP_TRANSFORM_YEAR] = "year",
    [LP_TRANSFORM_MONTH] = "month",       [LP_TRANSFORM_DAY] = "day",
    [LP_TRANSFORM_HOUR] = "hour",         [LP_TRANSFORM_BUCKET] = "bucket",
    [LP_TRANSFORM_TRUNCATE] = "truncate", [LP_TRANSFORM_VOID] = "void",
    [LP_TRANSFORM_UNKNOWN] = "unknown",
};

/* The 16 of "[16]", or zero. */
static int32_t parse_width(const char *text)
{
    const size_t digits = text[0] == '[' ? strspn(text + 1, "0123456789") : 0;
    lp_int128 width = 0;
    if (digits > 0 && strcmp(text + 1 + digits, "]") == 0) {
        lp_number_parse(lp_cursor_of(text + 1, digits), 0, &width);
    }
    return width <= INT32_MAX ? (int32_t)width : 0;
}

lp_transform lp_transform_parse(const char *text)
{
    const lp_cursor name = lp_cursor_of(text, strcspn(text, "["));
    const int32_t width = parse_width(text + name.len);
    for (lp_transform_kind kind = 0; kind < LP_TRANSFORM_UNKNOWN; kind++) {
        if (lp_cursor_is_word(name, names[kind]) &&
            (lp_transform_has_width(kind) ? width > 0 : text[name.len] == '\0')) {
            return (lp_transform){.kind = kind, .width = width};
        }
    }
    return (lp_transform){.kind = LP_TRANSFORM_UNKNOWN};
}

void lp_transform_format(lp_transform transform, lp_buffer *out)
{
    lp_buffer_text(out, names[transform.kind]);
    if (lp_transform_has_width(transform.kind)) {
        lp_buffer_format(out, "[%d]", transform.width);
    }
}

bool lp_transform_fits(lp_transform transform, const lp_type *source)
{
    const lp_type_kind kind = source->kind;
    const bool is_dated = kind == LP_TYPE_DATE || kind == LP_TYPE_TIMESTAMP;
    const bool can_be_cut = (kind >= LP_TYPE_INT8 && kind <= LP_TYPE_INT64) ||
                            kind == LP_TYPE_DECIMAL || kind == LP_TYPE_STRING ||
                            kind == LP_TYPE_BINARY;
    switch (transform.kind) {
    case LP_TRANSFORM_IDENTITY:
        return kind < LP_TYPE_GEOMETRY;
    case LP_TRANSFORM_YEAR:
    case LP_TRANSFORM_MONTH:
    case LP_TRANSFORM_DAY:
        return is_dated;
    case LP_TRANSFORM_HOUR:
        return kind == LP_TYPE_TIMESTAMP;
    case LP_TRANSFORM_BUCKET:
        return transform.width > 0 && (can_be_cut || is_dated || kind == LP_TYPE_TIME ||
                                       kind == LP_TYPE_FIXED || kind == LP_TYPE_UUID);
    case LP_TRANSFORM_TRUNCATE:
        return transform.width > 0 && can_be_cut;
    case LP_TRANSFORM_VOID:
        return true;
    case LP_TRANSFORM_UNKNOWN:
        break;
    }
    return false;
}

lp_type lp_transform_result_type(lp_transform transform, const lp_type *source)
{
    switch (transform.kind) {
    case LP_TRANSFORM_DAY:
        return (lp_type){.kind = LP_TYPE_DATE};
    case LP_TRANSFORM_YEAR:
    case LP_TRANSFORM_MONTH:
    case LP_TRANSFORM_HOUR:
    case LP_TRANSFORM_BUCKET:
        return (lp_type){.kind = LP_TYPE_INT32};
    default:
        return *source;
    }
}

static int64_t periods_since_1970(lp_transform_kind kind, const lp_type *source, int64_t value)
{
    const int64_t units_per_day = LP_NANOS_PER_DAY / lp_type_unit_nanos(source);
    if (kind == LP_TRANSFORM_HOUR) {
        return (int32_t)lp_floor_divide(value, units_per_day / 24);
    }
    const int64_t days = lp_floor_divide(value, units_per_day);
    if (kind == LP_TRANSFORM_DAY) {
        return days;
    }
    const lp_date date = lp_date_from_days(days);
    return kind == LP_TRANSFORM_YEAR ? date.year - 1970 : (date.year - 1970) * 12 + date.month - 1;
}

/* Iceberg, "32-bit Hash Requirements": promoting a type must not move its rows. */
static uint32_t hash(const lp_type *source, const lp_value *value)
{
    uint8_t bytes[sizeof(lp_int128)];
    if (value->kind == LP_VALUE_BYTES) {
        return lp_murmur3(value->bytes);
    }
    if (value->kind == LP_VALUE_DECIMAL) {
        const size_t length = lp_decimal_shortest_length(value->decimal);
        lp_decimal_to_bytes(value->decimal, length, bytes);
        return lp_murmur3(lp_cursor_of(bytes, length));
    }
    const bool is_nanos = source->kind == LP_TYPE_TIMESTAMP && source->nanos;
    lp_store_u64(bytes, (uint64_t)lp_floor_divide(value->integer, is_nanos ? 1000 : 1));
    return lp_murmur3(lp_cursor_of(bytes, sizeof(uint64_t)));
}

static lp_value truncated(int32_t width, const lp_type *source, const lp_value *value)
{
    if (source->kind == LP_TYPE_STRING) {
        return lp_value_bytes(lp_utf8_prefix(value->bytes, (size_t)width));
    }
    if (value->kind == LP_VALUE_BYTES) {
        return lp_value_bytes(
            lp_cursor_of(value->bytes.data, LP_MIN(value->bytes.len, (size_t)width)));
    }
    if (value->kind == LP_VALUE_DECIMAL) {
        return lp_value_decimal(lp_floor_divide_wide(value->decimal, width) * width);
    }
    /* Within `width` of a type's least value the result wraps, as it does in Java. */
    const lp_int128 result = lp_floor_divide_wide(value->integer, width) * width;
    return lp_value_integer(source->kind == LP_TYPE_INT64 ? (int64_t)result : (int32_t)result);
}

lp_value lp_transform_apply(lp_transform transform, const lp_type *source, const lp_value *value)
{
    if (value->kind == LP_VALUE_NULL) {
        return *value;
    }
    switch (transform.kind) {
    case LP_TRANSFORM_IDENTITY:
        return *value;
    case LP_TRANSFORM_YEAR:
    case LP_TRANSFORM_MONTH:
    case LP_TRANSFORM_DAY:
    case LP_TRANSFORM_HOUR:
        return lp_value_integer(periods_since_1970(transform.kind, source, value->integer));
    case LP_TRANSFORM_BUCKET:
        return lp_value_integer((hash(source, value) & INT32_MAX) % (uint32_t)transform.width);
    case LP_TRANSFORM_TRUNCATE:
        return truncated(transform.width, source, value);
    case LP_TRANSFORM_VOID:
    case LP_TRANSFORM_UNKNOWN:
        break;
    }
    return (lp_value){0};
}
