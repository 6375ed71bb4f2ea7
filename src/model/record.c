#include "model/record.h"

#include <stdio.h>

#include "base/ascii.h"
#include "base/units.h"
#include "codec/crypto.h"

#define LARGEST_EXACT INT64_C(999999999999999)

static const size_t SIZES[] = {
    [LP_MEMBER_BOOLEAN] = sizeof(bool),    [LP_MEMBER_INT32] = sizeof(int32_t),
    [LP_MEMBER_INT64] = sizeof(int64_t),   [LP_MEMBER_DOUBLE] = sizeof(double),
    [LP_MEMBER_ENUM] = sizeof(int32_t),    [LP_MEMBER_TEXT] = sizeof(const char *),
    [LP_MEMBER_BYTES] = sizeof(lp_cursor), [LP_MEMBER_VALUE] = sizeof(lp_value),
};

/* A value is the letter of its kind, and its bytes in hexadecimal: numbers' lowest first. */
static const char VALUE_LETTERS[] = {[LP_VALUE_NULL] = 'n',
                                     [LP_VALUE_INTEGER] = 'i',
                                     [LP_VALUE_REAL] = 'r',
                                     [LP_VALUE_DECIMAL] = 'd',
                                     [LP_VALUE_BYTES] = 'x'};

static size_t number_size(lp_value_kind kind)
{
    return kind == LP_VALUE_NULL ? 0 : kind == LP_VALUE_DECIMAL ? 16 : 8;
}

static lp_json *write_integer(int64_t number, lp_arena *arena)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return number >= -LARGEST_EXACT && number <= LARGEST_EXACT ? lp_json_number(arena, digits)
                                                               : lp_json_text(arena, digits);
}

static lp_json *write_value(lp_value value, lp_arena *arena)
{
    const lp_cursor bytes = value.kind == LP_VALUE_BYTES
                                ? value.bytes
                                : lp_cursor_of(&value.decimal, number_size(value.kind));
    char *text = lp_alloc(2 * bytes.len + 2);
    if (!text) {
        return NULL;
    }
    text[0] = VALUE_LETTERS[value.kind];
    lp_hex_encode(bytes, text + 1);
    lp_json *json = lp_json_text(arena, text);
    lp_free(text);
    return json;
}

lp_json *lp_member_write(lp_member_kind kind, const void *from, lp_arena *arena)
{
    switch (kind) {
    case LP_MEMBER_BOOLEAN:
        return lp_json_boolean(arena, *(const bool *)from);
    case LP_MEMBER_INT32:
    case LP_MEMBER_ENUM:
        return write_integer(*(const int32_t *)from, arena);
    case LP_MEMBER_INT64:
        return write_integer(*(const int64_t *)from, arena);
    case LP_MEMBER_DOUBLE:
        return write_value(lp_value_real(*(const double *)from), arena);
    case LP_MEMBER_TEXT:
        return lp_json_text(arena, *(const char *const *)from);
    case LP_MEMBER_BYTES:
        return write_value(lp_value_bytes(*(const lp_cursor *)from), arena);
    default:
        return write_value(*(const lp_value *)from, arena);
    }
}

static bool is_zero(lp_member_kind kind, const void *from)
{
    static const uint8_t zeros[sizeof(int64_t)];
    if (kind == LP_MEMBER_VALUE) {
        return ((const lp_value *)from)->kind == LP_VALUE_NULL;
    }
    return kind == LP_MEMBER_BYTES ? ((const lp_cursor *)from)->len == 0
                                   : memcmp(from, zeros, SIZES[kind]) == 0;
}

lp_json *lp_record_write(const lp_member *members, const void *record, lp_arena *arena)
{
    lp_json *object = lp_json_object(arena);
    for (const lp_member *member = members; member->key; member++) {
        const void *from = (const char *)record + member->offset;
        if (!is_zero(member->kind, from)) {
            lp_json_set(arena, object, member->key,
                        member->names ? lp_json_text(arena, member->names[*(const int32_t *)from])
                                      : lp_member_write(member->kind, from, arena));
        }
    }
    return object;
}

static lp_status misfit(const char *wanted, lp_error *err)
{
    return lp_fail(err, LP_CORRUPT, "expected %s", wanted);
}

static lp_status read_integer(const lp_json *json, int64_t *out, lp_error *err)
{
    const char *digits = lp_json_as_text(json);
    const bool fits =
        digits ? lp_parse_integer(digits, out, err) == LP_OK : lp_json_as_integer(json, out);
    return fits ? LP_OK : misfit("a whole number", err);
}

