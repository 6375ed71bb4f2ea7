#include "model/properties.h"

#include "base/ascii.h"
#include "base/number.h"
#include "base/units.h"

static lp_property *find(const lp_properties *properties, const char *key)
{
    for (size_t i = 0; i < properties->count; i++) {
        if (strcmp(properties->items[i].key, key) == 0) {
            return &properties->items[i];
        }
    }
    return NULL;
}

const char *lp_properties_get(const lp_properties *properties, const char *key)
{
    const lp_property *property = find(properties, key);
    return property ? property->value : NULL;
}

bool lp_properties_set(lp_properties *properties, lp_arena *arena, const char *key,
                       const char *value)
{
    const char *value_copy = lp_arena_text(arena, value);
    if (!value_copy) {
        return false;
    }
    lp_property *present = find(properties, key);
    if (present) {
        present->value = value_copy;
        return true;
    }
    const lp_property property = {.key = lp_arena_text(arena, key), .value = value_copy};
    return property.key && LP_PUSH(arena, properties, property);
}

static lp_status refuse(const char *key, const char *text, const char *expected, lp_error *err)
{
    return lp_fail(err, LP_REFUSED, "the property %s is '%s', which is not %s", key, text,
                   expected);
}

static bool read_integer(const char *text, int64_t least, int64_t *value)
{
    lp_int128 number;
    if (lp_number_parse(lp_cursor_trim(lp_cursor_of_text(text)), 0, &number) != LP_NUMBER_EXACT ||
        number < least || number > INT64_MAX) {
        return false;
    }
    *value = (int64_t)number;
    return true;
}

lp_status lp_properties_boolean(const lp_properties *properties, const char *key, bool *value,
                                lp_error *err)
{
    const char *text = lp_properties_get(properties, key);
    if (!text) {
        return LP_OK;
    }
    const lp_cursor word = lp_cursor_trim(lp_cursor_of_text(text));
    if (!lp_cursor_is_word(word, "true") && !lp_cursor_is_word(word, "false")) {
        return refuse(key, text, "true or false", err);
    }
    *value = lp_cursor_is_word(word, "true");
    return LP_OK;
}

lp_status lp_properties_integer(const lp_properties *properties, const char *key, int64_t *value,
                                lp_error *err)
{
    const char *text = lp_properties_get(properties, key);
    if (text && !read_integer(text, INT64_MIN, value)) {
        return refuse(key, text, "a whole number", err);
    }
    return LP_OK;
}

lp_status lp_properties_size(const lp_properties *properties, const char *key, int64_t *value,
                             lp_error *err)
{
    const char *text = lp_properties_get(properties, key);
    if (text && !read_integer(text, 0, value) && lp_parse_size(text, value, err) != LP_OK) {
        return refuse(key, text, "a size", err);
    }
    return LP_OK;
}
