#include <assert.h>
#include <stdio.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/iso8601.h"
#include "base/units.h"
#include "ops/operation.h"

const lp_parameter *lp_operation_parameter(const lp_operation *operation, const char *name)
{
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        if (strcmp(parameter->name, name) == 0) {
            return parameter;
        }
    }
    return NULL;
}

static lp_status parse_choice(const char *const *choices, const char *text, lp_argument *out,
                              lp_error *err)
{
    char listed[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], text) == 0) {
            out->text = choices[i];
            out->number = (int64_t)i;
            return LP_OK;
        }
        const size_t used = strlen(listed);
        const char *separator = choices[i + 1] ? ", " : " or ";
        snprintf(listed + used, sizeof listed - used, "%s%s", i ? separator : "", choices[i]);
    }
    return lp_fail(err, LP_USAGE, "expected %s, not '%s'", listed, text);
}

static lp_status check_range(const lp_parameter *parameter, const lp_argument *argument,
                             lp_error *err)
{
    const bool too_low = argument->number < parameter->minimum;
    if (!too_low && (parameter->maximum == 0 || argument->number <= parameter->maximum)) {
        return LP_OK;
    }
    const int64_t limit = too_low ? parameter->minimum : parameter->maximum;
    char text[LP_UNIT_TEXT_SIZE];
    return lp_fail(err, LP_USAGE, "expected at %s %s, not '%s'", too_low ? "least" : "most",
                   parameter->type == LP_PARAMETER_SIZE ? lp_format_size(limit, text)
                                                        : lp_format_count(limit, text),
                   argument->text);
}

static lp_status parse_time(const char *text, int64_t *milliseconds, lp_error *err)
{
    enum { NANOS_PER_MS = 1000 * 1000 };
    lp_int128 nanos = 0;
    const bool is_time = lp_iso_parse_timestamp(lp_cursor_trim(lp_cursor_of_text(text)), &nanos);
    const lp_int128 wide = lp_floor_divide_wide(nanos, NANOS_PER_MS);
    if (!is_time || wide < INT64_MIN / 2 || wide > INT64_MAX / 2) {
        return lp_fail(err, LP_USAGE,
                       "expected a time such as 2026-10-01, '2026-10-01 14:30' or "
                       "2026-10-01T14:30:00+02:00, not '%s'",
                       text);
    }
    *milliseconds = (int64_t)wide;
    return LP_OK;
}

static lp_status parse_value(const lp_parameter *parameter, const char *text, lp_argument *out,
                             lp_error *err)
{
    static const char *const truths[] = {"false", "true", NULL};
    *out = (lp_argument){.text = text};
    switch (parameter->type) {
    case LP_PARAMETER_FLAG:
        return parse_choice(truths, text, out, err);
    case LP_PARAMETER_CHOICE:
        return parse_choice(parameter->choices, text, out, err);
    case LP_PARAMETER_INTEGER:
        LP_TRY(lp_parse_integer(text, &out->number, err));
        return check_range(parameter, out, err);
    case LP_PARAMETER_SIZE:
        LP_TRY(lp_parse_size(text, &out->number, err));
        return check_range(parameter, out, err);
    case LP_PARAMETER_DURATION:
        return lp_parse_duration(text, &out->number, err);
    case LP_PARAMETER_TIME:
        return parse_time(text, &out->number, err);
    case LP_PARAMETER_TEXT:
        break;
    }
    /* An unset variable in a script must not turn into "everything" or "here". */
    return text[0] ? LP_OK : lp_fail(err, LP_USAGE, "the value is empty");
}

void lp_request_init(lp_request *request, const lp_operation *operation)
{
    *request = (lp_request){.operation = operation};
    for (size_t i = 0; operation->parameters[i].name; i++) {
        assert(i < LP_MAX_PARAMETERS);
        const lp_parameter *parameter = &operation->parameters[i];
        if (parameter->default_value) {
            lp_error err;
            const lp_status status =
                parse_value(parameter, parameter->default_value, &request->arguments[i], &err);
            assert(status == LP_OK);
        }
    }
}

lp_status lp_request_set(lp_request *request, const char *name, const char *text, lp_error *err)
{
    const lp_parameter *parameter = lp_operation_parameter(request->operation, name);
    if (!parameter) {
        return lp_fail(err, LP_USAGE, "%s has no such parameter", request->operation->name);
    }
    lp_argument *argument = &request->arguments[parameter - request->operation->parameters];
    if (argument->given && parameter->type != LP_PARAMETER_FLAG) {
        return lp_fail(err, LP_USAGE, "given more than once");
    }
    LP_TRY(parse_value(parameter, text, argument, err));
    argument->given = true;
    return LP_OK;
}

const lp_argument *lp_request_get(const lp_request *request, const char *name)
{
    static const lp_argument absent = {0};
    const lp_parameter *parameter = lp_operation_parameter(request->operation, name);
    return parameter ? &request->arguments[parameter - request->operation->parameters] : &absent;
}

const lp_parameter *lp_request_missing(const lp_request *request)
{
    const lp_parameter *parameters = request->operation->parameters;
    for (size_t i = 0; parameters[i].name; i++) {
        if (parameters[i].required && !request->arguments[i].given) {
            return &parameters[i];
        }
    }
    return NULL;
}
