#include "catalog/glue/client.h"

typedef struct {
    lp_glue_catalog *catalog;
    const char *action;
    lp_http_call call;
} exchange;

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    const exchange *e = argument;
    return lp_aws_sign(e->catalog->aws, "glue", NULL, call, err);
}

/* NULL unless the reply is JSON. */
static lp_json *parse_reply(const lp_http_call *call, lp_arena *arena)
{
    lp_json *reply;
    lp_error ignored;
    return lp_json_parse(lp_buffer_bytes(&call->reply), arena, &reply, &ignored) == LP_OK ? reply
                                                                                          : NULL;
}

/* It comes as "Name", "namespace#Name" or "Name:url". */
static lp_cursor error_type(lp_http_call *call)
{
    const char *type = lp_http_reply_header(call, "x-amzn-errortype");
    type = type ? type : lp_json_text_or(parse_reply(call, &call->arena), "__type", "");
    const char *hash = memchr(type, '#', strcspn(type, ":"));
    type = hash ? hash + 1 : type;
    return lp_cursor_of(type, strcspn(type, ":"));
}

static bool is_server_fault(lp_cursor type)
{
    return lp_cursor_is(type, "OperationTimeoutException") ||
           lp_cursor_is(type, "InternalServiceException");
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    const exchange *e = argument;
    if (lp_http_succeeded(call)) {
        return usual;
    }
    const lp_cursor type = error_type(call);
    if (lp_cursor_is(type, "ThrottlingException")) {
        return LP_HTTP_THROTTLED;
    }
    if (lp_cursor_is(type, "ExpiredTokenException") && call->attempt == 0) {
        lp_credential_reject(lp_aws_credentials(e->catalog->aws));
        return LP_HTTP_RETRY;
    }
    if (is_server_fault(type) || call->status == 408) {
        call->maybe_applied = true;
        return call->is_commit ? LP_HTTP_FINAL : LP_HTTP_RETRY;
    }
    return usual;
}

static lp_status report_refusal(exchange *e, lp_error *err)
{
    lp_http_call *call = &e->call;
    const lp_cursor type = error_type(call);
    const lp_json *reply = parse_reply(call, &call->arena);
    const char *said = lp_json_text_or(reply, "Message", lp_json_text_or(reply, "message", ""));
    /* After its first line, a complaint about the signature quotes the request and its token. */
    lp_error_set(err, "%s answered %s with %d %.*s: %.*s", e->catalog->base.label, e->action,
                 call->status, (int)type.len, (const char *)type.data, (int)strcspn(said, "\n"),
                 said);
    lp_catalog_hide_settings(&e->catalog->base, err);
    lp_catalog_hide(lp_properties_get(&call->headers, "x-amz-security-token"), err);
    if (lp_cursor_is(type, "EntityNotFoundException")) {
        return LP_NOT_FOUND;
    }
    if (lp_cursor_is(type, "ConcurrentModificationException") && call->is_commit) {
        return LP_CONFLICT;
    }
    if (call->status / 100 == 4) {
        lp_error_note(err, "check glue.region, the AWS credentials (glue.access-key-id or "
                           "glue.profile-name) and what they are allowed");
    }
    return LP_IO;
}

static lp_status send_request(exchange *e, lp_arena *arena, lp_json **reply, lp_error *err)
{
    lp_http_call *call = &e->call;
    lp_buffer_format(&call->url, "%s/", e->catalog->endpoint);
    lp_http_set_header(call, "content-type", "application/x-amz-json-1.1");
    lp_http_format_header(call, "x-amz-target", "AWSGlue.%s", e->action);
    LP_TRY(lp_http_send(e->catalog->http, call, err));
    if (!lp_http_succeeded(call)) {
        return report_refusal(e, err);
    }
    if (reply) {
        LP_TRY_NOTE(lp_json_parse(lp_buffer_bytes(&call->reply), arena, reply, err), err,
                    "reading the reply of %s", e->catalog->base.label);
    }
    return LP_OK;
}

lp_status lp_glue_ask(lp_glue_catalog *catalog, const char *action, lp_json *request,
                      lp_arena *arena, lp_json **reply, lp_error *err)
{
    if (catalog->id) {
        lp_json_set_text(arena, request, "CatalogId", catalog->id);
    }
    lp_buffer body = {0};
    lp_status status = lp_json_write(request, LP_JSON_COMPACT, &body, err);
    exchange e = {catalog,
                  action,
                  {.method = "POST",
                   .body = lp_buffer_bytes(&body),
                   .sign = sign,
                   .judge = judge,
                   .argument = &e,
                   .at_most_once = !reply,
                   .is_commit = !reply}};
    if (status == LP_OK) {
        status = send_request(&e, arena, reply, err);
    }
    if (status != LP_OK && !reply && e.call.maybe_applied) {
        status = LP_OUTCOME_UNKNOWN;
    }
    lp_http_release(&e.call);
    lp_buffer_release(&body);
    return status;
}

/* Sets the request's token to that of the next page; empty after the last. */
static lp_status visit_page(lp_glue_catalog *catalog, const lp_glue_listing *listing,
                            lp_json *request, lp_arena *arena, lp_arena *page, lp_error *err)
{
    lp_json *reply = NULL;
    LP_TRY(lp_json_check(request, err));
    LP_TRY(lp_glue_ask(catalog, listing->action, lp_json_clone(page, request), page, &reply, err));
    const lp_json *items = lp_json_get(reply, listing->list);
    for (size_t i = 0; i < lp_json_count(items); i++) {
        LP_TRY(listing->visit(listing->argument, lp_json_at(items, i), page, err));
    }
    const char *next = lp_json_text_or(reply, "NextToken", "");
    if (next[0] && strcmp(next, lp_json_text_or(request, "NextToken", "")) == 0) {
        return lp_fail(err, LP_IO, "%s repeats a page for ever", catalog->base.label);
    }
    lp_json_set_text(arena, request, "NextToken", next);
    return lp_json_check(request, err);
}

lp_status lp_glue_list(lp_glue_catalog *catalog, const lp_glue_listing *listing, lp_json *request,
                       lp_arena *arena, lp_error *err)
{
    lp_status status;
    do {
        lp_arena page = {0};
        status = visit_page(catalog, listing, request, arena, &page, err);
        lp_arena_release(&page);
    } while (status == LP_OK && lp_json_text_or(request, "NextToken", "")[0]);
    return status;
}
