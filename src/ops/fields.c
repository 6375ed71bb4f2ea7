#include "ops/fields.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/number.h"
#include "base/suggest.h"
#include "ops/confine.h"
#include "ops/registry.h"

enum { MS_PER_HOUR = 60 * 60 * 1000 };

static bool is_named(const lp_parameter *parameter, const char *name)
{
    return strcmp(parameter->name, name) == 0;
}

/* A layout asks only before it raises a table's protocol, which its caller may not expect. */
static bool is_implied_consent(const lp_fields *fields, const lp_parameter *parameter)
{
    return is_named(parameter, "yes") && parameter->remote &&
           fields->operation != &lp_layout_operation;
}

bool lp_fields_is_dry_by_default(const lp_fields *fields, const lp_parameter *parameter)
{
    return is_named(parameter, "dry_run") && fields->operation->effect == LP_EFFECT_DESTROYS;
}

int64_t lp_fields_unit(const lp_parameter *parameter)
{
    return parameter->type == LP_PARAMETER_SIZE       ? LP_MB
           : parameter->type == LP_PARAMETER_DURATION ? MS_PER_HOUR
                                                      : 1;
}

const char *lp_camel_case(const char *name, char text[LP_FIELD_NAME_SIZE])
{
    size_t length = 0;
    for (const char *at = name; *at && length + 1 < LP_FIELD_NAME_SIZE; at++) {
        const bool starts_word = at[0] == '_' && at[1] >= 'a' && at[1] <= 'z';
        at += starts_word;
        text[length++] = (char)(starts_word ? *at - 'a' + 'A' : *at);
    }
    text[length] = '\0';
    return text;
}

static const char *spell(const lp_fields *fields, const lp_parameter *parameter,
                         char text[LP_FIELD_NAME_SIZE])
{
    char snake[LP_FIELD_NAME_SIZE];
    snprintf(snake, sizeof snake, "%s%s", parameter->field ? parameter->field : parameter->name,
             parameter->type == LP_PARAMETER_SIZE       ? "_mb"
             : parameter->type == LP_PARAMETER_DURATION ? "_hours"
                                                        : "");
    return fields->is_camel_case ? lp_camel_case(snake, text) : memcpy(text, snake, sizeof snake);
}

static bool is_field(const lp_fields *fields, const lp_parameter *parameter)
{
    const bool chooses_tables = is_named(parameter, "table") || is_named(parameter, "top");
    return (fields->takes_table || !chooses_tables) && !is_implied_consent(fields, parameter) &&
           (parameter->remote || parameter->lifts_guard);
}

const char *lp_fields_name(const lp_fields *fields, const lp_parameter *parameter,
                           char text[LP_FIELD_NAME_SIZE])
{
    return is_field(fields, parameter) && lp_confine_allows(fields->session, parameter)
               ? spell(fields, parameter, text)
               : NULL;
}

/* Finds a field that the session does not allow too, so that the refusal can say why. */
static const lp_parameter *find(const lp_fields *fields, const char *name)
{
    char spelling[LP_FIELD_NAME_SIZE];
    for (const lp_parameter *it = fields->operation->parameters; it->name; it++) {
        if (is_field(fields, it) && strcmp(spell(fields, it, spelling), name) == 0) {
            return it;
        }
    }
    return NULL;
}

lp_status lp_fields_report_unknown(const char *typed, const char *nearest, lp_error *err)
{
    return nearest
               ? lp_fail(err, LP_USAGE, "unknown field '%s'; did you mean '%s'?", typed, nearest)
               : lp_fail(err, LP_USAGE, "unknown field '%s'", typed);
}

static lp_status report_unknown(const lp_fields *fields, const char *typed, lp_error *err)
{
    char names[LP_MAX_PARAMETERS][LP_FIELD_NAME_SIZE];
    lp_suggestion nearest = {.typed = typed};
    for (size_t i = 0; fields->operation->parameters[i].name; i++) {
        if (lp_fields_name(fields, &fields->operation->parameters[i], names[i])) {
            lp_suggestion_offer(&nearest, names[i]);
        }
    }
    return lp_fields_report_unknown(typed, nearest.best, err);
}

