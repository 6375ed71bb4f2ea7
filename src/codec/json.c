/*
 * json.c: looking into a JSON tree, and building one.
 */
#include "codec/json.h"

#include <assert.h>
#include <math.h>

#include "base/ascii.h"
#include "base/number.h"

static bool is_kind(const lp_json *value, lp_json_kind kind)
{
    return value && value->kind == kind;
}

static bool is_container(const lp_json *value)
{
    return is_kind(value, LP_JSON_ARRAY) || is_kind(value, LP_JSON_OBJECT);
}

static lp_json *unless_null(lp_json *value)
{
    return is_kind(value, LP_JSON_NULL) ? NULL : value;
}

/* Of two members with one key the last counts, as it does for the engines' parsers. */
static lp_json_member *find_member(const lp_json *object, const char *key)
{
    for (size_t i = is_kind(object, LP_JSON_OBJECT) ? object->members.count : 0; i-- > 0;) {
        lp_json_member *member = &object->members.items[i];
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0) {
            return member;
        }
    }
    return NULL;
}

lp_json *lp_json_get(const lp_json *object, const char *key)
{
    const lp_json_member *member = find_member(object, key);
    return member ? unless_null(member->value) : NULL;
}

lp_json *lp_json_at(const lp_json *array, size_t index)
{
    return index < lp_json_count(array) ? unless_null(array->members.items[index].value) : NULL;
}

size_t lp_json_count(const lp_json *container)
{
    return is_container(container) ? container->members.count : 0;
}

const char *lp_json_as_text(const lp_json *value)
{
    return is_kind(value, LP_JSON_STRING) ? value->text : NULL;
}

/* Nearly every number is a few digits, which need no 128-bit arithmetic. */
static bool read_plain_count(const lp_json *number, int64_t *out)
{
    enum { MOST_SAFE_DIGITS = 18 };
    int64_t count = 0;
    size_t at = 0;
    for (; at < LP_MIN(number->length, MOST_SAFE_DIGITS) && lp_is_digit(number->text[at]); at++) {
        count = count * 10 + (number->text[at] - '0');
    }
    if (at == 0 || at < number->length) {
        return false;
    }
    *out = count;
    return true;
}

bool lp_json_as_integer(const lp_json *value, int64_t *out)
{
    if (is_kind(value, LP_JSON_NUMBER) && read_plain_count(value, out)) {
        return true;
    }
    lp_int128 number;
    if (!is_kind(value, LP_JSON_NUMBER) ||
        lp_number_parse(lp_cursor_of(value->text, value->length), 0, &number) != LP_NUMBER_EXACT ||
        number < INT64_MIN || number > INT64_MAX) {
        return false;
    }
    *out = (int64_t)number;
    return true;
}

const char *lp_json_text_or(const lp_json *object, const char *key, const char *fallback)
{
    const char *text = lp_json_as_text(lp_json_get(object, key));
    return text ? text : fallback;
}

int64_t lp_json_integer_or(const lp_json *object, const char *key, int64_t fallback)
{
    int64_t value;
    return lp_json_as_integer(lp_json_get(object, key), &value) ? value : fallback;
}

bool lp_json_boolean_or(const lp_json *object, const char *key, bool fallback)
{
    const lp_json *value = lp_json_get(object, key);
    return is_kind(value, LP_JSON_BOOLEAN) ? value->boolean : fallback;
}

lp_status lp_json_need(const lp_json *object, const char *key, lp_json_kind kind, lp_json **out,
                       lp_error *err)
{
    static const char *const kind_names[] = {
        [LP_JSON_NULL] = "null",       [LP_JSON_BOOLEAN] = "a boolean",
        [LP_JSON_NUMBER] = "a number", [LP_JSON_STRING] = "a string",
        [LP_JSON_ARRAY] = "an array",  [LP_JSON_OBJECT] = "an object",
    };
    lp_json *value = lp_json_get(object, key);
    if (!value) {
        return lp_fail(err, LP_CORRUPT, "\"%s\" is missing", key);
    }
    if (value->kind != kind) {
        return lp_fail(err, LP_CORRUPT, "\"%s\" is %s, not %s", key, kind_names[value->kind],
                       kind_names[kind]);
    }
    *out = value;
    return LP_OK;
}

lp_status lp_json_need_text(const lp_json *object, const char *key, const char **out, lp_error *err)
{
    lp_json *value;
    LP_TRY(lp_json_need(object, key, LP_JSON_STRING, &value, err));
    *out = value->text;
    return LP_OK;
}

lp_status lp_json_need_integer(const lp_json *object, const char *key, int64_t *out, lp_error *err)
{
    lp_json *value;
    LP_TRY(lp_json_need(object, key, LP_JSON_NUMBER, &value, err));
    if (!lp_json_as_integer(value, out)) {
        return lp_fail(err, LP_CORRUPT, "\"%s\" is %s, not a 64-bit integer", key, value->text);
    }
    return LP_OK;
}

static lp_json *new_value(lp_arena *arena, lp_json_kind kind)
{
    lp_json *value = LP_NEW(arena, lp_json, 1);
    if (value) {
        value->kind = kind;
    }
    return value;
}

