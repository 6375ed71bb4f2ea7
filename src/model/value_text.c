/*
 * value_text.c: single values to and from text.
 */
#include "model/value.h"

#include <math.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/iso8601.h"
#include "base/random.h"

enum { UUID_SIZE = 16, LONGEST_QUOTE = 200 };

static void format_integer(const lp_type *type, int64_t value, lp_buffer *out)
{
    switch (type->kind) {
    case LP_TYPE_BOOLEAN:
        lp_buffer_text(out, value ? "true" : "false");
        break;
    case LP_TYPE_DATE:
        lp_iso_format_date((int32_t)value, out);
        break;
    case LP_TYPE_TIME:
        lp_iso_format_time((int64_t)((lp_int128)value * lp_type_unit_nanos(type)), out);
        break;
    case LP_TYPE_TIMESTAMP:
        lp_iso_format_timestamp((lp_int128)value * lp_type_unit_nanos(type), out);
        lp_buffer_text(out, type->utc ? "+00:00" : "");
        break;
    default:
        lp_buffer_format(out, "%" PRId64, value);
    }
}

static void format_real(const lp_type *type, double value, lp_buffer *out)
{
    char text[LP_REAL_TEXT_SIZE];
    if (isnan(value)) {
        lp_buffer_text(out, "NaN");
    } else if (isinf(value)) {
        lp_buffer_text(out, value < 0 ? "-Infinity" : "Infinity");
    } else {
        lp_buffer_text(out, lp_number_format_real(value, type->kind == LP_TYPE_FLOAT, text));
    }
}

static void format_decimal(int scale, lp_int128 unscaled, lp_buffer *out)
{
    char digits[LP_MAX_DIGITS + 1]; /* the last one first */
    int count = 0;
    lp_uint128 magnitude = unscaled < 0 ? 0 - (lp_uint128)unscaled : (lp_uint128)unscaled;
    for (; magnitude > 0; magnitude /= 10) {
        digits[count++] = (char)('0' + magnitude % 10);
    }
    lp_buffer_text(out, unscaled < 0 ? "-" : "");
    for (int place = LP_MAX(count - 1, LP_MAX(scale, 0)); place >= LP_MIN(scale, 0); place--) {
        lp_buffer_byte(out, place >= 0 && place < count ? (uint8_t)digits[place] : '0');
        if (place == scale && scale > 0) {
            lp_buffer_byte(out, '.');
        }
    }
}

static void format_bytes(const lp_type *type, lp_cursor bytes, lp_buffer *out)
{
    char uuid[LP_UUID_TEXT_SIZE];
    if (type->kind == LP_TYPE_STRING) {
        lp_buffer_append(out, bytes.data, bytes.len);
    } else if (type->kind == LP_TYPE_UUID && bytes.len == UUID_SIZE) {
        lp_buffer_text(out, lp_uuid_format(bytes.data, uuid));
    } else {
        for (size_t i = 0; i < bytes.len; i++) {
            lp_buffer_format(out, "%02x", bytes.data[i]);
        }
    }
}

void lp_value_format(const lp_type *type, const lp_value *value, lp_buffer *out)
{
    switch (value->kind) {
    case LP_VALUE_NULL:
        lp_buffer_text(out, "null");
        break;
    case LP_VALUE_INTEGER:
        format_integer(type, value->integer, out);
        break;
    case LP_VALUE_REAL:
        format_real(type, value->real, out);
        break;
    case LP_VALUE_DECIMAL:
        format_decimal(type->scale, value->decimal, out);
        break;
    case LP_VALUE_BYTES:
        format_bytes(type, value->bytes, out);
        break;
    }
}

/* The parsers below return LP_USAGE or LP_NO_MEMORY, and leave the message to lp_value_parse. */

static bool to_units(const lp_type *type, lp_int128 nanos, lp_int128 *out)
{
    *out = nanos / lp_type_unit_nanos(type);
    return nanos % lp_type_unit_nanos(type) == 0;
}

static bool read_exact(const lp_type *type, lp_cursor text, lp_int128 *out)
{
    int64_t narrow = 0;
    lp_int128 wide;
    bool is_valid;
    switch (type->kind) {
    case LP_TYPE_BOOLEAN:
        *out = lp_cursor_is_word(text, "true");
        return *out || lp_cursor_is_word(text, "false");
    case LP_TYPE_DATE:
        is_valid = lp_iso_parse_date(text, &narrow);
        *out = narrow;
        return is_valid;
    case LP_TYPE_TIME:
        return lp_iso_parse_time(text, &narrow) && to_units(type, narrow, out);
    case LP_TYPE_TIMESTAMP:
        return lp_iso_parse_timestamp(text, &wide) && to_units(type, wide, out);
    case LP_TYPE_DECIMAL:
        return lp_number_parse(text, type->scale, out) == LP_NUMBER_EXACT;
    default:
        return lp_number_parse(text, 0, out) == LP_NUMBER_EXACT;
    }
}

