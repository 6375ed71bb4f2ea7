/*
 * policy_parse.c: checking a policy that a user wrote.
 */
#include "base/ascii.h"
#include "catalog/names.h"
#include "codec/compress.h"
#include "codec/yaml.h"
#include "service/policy.h"
#include "service/policy_keys.h"

enum { SHORTEST_PERIOD_MS = 1000, LONGEST_TEXT = 4096 };

typedef struct {
    lp_policy_source source;
    bool is_of_table;
    lp_arena *arena;
} parser;

static lp_status parse_section(const parser *p, lp_chore section, const lp_json *written,
                               lp_json *out, lp_error *err);

/* In a file, a key with nothing after it. */
static bool is_absent(const parser *p, const lp_json *value)
{
    return value->kind == LP_JSON_NULL ||
           (p->source == LP_POLICY_FROM_FILE && value->kind == LP_JSON_STRING &&
            (value->length == 0 || !strcmp(value->text, "null") || !strcmp(value->text, "~")));
}

/* YAML has three pairs of words for a switch. */
static const char *read_switch(const char *text)
{
    const lp_cursor word = lp_cursor_of_text(text);
    if (lp_cursor_is_word(word, "yes") || lp_cursor_is_word(word, "on")) {
        return "true";
    }
    return lp_cursor_is_word(word, "no") || lp_cursor_is_word(word, "off") ? "false" : text;
}

static lp_status read_text(const parser *p, const lp_parameter *key, const lp_json *value,
                           const char **out, lp_error *err)
{
    const bool is_flag = key->type == LP_PARAMETER_FLAG;
    const bool is_integer = key->type == LP_PARAMETER_INTEGER;
    const lp_json_kind typed =
        is_flag ? LP_JSON_BOOLEAN : (is_integer ? LP_JSON_NUMBER : LP_JSON_STRING);
    if (value->kind != (p->source == LP_POLICY_FROM_FILE ? LP_JSON_STRING : typed)) {
        const bool has_unit = key->type == LP_PARAMETER_SIZE || key->type == LP_PARAMETER_DURATION;
        return lp_fail(err, LP_USAGE, "expected %s",
                       is_flag      ? "true or false"
                       : is_integer ? "a whole number"
                       : has_unit   ? "a text with a unit"
                                    : "a text");
    }
    if (value->kind == LP_JSON_BOOLEAN) {
        *out = value->boolean ? "true" : "false";
        return LP_OK;
    }
    if (value->length > LONGEST_TEXT || strlen(value->text) != value->length) {
        return lp_fail(err, LP_USAGE, "the value is too long, or holds a NUL");
    }
    *out = is_flag ? read_switch(value->text) : value->text;
    return LP_OK;
}

/* What a parameter's type alone does not check. */
static lp_status check_meaning(const parser *p, const char *name, const lp_argument *argument,
                               lp_error *err)
{
    lp_cron cron;
    lp_compression codec;
    if (strcmp(name, "every") == 0 && argument->number < SHORTEST_PERIOD_MS) {
        return lp_fail(err, LP_USAGE, "expected at least a second, not '%s'", argument->text);
    }
    if (strcmp(name, "top") == 0 && p->is_of_table) {
        return lp_fail(err, LP_USAGE, "it chooses among tables, so it is for a catalog's policy");
    }
    if (strcmp(name, "from") == 0 && !p->is_of_table) {
        return lp_fail(err, LP_USAGE, "a folder drains into one table, so it is for its policy");
    }
    LP_TRY(strcmp(name, "codec") == 0 ? lp_compression_parse(argument->text, &codec, err) : LP_OK);
    return strcmp(name, "cron") == 0 ? lp_cron_parse(argument->text, &cron, err) : LP_OK;
}

static lp_status parse_value(const parser *p, const lp_parameter *key, const lp_json *value,
                             lp_json *out, lp_error *err)
{
    const lp_parameter parameters[] = {*key, {0}};
    const lp_operation holder = {.name = "a policy", .parameters = parameters};
    lp_request request;
    const char *text;
    lp_request_init(&request, &holder);
    LP_TRY(read_text(p, key, value, &text, err));
    LP_TRY(lp_request_set(&request, key->name, text, err));
    const lp_argument *argument = &request.arguments[0];
    LP_TRY(check_meaning(p, key->name, argument, err));
    if (key->type == LP_PARAMETER_FLAG) {
        lp_json_set_boolean(p->arena, out, key->name, argument->number);
    } else if (key->type == LP_PARAMETER_INTEGER) {
        lp_json_set_integer(p->arena, out, key->name, argument->number);
    } else {
        lp_json_set_text(p->arena, out, key->name, argument->text);
    }
    return LP_OK;
}