static lp_json *new_with_text(lp_arena *arena, lp_json_kind kind, lp_cursor text)
{
    lp_json *value = new_value(arena, kind);
    if (!value) {
        return NULL;
    }
    value->text = lp_arena_copy(arena, text);
    value->length = text.len;
    return value->text ? value : NULL;
}

lp_json *lp_json_null(lp_arena *arena)
{
    return new_value(arena, LP_JSON_NULL);
}

lp_json *lp_json_boolean(lp_arena *arena, bool value)
{
    lp_json *json = new_value(arena, LP_JSON_BOOLEAN);
    if (json) {
        json->boolean = value;
    }
    return json;
}

lp_json *lp_json_integer(lp_arena *arena, int64_t value)
{
    /* By hand, since every row of a checkpoint has several and snprintf is slow. */
    char digits[sizeof "-9223372036854775808"];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0) {
        digits[--start] = '-';
    }
    return new_with_text(arena, LP_JSON_NUMBER,
                         lp_cursor_of(digits + start, sizeof digits - start));
}

lp_json *lp_json_real(lp_arena *arena, double value)
{
    char digits[LP_REAL_TEXT_SIZE];
    return isfinite(value) ? lp_json_number(arena, lp_number_format_real(value, false, digits))
                           : lp_json_null(arena);
}

lp_json *lp_json_number(lp_arena *arena, const char *digits)
{
    return digits ? new_with_text(arena, LP_JSON_NUMBER, lp_cursor_of_text(digits)) : NULL;
}

lp_json *lp_json_text(lp_arena *arena, const char *text)
{
    return text ? lp_json_string(arena, lp_cursor_of_text(text)) : lp_json_null(arena);
}

lp_json *lp_json_string(lp_arena *arena, lp_cursor text)
{
    return new_with_text(arena, LP_JSON_STRING, text);
}

lp_json *lp_json_array(lp_arena *arena)
{
    return new_value(arena, LP_JSON_ARRAY);
}

lp_json *lp_json_object(lp_arena *arena)
{
    return new_value(arena, LP_JSON_OBJECT);
}

/* `key` is NULL for an array. */
static lp_json *append(lp_arena *arena, lp_json *container, const char *key, lp_json *value)
{
    if (!container) {
        return value;
    }
    const lp_json_member member = {.key = key ? lp_arena_text(arena, key) : NULL, .value = value};
    if (!value || (key && !member.key) || !LP_PUSH(arena, &container->members, member)) {
        container->incomplete = true;
    }
    return value;
}

/* Recursion is as deep as the tree, which the parser bounds. */
lp_json *lp_json_clone(lp_arena *arena, const lp_json *value)
{
    if (!value) {
        return NULL;
    }
    if (value->kind == LP_JSON_NUMBER || value->kind == LP_JSON_STRING) {
        return new_with_text(arena, value->kind, lp_cursor_of(value->text, value->length));
    }
    lp_json *copy = new_value(arena, value->kind);
    if (copy) {
        copy->boolean = value->boolean;
        copy->incomplete = value->incomplete;
        for (size_t i = 0; i < lp_json_count(value); i++) {
            const lp_json_member *member = &value->members.items[i];
            append(arena, copy, member->key, lp_json_clone(arena, member->value));
        }
    }
    return copy;
}

lp_json *lp_json_push(lp_arena *arena, lp_json *array, lp_json *value)
{
    assert(!array || array->kind == LP_JSON_ARRAY);
    return append(arena, array, NULL, value);
}

lp_json *lp_json_set(lp_arena *arena, lp_json *object, const char *key, lp_json *value)
{
    assert(!object || object->kind == LP_JSON_OBJECT);
    lp_json_member *member = value ? find_member(object, key) : NULL;
    if (!member) {
        return append(arena, object, key, value);
    }
    member->value = value;
    return value;
}

void lp_json_set_text(lp_arena *arena, lp_json *object, const char *key, const char *text)
{
    lp_json_set(arena, object, key, lp_json_text(arena, text));
}

void lp_json_set_integer(lp_arena *arena, lp_json *object, const char *key, int64_t value)
{
    lp_json_set(arena, object, key, lp_json_integer(arena, value));
}

void lp_json_set_boolean(lp_arena *arena, lp_json *object, const char *key, bool value)
{
    lp_json_set(arena, object, key, lp_json_boolean(arena, value));
}

void lp_json_remove(lp_json *object, const char *key)
{
    const lp_json_member *member;
    while ((member = find_member(object, key))) {
        lp_json_remove_at(object, (size_t)(member - object->members.items));
    }
}

void lp_json_remove_at(lp_json *container, size_t index)
{
    if (index < lp_json_count(container)) {
        lp_json_member *member = &container->members.items[index];
        memmove(member, member + 1, (--container->members.count - index) * sizeof *member);
    }
}

lp_status lp_json_check(const lp_json *value, lp_error *err)
{
    LP_TRY_ALLOC(value && !value->incomplete, err);
    for (size_t i = 0; i < lp_json_count(value); i++) {
        LP_TRY(lp_json_check(value->members.items[i].value, err));
    }
    return LP_OK;
}
