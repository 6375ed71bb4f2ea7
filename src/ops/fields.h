/*
 * fields.h: a request as a JSON object, which is how REST and MCP take it, and the JSON Schemas of
 * requests and results.
 *
 * A field is a parameter with its unit in its name: target_size_mb, retention_hours. Such a request
 * is its own consent, so it has no `yes`; in return, what cannot be undone is a dry run unless the
 * request says otherwise.
 */
#pragma once

#include "ops/operation.h"

enum { LP_FIELD_NAME_SIZE = 64 };

/* In MB or hours: a petabyte, or more than the age of any table. */
enum { LP_FIELD_MOST_UNITS = 1 << 30 };

/* The fields of one operation, as one front end offers them. */
typedef struct {
    const lp_session *session; /* decides which parameters are offered */
    const lp_operation *operation;
    bool is_camel_case;
    bool takes_table; /* as a field, which may be a pattern; else the front end sets it */
} lp_fields;

/* Writes "targetSizeMb" for "target_size_mb", and returns `text`. */
const char *lp_camel_case(const char *name, char text[LP_FIELD_NAME_SIZE]);

/* Writes the field's name, and returns `text`; NULL if the parameter is not offered. */
const char *lp_fields_name(const lp_fields *fields, const lp_parameter *parameter,
                           char text[LP_FIELD_NAME_SIZE]);

/*
 * Makes a request of an object, or of NULL. `table` is NULL if the fields take it. LP_USAGE names
 * the field that is wrong, and LP_REFUSED one that the session does not allow.
 */
lp_status lp_fields_read(const lp_fields *fields, const char *table, const lp_json *object,
                         lp_arena *arena, lp_request *out, lp_error *err);

/* The JSON value that a URL's query means by a field's text. NULL when out of memory. */
lp_json *lp_fields_value_of_text(const lp_fields *fields, const char *name, lp_cursor text,
                                 lp_arena *arena);

/* Appends a message, with the operation's flags in it spelt as its fields. */
void lp_fields_respell(const lp_fields *fields, const char *message, lp_buffer *out);

/* Running out of memory is sticky, as in json.h. */
lp_json *lp_fields_describe(const lp_fields *fields, lp_arena *arena);
lp_json *lp_fields_request_schema(const lp_fields *fields, lp_arena *arena);
lp_json *lp_fields_result_schema(const lp_fields *fields, lp_arena *arena);

/* LP_USAGE for a field that does not exist. `nearest` may be NULL. */
lp_status lp_fields_report_unknown(const char *typed, const char *nearest, lp_error *err);

/* For fields.c and fields_schema.c alone. */
bool lp_fields_is_dry_by_default(const lp_fields *fields, const lp_parameter *parameter);
int64_t lp_fields_unit(const lp_parameter *parameter);

/* A snapshot id has more digits than JavaScript's numbers, so it may also come as a string. */
static inline bool lp_fields_is_wide(const lp_parameter *parameter)
{
    return parameter->type == LP_PARAMETER_INTEGER && parameter->minimum < INT32_MIN;
}
