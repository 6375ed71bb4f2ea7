#include "server/route.h"

#include <microhttpd.h>

#include "catalog/names.h"
#include "ops/confine.h"
#include "server/api.h"
#include "server/reply.h"
#include "store/url.h"

const lp_parameter lp_no_parameters[] = {{0}};

lp_status lp_routes_add(lp_arena *arena, lp_routes *routes, const lp_route *added, size_t count,
                        lp_error *err)
{
    for (size_t i = 0; i < count; i++) {
        LP_TRY_ALLOC(LP_PUSH(arena, routes, added[i]), err);
    }
    return LP_OK;
}

lp_fields lp_route_fields(const lp_route *route, const lp_session *session)
{
    return (lp_fields){.session = session,
                       .operation = route->declaration,
                       .is_camel_case = true,
                       .takes_table = !route->runs_operation};
}

bool lp_route_matches(const lp_route *route, const char *path,
                      lp_cursor variables[LP_MOST_VARIABLES])
{
    const char *pattern = route->path;
    for (size_t count = 0; *pattern && *path;) {
        const size_t length = strcspn(path, "/");
        if (*pattern == '{' && length > 0) {
            if (variables) {
                variables[count++] = lp_cursor_of(path, length);
            }
            pattern += strcspn(pattern, "/");
            path += length;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*pattern && !*path;
}

static lp_status decode(lp_arena *arena, lp_cursor text, const char **out, lp_error *err)
{
    if (text.len > 0 && memmem(text.data, text.len, "%00", 3)) {
        return lp_fail(err, LP_USAGE, "the URL holds a NUL character");
    }
    LP_TRY_ALLOC(*out = lp_url_decode(arena, text, false), err);
    return LP_OK;
}

static lp_status read_variables(lp_route_call *call, lp_error *err)
{
    lp_cursor segments[LP_MOST_VARIABLES] = {0};
    lp_route_matches(call->route, call->exchange->path, segments);
    for (size_t i = 0; i < LP_MOST_VARIABLES && segments[i].len > 0; i++) {
        const char *text;
        LP_TRY(decode(call->arena, segments[i], &text, err));
        LP_TRY_ALLOC(LP_PUSH(call->arena, &call->variables, text), err);
    }
    return LP_OK;
}

/* The schema is written as in a name, since it may have several parts. The table is literal. */
static lp_status read_scope(lp_route_call *call, const lp_session *session, lp_error *err)
{
    const char *const *parts = call->variables.items;
    const lp_catalog_config *catalog = lp_config_find(session->config, lp_cursor_of_text(parts[0]));
    if (!catalog) {
        lp_error_set(err, "there is no catalog named '%s'", parts[0]);
        lp_config_note_catalogs(session->config, parts[0], err);
        return LP_NOT_FOUND;
    }
    call->scope = catalog->name;
    if (call->variables.count == 1) {
        return LP_OK;
    }
    /* Spelt afresh, so that one table has one name in the queue. */
    lp_texts names = {0};
    const bool has_schema = strcmp(parts[1], LP_NO_SCHEMA) != 0;
    LP_TRY(has_schema ? lp_confine_name(session, parts[1], err) : LP_OK);
    LP_TRY(has_schema ? lp_name_split(parts[1], call->arena, &names, err) : LP_OK);
    LP_TRY_ALLOC(LP_PUSH(call->arena, &names, parts[2]), err);
    for (size_t i = 0; i < names.count; i++) {
        LP_TRY_ALLOC(call->scope = lp_name_join(call->arena, call->scope, names.items[i]), err);
    }
    if (strpbrk(call->scope, "*?")) {
        return lp_fail(err, LP_NOT_FOUND, "a route names one table, and '%s' is a pattern",
                       call->scope);
    }
    return lp_confine_name(session, call->scope, err);
}

static lp_status read_body(lp_route_call *call, lp_error *err)
{
    const lp_buffer *text = &call->exchange->body;
    LP_TRY(lp_buffer_check(text, err));
    const lp_status status =
        text->len > 0 ? lp_json_parse(lp_buffer_bytes(text), call->arena, &call->body, err) : LP_OK;
    return status == LP_CORRUPT ? LP_USAGE : status;
}

static lp_status read_query(lp_route_call *call, const lp_fields *fields, lp_json **out,
                            lp_error *err)
{
    const lp_properties *query = &call->exchange->query;
    LP_TRY_ALLOC(*out = lp_json_object(call->arena), err);
    for (size_t i = 0; i < query->count; i++) {
        const char *name;
        const char *text;
        LP_TRY(decode(call->arena, lp_cursor_of_text(query->items[i].key), &name, err));
        LP_TRY(decode(call->arena, lp_cursor_of_text(query->items[i].value), &text, err));
        lp_json *value =
            lp_fields_value_of_text(fields, name, lp_cursor_of_text(text), call->arena);
        LP_TRY_ALLOC(value && LP_PUSH(call->arena, &(*out)->members, (lp_json_member){name, value}),
                     err);
    }
    return LP_OK;
}

lp_status lp_route_call_read(lp_route_call *call, const lp_session *session, lp_error *err)
{
    const lp_route *route = call->route;
    const lp_fields fields = lp_route_fields(route, session);
    const lp_properties *query = &call->exchange->query;
    LP_TRY(read_variables(call, err));
    LP_TRY(strstr(route->path, "{catalog}") ? read_scope(call, session, err) : LP_OK);
    LP_TRY(read_body(call, err));

    /* A field in the wrong place is never ignored: it may be a dryRun. */
    lp_json *given = call->body;
    if (strcmp(route->method, "POST") != 0) {
        if (lp_json_count(call->body) > 0 && strcmp(route->method, "PUT") != 0) {
            return lp_fail(err, LP_USAGE, "a %s takes its fields in the query", route->method);
        }
        LP_TRY(read_query(call, &fields, &given, err));
    } else if (query->count > 0) {
        return lp_fail(err, LP_USAGE, "'%s' is in the query, and a POST takes its fields as JSON",
                       query->items[0].key);
    }
    return lp_fields_read(&fields, route->runs_operation ? call->scope : NULL, given, call->arena,
                          &call->request, err);
}

lp_status lp_route_call_submit(lp_route_call *call, const lp_request *request, lp_arena *arena,
                               int64_t *id, lp_json **result, lp_error *err)
{
    lp_service *service = call->api->service;
    const lp_status status = lp_service_submit(service, request, id, err);
    if (status != LP_OK) {
        call->failure_status = status == LP_CONFLICT ? MHD_HTTP_TOO_MANY_REQUESTS : 0;
        return status;
    }
    lp_reply_header(call->exchange, "Location",
                    lp_arena_format(call->arena, "/v1/jobs/%" PRId64, *id));
    return result ? lp_service_wait(service, *id, arena, result, err) : LP_OK;
}