static lp_status parse_exact(const lp_type *type, lp_cursor text, lp_value *out)
{
    lp_int128 number;
    lp_int128 least;
    lp_int128 greatest;
    lp_type_range(type, &least, &greatest);
    if (!read_exact(type, text, &number) || number < least || number > greatest) {
        return LP_USAGE;
    }
    *out = type->kind == LP_TYPE_DECIMAL ? lp_value_decimal(number)
                                         : lp_value_integer((int64_t)number);
    return LP_OK;
}

static lp_status parse_real(const lp_type *type, lp_cursor text, lp_value *out)
{
    lp_cursor word = text;
    const bool negative = !lp_cursor_accept(&word, '+') && lp_cursor_accept(&word, '-');
    if (lp_cursor_is_word(word, "nan")) {
        *out = lp_value_real(NAN);
        return LP_OK;
    }
    if (lp_cursor_is_word(word, "inf") || lp_cursor_is_word(word, "infinity")) {
        *out = lp_value_real(negative ? -INFINITY : INFINITY);
        return LP_OK;
    }
    /* strtod takes more than decimal numbers, and needs a NUL. */
    lp_int128 ignored;
    if (lp_number_parse(text, 0, &ignored) == LP_NUMBER_MALFORMED) {
        return LP_USAGE;
    }
    lp_buffer copy = {0};
    lp_buffer_append(&copy, text.data, text.len);
    const char *digits = lp_buffer_string(&copy);
    *out = lp_value_real(type->kind == LP_TYPE_FLOAT ? strtof(digits, NULL) : strtod(digits, NULL));
    const lp_status status = copy.failed ? LP_NO_MEMORY : isinf(out->real) ? LP_USAGE : LP_OK;
    lp_buffer_release(&copy);
    return status;
}

static bool decode_hex(uint8_t *text, size_t *length)
{
    for (size_t i = 0; i < *length; i += 2) {
        const int byte = lp_hex_byte(text + i); /* an odd length ends at the NUL */
        if (byte < 0) {
            return false;
        }
        text[i / 2] = (uint8_t)byte;
    }
    *length /= 2;
    return true;
}

static lp_status parse_bytes(const lp_type *type, lp_cursor text, lp_arena *arena, lp_value *out)
{
    uint8_t *copy = (uint8_t *)lp_arena_copy(arena, text);
    size_t length = text.len;
    if (!copy) {
        return LP_NO_MEMORY;
    }
    if (type->kind == LP_TYPE_UUID) {
        uint8_t uuid[UUID_SIZE];
        if (length != LP_UUID_TEXT_SIZE - 1 || !lp_uuid_parse((const char *)copy, uuid)) {
            return LP_USAGE;
        }
        memcpy(copy, uuid, sizeof uuid);
        length = sizeof uuid;
    } else if (type->kind != LP_TYPE_STRING && !decode_hex(copy, &length)) {
        return LP_USAGE;
    }
    *out = lp_value_bytes(lp_cursor_of(copy, length));
    return type->kind == LP_TYPE_FIXED && length != (size_t)type->length ? LP_USAGE : LP_OK;
}

static void describe_misfit(const lp_type *type, lp_cursor text, lp_error *err)
{
    static const char *const hints[LP_TYPE_MAP + 1] = {
        [LP_TYPE_BOOLEAN] = " (true or false)", [LP_TYPE_DATE] = " (YYYY-MM-DD)",
        [LP_TYPE_TIME] = " (HH:MM:SS)",         [LP_TYPE_TIMESTAMP] = " (YYYY-MM-DD HH:MM:SS)",
        [LP_TYPE_BINARY] = " (in hexadecimal)", [LP_TYPE_FIXED] = " (in hexadecimal)",
    };
    lp_buffer name = {0};
    lp_type_format(type, &name);
    lp_error_set(err, "'%.*s' is not a valid %s%s", (int)LP_MIN(text.len, LONGEST_QUOTE),
                 text.len > 0 ? (const char *)text.data : "", lp_buffer_string(&name),
                 hints[type->kind] ? hints[type->kind] : "");
    lp_buffer_release(&name);
}

lp_status lp_value_parse(const lp_type *type, lp_cursor text, lp_arena *arena, lp_value *out,
                         lp_error *err)
{
    lp_status status = LP_USAGE;
    switch (lp_type_value_kind(type)) {
    case LP_VALUE_INTEGER:
    case LP_VALUE_DECIMAL:
        status = parse_exact(type, lp_cursor_trim(text), out);
        break;
    case LP_VALUE_REAL:
        status = parse_real(type, lp_cursor_trim(text), out);
        break;
    case LP_VALUE_BYTES:
        status = parse_bytes(type, text, arena, out);
        break;
    case LP_VALUE_NULL:
        break;
    }
    if (status == LP_USAGE) {
        describe_misfit(type, text, err);
    }
    return status == LP_NO_MEMORY ? lp_no_memory(err) : status;
}
