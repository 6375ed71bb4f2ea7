#include "server/camel.h"

#include "base/suggest.h"
#include "ops/fields.h"

/* What lies below these is keyed by columns' names or by other engines' words, or is SQL's data. */
static const char *const VERBATIM[] = {"properties", "values", "parameters", "summary", "rows"};

static bool is_verbatim(const char *key)
{
    for (size_t i = 0; i < LP_COUNT(VERBATIM); i++) {
        if (strcmp(key, VERBATIM[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void rename_member(lp_arena *arena, lp_json *object, lp_json_member *member)
{
    char camel[LP_FIELD_NAME_SIZE];
    if (strchr(member->key, '_')) {
        const char *key = lp_arena_text(arena, lp_camel_case(member->key, camel));
        member->key = key ? key : member->key;
        object->incomplete |= !key;
    }
}

void lp_camel_rename_result(lp_arena *arena, lp_json *result)
{
    for (size_t i = 0; i < lp_json_count(result); i++) {
        lp_json_member *member = &result->members.items[i];
        if (member->key) {
            rename_member(arena, result, member);
        }
        if (!member->key || !is_verbatim(member->key)) {
            lp_camel_rename_result(arena, member->value);
        }
    }
}

void lp_camel_rename_schema(lp_arena *arena, lp_json *schema)
{
    lp_json *properties = lp_json_get(schema, "properties");
    for (size_t i = 0; i < lp_json_count(properties); i++) {
        rename_member(arena, properties, &properties->members.items[i]);
    }
    lp_json *required = lp_json_get(schema, "required");
    for (size_t i = 0; required && required->kind == LP_JSON_ARRAY && i < lp_json_count(required);
         i++) {
        char camel[LP_FIELD_NAME_SIZE];
        lp_json **name = &required->members.items[i].value;
        lp_json *renamed = lp_json_text(arena, lp_camel_case((*name)->text, camel));
        *name = renamed ? renamed : *name;
        required->incomplete |= !renamed;
    }
    for (size_t i = 0; i < lp_json_count(schema); i++) {
        lp_camel_rename_schema(arena, schema->members.items[i].value);
    }
}

static lp_status read_member(lp_json_member *member, const lp_json *properties, lp_error *err)
{
    char camel[LP_FIELD_NAME_SIZE];
    lp_suggestion nearest = {.typed = member->key};
    for (size_t i = 0; i < lp_json_count(properties); i++) {
        const lp_json_member *property = &properties->members.items[i];
        if (strcmp(lp_camel_case(property->key, camel), member->key) == 0) {
            member->key = property->key;
            LP_TRY_NOTE(lp_camel_read(member->value, property->value, err), err, "in '%s'", camel);
            return LP_OK;
        }
        lp_suggestion_offer(&nearest, property->key);
    }
    return lp_fields_report_unknown(member->key,
                                    nearest.best ? lp_camel_case(nearest.best, camel) : NULL, err);
}

lp_status lp_camel_read(lp_json *value, const lp_json *schema, lp_error *err)
{
    const lp_json *properties = lp_json_get(schema, "properties");
    for (size_t i = 0; schema && i < lp_json_count(value); i++) {
        lp_json_member *member = &value->members.items[i];
        if (!member->key) {
            LP_TRY(lp_camel_read(member->value, lp_json_get(schema, "items"), err));
        } else if (properties) {
            LP_TRY(read_member(member, properties, err));
        }
    }
    return LP_OK;
}
