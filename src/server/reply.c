#include "server/reply.h"

#include <microhttpd.h>

#include "server/camel.h"

void lp_reply_header(lp_exchange *exchange, const char *name, const char *value)
{
    exchange->reply.body.failed |=
        !value || !lp_properties_set(&exchange->reply.headers, &exchange->arena, name, value);
}

void lp_reply_start(lp_exchange *exchange, unsigned status, const char *content_type)
{
    exchange->reply.status = status;
    lp_reply_header(exchange, "Content-Type", content_type);
    lp_reply_header(exchange, "Cache-Control", "no-store");
    lp_reply_header(exchange, "X-Content-Type-Options", "nosniff");
    lp_reply_header(exchange, "Referrer-Policy", "no-referrer");
    lp_reply_header(exchange, "Content-Security-Policy",
                    "default-src 'self'; base-uri 'none'; form-action 'self'; "
                    "frame-ancestors 'none'; object-src 'none'");
}

lp_status lp_reply_result(lp_exchange *exchange, unsigned status, lp_json *result, lp_error *err)
{
    lp_camel_rename_result(&exchange->arena, result);
    LP_TRY(lp_json_write(result, LP_JSON_COMPACT, &exchange->reply.body, err));
    lp_buffer_byte(&exchange->reply.body, '\n');
    lp_reply_start(exchange, status, "application/json");
    return LP_OK;
}

/* An operation that could not start leaves only empty lists. */
static bool is_blank(const lp_json *result)
{
    for (size_t i = 0; i < lp_json_count(result); i++) {
        const lp_json *value = result->members.items[i].value;
        if (value->kind != LP_JSON_ARRAY || lp_json_count(value) > 0) {
            return false;
        }
    }
    return true;
}

void lp_reply_problem(lp_exchange *exchange, unsigned status, const char *code, const char *detail,
                      lp_json *result)
{
    lp_arena *arena = &exchange->arena;
    lp_buffer_release(&exchange->reply.body);
    lp_json *problem = lp_json_object(arena);
    lp_json_set_text(arena, problem, "type", "about:blank");
    lp_json_set_text(arena, problem, "title", MHD_get_reason_phrase_for(status));
    lp_json_set_integer(arena, problem, "status", status);
    lp_json_set_text(arena, problem, "detail", detail);
    lp_json_set_text(arena, problem, "code", code);
    if (result && !is_blank(result)) {
        lp_json_set(arena, problem, "result", result);
    }
    lp_error ignored;
    exchange->reply.body.failed |= lp_reply_result(exchange, status, problem, &ignored) != LP_OK;
    lp_reply_start(exchange, status, "application/problem+json");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        lp_reply_header(exchange, "Retry-After", "10");
    }
}

unsigned lp_reply_status_of(lp_status status)
{
    switch (status) {
    case LP_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case LP_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case LP_CONFLICT:
    case LP_CANCELLED:
        return MHD_HTTP_CONFLICT;
    case LP_REFUSED:
        return MHD_HTTP_UNPROCESSABLE_CONTENT;
    case LP_IO:
    case LP_CORRUPT:
        return MHD_HTTP_BAD_GATEWAY;
    case LP_NO_MEMORY:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    case LP_OK:
    case LP_OUTCOME_UNKNOWN:
        break;
    }
    return MHD_HTTP_INTERNAL_SERVER_ERROR;
}