static lp_status need_kind(const lp_json *value, lp_json_kind kind, const char *expected,
                           lp_error *err)
{
    if (value->kind != kind) {
        return lp_fail(err, LP_USAGE, "expected %s", expected);
    }
    if (kind == LP_JSON_STRING && strlen(value->text) != value->length) {
        return lp_fail(err, LP_USAGE, "the text holds a NUL character");
    }
    return LP_OK;
}

/* JSON Schema counts 5.0 and 5e0 as integers. */
static lp_status write_integer(const lp_json *value, lp_arena *arena, const char **out,
                               lp_error *err)
{
    lp_int128 number;
    LP_TRY(need_kind(value, LP_JSON_NUMBER, "a whole number", err));
    if (lp_number_parse(lp_cursor_of_text(value->text), 0, &number) != LP_NUMBER_EXACT ||
        number < INT64_MIN || number > INT64_MAX) {
        return lp_fail(err, LP_USAGE, "expected a whole number of 64 bits, not %s", value->text);
    }
    LP_TRY_ALLOC(*out = lp_arena_format(arena, "%" PRId64, (int64_t)number), err);
    return LP_OK;
}

/* A whole number keeps its unit, so that the table's history reads as the request did. */
static lp_status write_quantity(const lp_parameter *parameter, const lp_json *value,
                                lp_arena *arena, const char **out, lp_error *err)
{
    const bool is_size = parameter->type == LP_PARAMETER_SIZE;
    const int64_t unit = lp_fields_unit(parameter);
    LP_TRY(need_kind(value, LP_JSON_NUMBER, is_size ? "a number of MB" : "a number of hours", err));
    const double amount = strtod(value->text, NULL);
    const double least = (double)parameter->minimum / (double)unit;
    if (!(amount >= least && amount <= LP_FIELD_MOST_UNITS)) {
        return lp_fail(err, LP_USAGE, "expected a number from %g to %d, not %s", least,
                       LP_FIELD_MOST_UNITS, value->text);
    }
    const bool is_whole = amount == floor(amount);
    const char *const names[2][2] = {{"ms", "h"}, {"B", "MB"}};
    *out = lp_arena_format(arena, "%lld%s", llround(is_whole ? amount : amount * (double)unit),
                           names[is_size][is_whole]);
    return *out ? LP_OK : lp_no_memory(err);
}

static lp_status check_choice(const lp_parameter *parameter, const char *text, lp_error *err)
{
    for (const char *const *choice = parameter->choices; *choice; choice++) {
        if (strcmp(*choice, text) != 0 && lp_cursor_is_word(lp_cursor_of_text(text), *choice)) {
            return lp_fail(err, LP_USAGE, "expected '%s', not '%s'", *choice, text);
        }
    }
    return LP_OK;
}

/* The value as it would be typed on a command line. */
static lp_status write_value(const lp_parameter *parameter, const lp_json *value, lp_arena *arena,
                             const char **out, lp_error *err)
{
    switch (parameter->type) {
    case LP_PARAMETER_FLAG:
        *out = value->boolean ? "true" : "false";
        return need_kind(value, LP_JSON_BOOLEAN, "true or false", err);
    case LP_PARAMETER_SIZE:
    case LP_PARAMETER_DURATION:
        return write_quantity(parameter, value, arena, out, err);
    case LP_PARAMETER_INTEGER:
        if (!lp_fields_is_wide(parameter) || value->kind != LP_JSON_STRING) {
            return write_integer(value, arena, out, err);
        }
        break;
    case LP_PARAMETER_CHOICE:
    case LP_PARAMETER_TEXT:
    case LP_PARAMETER_TIME:
        break;
    }
    LP_TRY(need_kind(value, LP_JSON_STRING, "a string", err));
    *out = value->text;
    return parameter->choices ? check_choice(parameter, value->text, err) : LP_OK;
}