static lp_status report_unknown(lp_chore section, const char *path, const char *typed,
                                lp_error *err)
{
    const lp_policy_keys keys = lp_policy_keys_of(section);
    const char *names[LP_MOST_POLICY_KEYS + LP_CHORE_COUNT];
    size_t count = 0;
    for (; count < keys.count; count++) {
        names[count] = keys.items[count]->name;
    }
    for (lp_chore chore = LP_CHORE_DRAIN; section == LP_POLICY_TOP && chore < LP_CHORE_COUNT;
         chore++) {
        names[count++] = lp_chore_name(chore);
    }
    lp_error_set(err, "a policy has no key '%s'", path);
    lp_names_note("the keys there are", typed, names, count, err);
    return LP_USAGE;
}

static lp_status parse_setting(const parser *p, lp_chore section, const char *name,
                               const lp_json *value, lp_json *out, lp_error *err)
{
    const lp_policy_keys keys = lp_policy_keys_of(section);
    const char *path = section == LP_POLICY_TOP
                           ? name
                           : lp_arena_format(p->arena, "%s.%s", lp_chore_name(section), name);
    LP_TRY_ALLOC(path, err);
    size_t i = 0;
    while (i < keys.count && strcmp(keys.items[i]->name, name) != 0) {
        i++;
    }
    if (i == keys.count) {
        return report_unknown(section, path, name, err);
    }
    if (lp_json_get(out, name)) {
        return lp_fail(err, LP_USAGE, "%s is given twice", path);
    }
    lp_error cause;
    const lp_status status =
        is_absent(p, value) ? LP_OK : parse_value(p, keys.items[i], value, out, &cause);
    return status == LP_OK ? LP_OK : lp_fail(err, status, "%s: %s", path, cause.message);
}

static lp_status parse_member(const parser *p, lp_chore section, const lp_json_member *member,
                              lp_json *out, lp_error *err)
{
    char *name = lp_arena_text(p->arena, member->key);
    LP_TRY_ALLOC(name, err);
    for (char *at = name; p->source == LP_POLICY_FROM_FILE && *at; at++) {
        *at = (char)(*at == '-' ? '_' : lp_to_lower(*at));
    }
    const lp_chore inner = section == LP_POLICY_TOP ? lp_chore_named(name) : LP_CHORE_COUNT;
    if (inner == LP_CHORE_COUNT || inner == LP_POLICY_TOP) {
        const lp_status status = parse_setting(p, section, name, member->value, out, err);
        return lp_yaml_note_line(member->value, status, err);
    }
    lp_json *parsed = lp_json_object(p->arena);
    LP_TRY_ALLOC(parsed, err);
    LP_TRY(parse_section(p, inner, member->value, parsed, err));
    if (lp_json_count(parsed) > 0 || parsed->incomplete) {
        lp_json_set(p->arena, out, name, parsed);
    }
    return LP_OK;
}

static lp_status check_rivals(lp_chore section, const lp_json *parsed, lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(parsed); i++) {
        for (size_t j = 0; j < i; j++) {
            const char *first = parsed->members.items[j].key;
            const char *second = parsed->members.items[i].key;
            if (lp_policy_keys_are_rivals(first, second)) {
                const char *name = lp_chore_name(section);
                return lp_fail(err, LP_USAGE, "give %s.%s or %s.%s, not both", name, first, name,
                               second);
            }
        }
    }
    return LP_OK;
}

static lp_status parse_section(const parser *p, lp_chore section, const lp_json *written,
                               lp_json *out, lp_error *err)
{
    if (written->kind != LP_JSON_OBJECT && !is_absent(p, written)) {
        lp_error_set(err, "%s must hold keys and their values, such as 'enabled'",
                     section == LP_POLICY_TOP ? "a policy" : lp_chore_name(section));
        return lp_yaml_note_line(written, LP_USAGE, err);
    }
    for (size_t i = 0; written->kind == LP_JSON_OBJECT && i < lp_json_count(written); i++) {
        LP_TRY(parse_member(p, section, &written->members.items[i], out, err));
    }
    return lp_yaml_note_line(written, check_rivals(section, out, err), err);
}

lp_status lp_policy_parse(const lp_json *written, lp_policy_source source, bool is_of_table,
                          lp_arena *arena, lp_json **out, lp_error *err)
{
    const parser p = {source, is_of_table, arena};
    LP_TRY_ALLOC(*out = lp_json_object(arena), err);
    LP_TRY(parse_section(&p, LP_POLICY_TOP, written, *out, err));
    return lp_json_check(*out, err);
}