static lp_status read_value(const lp_json *json, lp_arena *arena, lp_value *out, lp_error *err)
{
    const char *text = lp_json_as_text(json);
    const char *letter = text ? memchr(VALUE_LETTERS, text[0], sizeof VALUE_LETTERS) : NULL;
    if (!letter || json->length % 2 == 0) {
        return misfit("a value", err);
    }
    const size_t size = json->length / 2;
    uint8_t *bytes = LP_NEW(arena, uint8_t, size);
    LP_TRY_ALLOC(bytes, err);
    for (size_t i = 0; i < size; i++) {
        const int byte = lp_hex_byte((const uint8_t *)text + 1 + 2 * i);
        LP_TRY(byte < 0 ? misfit("hexadecimal digits", err) : LP_OK);
        bytes[i] = (uint8_t)byte;
    }
    *out = (lp_value){.kind = (lp_value_kind)(letter - VALUE_LETTERS)};
    if (out->kind == LP_VALUE_BYTES) {
        out->bytes = lp_cursor_of(bytes, size);
        return LP_OK;
    }
    LP_TRY(size == number_size(out->kind) ? LP_OK : misfit("a number's bytes", err));
    memcpy(&out->decimal, bytes, size);
    return LP_OK;
}

static lp_status read_member(lp_member_kind kind, const lp_json *value, lp_arena *arena, void *to,
                             lp_error *err)
{
    int64_t number = 0;
    lp_value found = {0};
    switch (kind) {
    case LP_MEMBER_BOOLEAN:
        *(bool *)to = value && value->boolean;
        return value && value->kind == LP_JSON_BOOLEAN ? LP_OK : misfit("true or false", err);
    case LP_MEMBER_INT32:
    case LP_MEMBER_ENUM:
        LP_TRY(read_integer(value, &number, err));
        *(int32_t *)to = (int32_t)number;
        return number == (int32_t)number ? LP_OK : misfit("a smaller number", err);
    case LP_MEMBER_INT64:
        return read_integer(value, to, err);
    case LP_MEMBER_DOUBLE:
        LP_TRY(read_value(value, arena, &found, err));
        *(double *)to = found.real;
        return found.kind == LP_VALUE_REAL ? LP_OK : misfit("a real number", err);
    case LP_MEMBER_TEXT:
        *(const char **)to = lp_json_as_text(value);
        return !value || value->kind == LP_JSON_NULL || value->kind == LP_JSON_STRING
                   ? LP_OK
                   : misfit("a text", err);
    case LP_MEMBER_BYTES:
        LP_TRY(read_value(value, arena, &found, err));
        *(lp_cursor *)to = found.bytes;
        return found.kind == LP_VALUE_BYTES ? LP_OK : misfit("bytes", err);
    default:
        return read_value(value, arena, to, err);
    }
}

static lp_status read_name(const char *const *names, const lp_json *value, int32_t *out,
                           lp_error *err)
{
    const char *name = lp_json_as_text(value);
    for (*out = 0; name && names[*out]; ++*out) {
        if (strcmp(names[*out], name) == 0) {
            return LP_OK;
        }
    }
    return lp_fail(err, LP_CORRUPT, "'%s' is not known", name ? name : "");
}

lp_status lp_record_read(const lp_member *members, const lp_json *object, lp_arena *arena,
                         void *record, lp_error *err)
{
    LP_TRY(object && object->kind == LP_JSON_OBJECT ? LP_OK : misfit("an object", err));
    for (const lp_member *member = members; member->key; member++) {
        const lp_json *value = lp_json_get(object, member->key);
        void *to = (char *)record + member->offset;
        if (!value) {
            memset(to, 0, SIZES[member->kind]);
            continue;
        }
        LP_TRY_NOTE(member->names ? read_name(member->names, value, to, err)
                                  : read_member(member->kind, value, arena, to, err),
                    err, "in '%s'", member->key);
    }
    return LP_OK;
}

lp_json *lp_members_write(lp_member_kind kind, const void *items, size_t count, lp_arena *arena)
{
    lp_json *array = lp_json_array(arena);
    for (size_t i = 0; i < count; i++) {
        lp_json_push(arena, array,
                     lp_member_write(kind, (const char *)items + i * SIZES[kind], arena));
    }
    return array;
}

lp_status lp_members_read(lp_member_kind kind, const lp_json *array, lp_arena *arena, void **items,
                          size_t *count, lp_error *err)
{
    *count = lp_json_count(array);
    LP_TRY_ALLOC(*items = lp_arena_alloc(arena, *count, SIZES[kind]), err);
    for (size_t i = 0; i < *count; i++) {
        void *to = (char *)*items + i * SIZES[kind];
        LP_TRY(read_member(kind, lp_json_at(array, i), arena, to, err));
    }
    return LP_OK;
}

lp_json *lp_records_write(const lp_member *members, const void *items, size_t count, size_t size,
                          lp_arena *arena)
{
    lp_json *array = lp_json_array(arena);
    for (size_t i = 0; i < count; i++) {
        lp_json_push(arena, array, lp_record_write(members, (const char *)items + i * size, arena));
    }
    return array;
}

lp_status lp_records_read(const lp_member *members, const lp_json *array, size_t size,
                          lp_arena *arena, void **items, size_t *count, lp_error *err)
{
    *count = lp_json_count(array);
    LP_TRY_ALLOC(*items = lp_arena_alloc(arena, *count, size), err);
    for (size_t i = 0; i < *count; i++) {
        LP_TRY(
            lp_record_read(members, lp_json_at(array, i), arena, (char *)*items + i * size, err));
    }
    return LP_OK;
}
