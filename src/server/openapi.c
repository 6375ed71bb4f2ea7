#include "server/openapi.h"

#include <stdio.h>

#include "base/ascii.h"
#include "base/version.h"
#include "server/camel.h"

typedef struct {
    lp_arena *arena;
    const lp_session *session;
    lp_json *schemas;
} document;

static const lp_operation PROBLEM = {
    .name = "problem",
    .columns =
        (const lp_result_column[]){
            {"type", LP_COLUMN_TEXT, "about:blank"},
            {"title", LP_COLUMN_TEXT, "The status in words"},
            {"status", LP_COLUMN_INTEGER, "The HTTP status"},
            {"detail", LP_COLUMN_TEXT, "The cause"},
            {"code", LP_COLUMN_TEXT, "A word for programs, such as not_found"},
            {0},
        },
};

static bool is_method(const lp_route *route, const char *method)
{
    return strcmp(route->method, method) == 0;
}

/* The member of that name, which is added if it is absent. */
static lp_json *object_at(const document *doc, lp_json *parent, const char *key)
{
    lp_json *found = lp_json_get(parent, key);
    return found ? found : lp_json_set(doc->arena, parent, key, lp_json_object(doc->arena));
}

static lp_json *reference(const document *doc, const char *name)
{
    char target[2 * LP_FIELD_NAME_SIZE];
    snprintf(target, sizeof target, "#/components/schemas/%s", name);
    lp_json *link = lp_json_object(doc->arena);
    lp_json_set_text(doc->arena, link, "$ref", target);
    return link;
}

/* Adds a result's schema to the components, and returns a reference to it. */
static lp_json *declare(const document *doc, const lp_operation *declaration,
                        const lp_operation *item)
{
    const lp_fields fields = {doc->session, declaration, .is_camel_case = true};
    lp_json *schema = lp_fields_result_schema(&fields, doc->arena);
    if (item) {
        lp_json *list = lp_json_get(lp_json_get(schema, "properties"), declaration->columns->name);
        lp_json_set(doc->arena, list, "items", declare(doc, item, NULL));
    }
    lp_json_set(doc->arena, doc->schemas, declaration->name, schema);
    return reference(doc, declaration->name);
}

static void set_content(const document *doc, lp_json *holder, const char *type, lp_json *schema)
{
    lp_json_set(doc->arena, object_at(doc, object_at(doc, holder, "content"), type), "schema",
                schema);
}

static lp_json *typed(const document *doc, const char *type)
{
    lp_json *schema = lp_json_object(doc->arena);
    lp_json_set_text(doc->arena, schema, "type", type);
    return schema;
}

static void add_parameter(const document *doc, lp_json *list, const char *name, const char *place,
                          const char *help, lp_json *schema)
{
    lp_json *parameter = lp_json_push(doc->arena, list, lp_json_object(doc->arena));
    lp_json_set_text(doc->arena, parameter, "name", name);
    lp_json_set_text(doc->arena, parameter, "in", place);
    lp_json_set_boolean(doc->arena, parameter, "required", strcmp(place, "path") == 0);
    lp_json_set_text(doc->arena, parameter, "description", help);
    lp_json_set(doc->arena, parameter, "schema", schema);
}

static void add_variables(const document *doc, const lp_route *route, lp_json *list)
{
    static const struct {
        const char *name;
        const char *type;
        const char *help;
    } VARIABLES[] = {
        {"catalog", "string", "A configured catalog"},
        {"schema", "string",
         "The table's namespace, with dots between its parts; " LP_NO_SCHEMA " if it has none"},
        {"table", "string", "The table's own name"},
        {"id", "integer", "The job's number"},
    };
    for (size_t i = 0; i < LP_COUNT(VARIABLES); i++) {
        char braced[LP_FIELD_NAME_SIZE];
        snprintf(braced, sizeof braced, "{%s}", VARIABLES[i].name);
        if (strstr(route->path, braced)) {
            add_parameter(doc, list, VARIABLES[i].name, "path", VARIABLES[i].help,
                          typed(doc, VARIABLES[i].type));
        }
    }
}

static void add_request(const document *doc, const lp_route *route, lp_json *entry)
{
    lp_arena *arena = doc->arena;
    const lp_fields fields = lp_route_fields(route, doc->session);
    lp_json *schema = lp_fields_request_schema(&fields, arena);
    lp_json *parameters = lp_json_set(arena, entry, "parameters", lp_json_array(arena));
    add_variables(doc, route, parameters);
    if (is_method(route, "POST") || is_method(route, "PUT")) {
        const bool is_policy = is_method(route, "PUT");
        lp_json *body = object_at(doc, entry, "requestBody");
        lp_json_set_boolean(arena, body, "required",
                            is_policy || lp_json_count(lp_json_get(schema, "required")) > 0);
        set_content(doc, body, "application/json", is_policy ? reference(doc, "policy") : schema);
    } else {
        const lp_json *query = lp_json_get(schema, "properties");
        for (size_t i = 0; i < lp_json_count(query); i++) {
            const lp_json_member *field = &query->members.items[i];
            add_parameter(doc, parameters, field->key, "query",
                          lp_json_text_or(field->value, "description", ""), field->value);
        }
    }
    if (route->runs_operation && is_method(route, "POST")) {
        add_parameter(doc, parameters, "Prefer", "header",
                      "respond-async returns 202 and a job, without waiting", typed(doc, "string"));
    }
}

