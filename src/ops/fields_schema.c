/*
 * fields_schema.c: an operation's declaration as JSON Schema (draft 2020-12).
 */
#include "ops/fields.h"

static void set_types(lp_arena *arena, lp_json *schema, const char *first, const char *second)
{
    lp_json *types = lp_json_set(arena, schema, "type", lp_json_array(arena));
    lp_json_push(arena, types, lp_json_text(arena, first));
    lp_json_push(arena, types, lp_json_text(arena, second));
}

static void describe_integer(lp_arena *arena, lp_json *schema, const lp_parameter *parameter)
{
    if (lp_fields_is_wide(parameter)) {
        set_types(arena, schema, "integer", "string");
        lp_json_set_text(arena, schema, "pattern", "^[-+]?[0-9]+$");
    } else {
        lp_json_set_text(arena, schema, "type", "integer");
    }
    lp_json_set_integer(arena, schema, "minimum", parameter->minimum);
    lp_json_set_integer(arena, schema, "maximum",
                        parameter->maximum ? parameter->maximum : INT64_MAX);
}

static void describe_quantity(lp_arena *arena, lp_json *schema, const lp_parameter *parameter)
{
    const double unit = (double)lp_fields_unit(parameter);
    const double most =
        parameter->maximum ? (double)parameter->maximum / unit : LP_FIELD_MOST_UNITS;
    lp_json_set_text(arena, schema, "type", "number");
    lp_json_set(arena, schema, "minimum", lp_json_real(arena, (double)parameter->minimum / unit));
    lp_json_set(arena, schema, "maximum", lp_json_real(arena, most));
}

static void describe_text(lp_arena *arena, lp_json *schema, const lp_parameter *parameter)
{
    lp_json_set_text(arena, schema, "type", "string");
    if (!parameter->choices) {
        lp_json_set_integer(arena, schema, "minLength", 1);
        return;
    }
    lp_json *choices = lp_json_set(arena, schema, "enum", lp_json_array(arena));
    for (const char *const *choice = parameter->choices; *choice; choice++) {
        lp_json_push(arena, choices, lp_json_text(arena, *choice));
    }
}

static lp_json *explain(const lp_fields *fields, const lp_parameter *parameter, lp_arena *arena)
{
    static const char *const UNITS[LP_PARAMETER_TIME + 1] = {
        [LP_PARAMETER_SIZE] = " A number of MB, of 1,048,576 bytes each.",
        [LP_PARAMETER_DURATION] = " A number of hours.",
        [LP_PARAMETER_TIME] = " As 2026-10-01T14:30:00Z.",
    };
    const char *usual =
        parameter->default_value ? parameter->default_value : parameter->default_rule;
    lp_buffer text = {0};
    lp_fields_respell(fields,
                      parameter->positional ? "A table's name, as catalog.namespace.table"
                                            : parameter->help,
                      &text);
    lp_buffer_format(&text, ".%s", UNITS[parameter->type] ? UNITS[parameter->type] : "");
    if (usual) {
        lp_buffer_format(&text, " By default: %s.", usual);
    }
    lp_json *explanation = text.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return explanation;
}

static lp_json *describe_field(const lp_fields *fields, const lp_parameter *parameter,
                               lp_arena *arena)
{
    lp_json *schema = lp_json_object(arena);
    switch (parameter->type) {
    case LP_PARAMETER_FLAG:
        lp_json_set_text(arena, schema, "type", "boolean");
        lp_json_set_boolean(arena, schema, "default",
                            lp_fields_is_dry_by_default(fields, parameter));
        break;
    case LP_PARAMETER_INTEGER:
        describe_integer(arena, schema, parameter);
        break;
    case LP_PARAMETER_SIZE:
    case LP_PARAMETER_DURATION:
        describe_quantity(arena, schema, parameter);
        break;
    case LP_PARAMETER_CHOICE:
    case LP_PARAMETER_TEXT:
    case LP_PARAMETER_TIME:
        describe_text(arena, schema, parameter);
        break;
    }
    lp_json_set(arena, schema, "description", explain(fields, parameter, arena));
    return schema;
}

lp_json *lp_fields_describe(const lp_fields *fields, lp_arena *arena)
{
    const lp_operation *operation = fields->operation;
    lp_buffer text = {0};
    lp_fields_respell(fields,
                      operation->remote_description ? operation->remote_description
                                                    : operation->description,
                      &text);
    lp_json *description = text.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return description;
}

lp_json *lp_fields_request_schema(const lp_fields *fields, lp_arena *arena)
{
    lp_json *schema = lp_json_object(arena);
    lp_json_set_text(arena, schema, "type", "object");
    lp_json *properties = lp_json_set(arena, schema, "properties", lp_json_object(arena));
    lp_json *required = lp_json_set(arena, schema, "required", lp_json_array(arena));
    lp_json_set_boolean(arena, schema, "additionalProperties", false);
    for (const lp_parameter *it = fields->operation->parameters; it->name; it++) {
        char name[LP_FIELD_NAME_SIZE];
        if (!lp_fields_name(fields, it, name)) {
            continue;
        }
        lp_json_set(arena, properties, name, describe_field(fields, it, arena));
        if (it->required) {
            lp_json_push(arena, required, lp_json_text(arena, name));
        }
    }
    return schema;
}

static void add_column(const lp_fields *fields, const lp_result_column *column, lp_arena *arena,
                       lp_json *schema)
{
    static const char *const TYPES[] = {
        [LP_COLUMN_BOOLEAN] = "boolean", [LP_COLUMN_INTEGER] = "integer",
        [LP_COLUMN_REAL] = "number",     [LP_COLUMN_TEXT] = "string",
        [LP_COLUMN_LIST] = "array",      [LP_COLUMN_OBJECT] = "object",
    };
    char camel[LP_FIELD_NAME_SIZE];
    const char *name = fields->is_camel_case ? lp_camel_case(column->name, camel) : column->name;
    lp_json *property =
        lp_json_set(arena, lp_json_get(schema, "properties"), name, lp_json_object(arena));
    set_types(arena, property, TYPES[column->type], "null");
    lp_json_set_text(arena, property, "description", column->help);
    lp_json_push(arena, lp_json_get(schema, "required"), lp_json_text(arena, name));
}

lp_json *lp_fields_result_schema(const lp_fields *fields, lp_arena *arena)
{
    static const lp_result_column WARNINGS = {"warnings", LP_COLUMN_LIST, "What deserves a look"};
    lp_json *schema = lp_json_object(arena);
    lp_json_set_text(arena, schema, "type", "object");
    lp_json_set(arena, schema, "properties", lp_json_object(arena));
    lp_json_set(arena, schema, "required", lp_json_array(arena));
    for (const lp_result_column *column = fields->operation->columns; column->name; column++) {
        add_column(fields, column, arena, schema);
    }
    if (fields->operation->run) {
        add_column(fields, &WARNINGS, arena, schema);
    }
    return schema;
}