static lp_status read_value(const lp_parameter *parameter, const lp_json *value, lp_arena *arena,
                            lp_request *request, lp_error *err)
{
    const char *text;
    /* Readers disagree on which of two `dry_run`s counts. */
    if (lp_request_get(request, parameter->name)->given) {
        return lp_fail(err, LP_USAGE, "given more than once");
    }
    LP_TRY(write_value(parameter, value, arena, &text, err));
    return lp_request_set(request, parameter->name, text, err);
}

static lp_status read_member(const lp_fields *fields, const lp_json_member *member, lp_arena *arena,
                             lp_request *request, lp_error *err)
{
    const lp_parameter *parameter = find(fields, member->key);
    if (!parameter) {
        return report_unknown(fields, member->key, err);
    }
    lp_error cause;
    const lp_status status = read_value(parameter, member->value, arena, request, &cause);
    return status == LP_OK ? LP_OK : lp_fail(err, status, "%s: %s", member->key, cause.message);
}

lp_status lp_fields_read(const lp_fields *fields, const char *table, const lp_json *object,
                         lp_arena *arena, lp_request *out, lp_error *err)
{
    lp_request_init(out, fields->operation);
    LP_TRY(table ? lp_request_set(out, "table", table, err) : LP_OK);
    LP_TRY(object ? need_kind(object, LP_JSON_OBJECT, "a JSON object of fields", err) : LP_OK);
    for (size_t i = 0; object && i < lp_json_count(object); i++) {
        LP_TRY(read_member(fields, &object->members.items[i], arena, out, err));
    }
    for (const lp_parameter *it = fields->operation->parameters; it->name; it++) {
        if ((is_implied_consent(fields, it) || lp_fields_is_dry_by_default(fields, it)) &&
            !lp_request_get(out, it->name)->given) {
            LP_TRY(lp_request_set(out, it->name, "true", err));
        }
    }
    const lp_parameter *missing = lp_request_missing(out);
    char name[LP_FIELD_NAME_SIZE];
    if (missing) {
        return lp_fail(err, LP_USAGE, "the field '%s' is needed", spell(fields, missing, name));
    }
    return lp_confine_request(fields->session, out, err);
}

lp_json *lp_fields_value_of_text(const lp_fields *fields, const char *name, lp_cursor text,
                                 lp_arena *arena)
{
    const lp_parameter *parameter = find(fields, name);
    const bool is_text = !parameter || parameter->type == LP_PARAMETER_TEXT ||
                         parameter->type == LP_PARAMETER_CHOICE ||
                         parameter->type == LP_PARAMETER_TIME;
    lp_json *value = NULL;
    lp_error ignored;
    if (!is_text && lp_json_parse(text, arena, &value, &ignored) == LP_OK &&
        value->kind != LP_JSON_STRING) {
        return value;
    }
    return lp_json_string(arena, text);
}

static const lp_parameter *find_flag(const lp_fields *fields, lp_cursor flag)
{
    for (const lp_parameter *it = fields->operation->parameters; it->name; it++) {
        size_t i = 0;
        while (i < flag.len && flag.data[i] == (it->name[i] == '_' ? '-' : it->name[i])) {
            i++;
        }
        if (i == flag.len && !it->name[i] && is_field(fields, it)) {
            return it;
        }
    }
    return NULL;
}

void lp_fields_respell(const lp_fields *fields, const char *message, lp_buffer *out)
{
    char name[LP_FIELD_NAME_SIZE];
    for (const char *at = message; *at;) {
        const bool may_be_flag = (at == message || at[-1] == ' ') && lp_starts_with(at, "--");
        const size_t length = may_be_flag ? strspn(at + 2, "abcdefghijklmnopqrstuvwxyz-") : 0;
        const lp_parameter *parameter =
            length ? find_flag(fields, lp_cursor_of(at + 2, length)) : NULL;
        if (parameter) {
            lp_buffer_format(out, "'%s'", spell(fields, parameter, name));
            at += 2 + length;
        } else {
            lp_buffer_append(out, at++, 1);
        }
    }
}