static void add_response(const document *doc, lp_json *entry, const char *status, const char *help,
                         const char *type, lp_json *schema)
{
    lp_json *response = object_at(doc, object_at(doc, entry, "responses"), status);
    lp_json_set_text(doc->arena, response, "description", help);
    set_content(doc, response, type, schema);
}

static void add_problems(const document *doc, const lp_route *route, lp_json *entry)
{
    const bool has_token = route->access != LP_ACCESS_OPEN;
    const bool is_post = is_method(route, "POST");
    const bool opens_tables = route->runs_operation || is_post;
    const bool has_variables = strchr(route->path, '{') != NULL;
    const struct {
        const char *status;
        bool applies;
        const char *help;
    } problems[] = {
        {"400", has_token, "A field is unknown or malformed"},
        {"401", has_token, "The token is absent, unknown or revoked"},
        {"403", is_post || route->access == LP_ACCESS_WRITE, "The token is read-only"},
        {"404", has_variables || is_post, "There is no such catalog, table, version or job"},
        {"409", is_post || is_method(route, "DELETE"),
         "Another writer won, or the job was cancelled or has ended"},
        {"413", is_post || is_method(route, "PUT"), "The body is larger than 1 MB"},
        {"422", has_variables || is_post, "Refused as unsafe or unsupported; nothing changed"},
        {"429", is_post, "The queue is full"},
        {"500", is_post, "The outcome of a commit is unknown; nothing was deleted"},
        {"502", opens_tables, "A store or a catalog failed, or the table is damaged"},
        {"503", true, "The server is stopping, or out of memory"},
    };
    for (size_t i = 0; i < LP_COUNT(problems); i++) {
        if (problems[i].applies) {
            add_response(doc, entry, problems[i].status, problems[i].help,
                         "application/problem+json", reference(doc, PROBLEM.name));
        }
    }
}

static void add_route(const document *doc, const lp_route *route, lp_json *paths)
{
    lp_arena *arena = doc->arena;
    char method[8] = "";
    for (size_t i = 0; route->method[i]; i++) {
        method[i] = (char)lp_to_lower(route->method[i]);
    }
    char id[LP_FIELD_NAME_SIZE];
    lp_json *entry = object_at(doc, object_at(doc, paths, route->path), method);
    lp_json_set_text(arena, entry, "operationId", lp_camel_case(route->id, id));
    lp_json_set_text(arena, entry, "summary", route->declaration->summary);
    if (route->declaration->description) {
        const lp_fields fields = lp_route_fields(route, doc->session);
        lp_json_set(arena, entry, "description", lp_fields_describe(&fields, arena));
    }
    if (route->access == LP_ACCESS_OPEN) {
        lp_json_set(arena, entry, "security", lp_json_array(arena));
    }
    add_request(doc, route, entry);
    if (route->content_type) {
        add_response(doc, entry, "200", "The text", route->content_type, typed(doc, "string"));
    } else {
        add_response(doc, entry, "200", "The result", "application/json",
                     declare(doc, route->declaration, route->item));
    }
    if (route->runs_operation && is_method(route, "POST")) {
        add_response(doc, entry, "202", "The job, which the Location header names",
                     "application/json", reference(doc, lp_job_declaration.name));
    }
    add_problems(doc, route, entry);
}

static void add_security(const document *doc, lp_json *root, lp_json *components)
{
    lp_arena *arena = doc->arena;
    lp_json *scheme = object_at(doc, object_at(doc, components, "securitySchemes"), "token");
    lp_json_set_text(arena, scheme, "type", "http");
    lp_json_set_text(arena, scheme, "scheme", "bearer");
    lp_json *choices = lp_json_set(arena, root, "security", lp_json_array(arena));
    lp_json_set(arena, lp_json_push(arena, choices, lp_json_object(arena)), "token",
                lp_json_array(arena));
}

lp_json *lp_openapi(const lp_routes *routes, const lp_session *session, lp_arena *arena)
{
    document doc = {.arena = arena, .session = session};
    lp_json *root = lp_json_object(arena);
    lp_json_set_text(arena, root, "openapi", "3.1.0");
    lp_json *info = object_at(&doc, root, "info");
    lp_json_set_text(arena, info, "title", "lakepack");
    lp_json_set_text(arena, info, "version", lp_version());
    lp_json *paths = object_at(&doc, root, "paths");
    lp_json *components = object_at(&doc, root, "components");
    doc.schemas = object_at(&doc, components, "schemas");
    add_security(&doc, root, components);

    declare(&doc, &PROBLEM, NULL);
    lp_camel_rename_schema(
        arena, lp_json_set(arena, doc.schemas, "policy", lp_service_policy_schema(arena)));
    for (size_t i = 0; i < routes->count; i++) {
        add_route(&doc, &routes->items[i], paths);
    }
    return root;
}
