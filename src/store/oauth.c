#include "store/oauth.h"

#include "base/clock.h"
#include "base/number.h"
#include "codec/json.h"

enum {
    METADATA_CONNECT_MS = 1000,
    METADATA_ATTEMPTS = 3,
    UNSTATED_LIFE_SECONDS = 600,
    LONGEST_LIFE_SECONDS = 24 * 3600,
};

void lp_oauth_post_form(lp_http_call *call, const lp_buffer *form)
{
    call->method = "POST";
    call->body = lp_buffer_bytes(form);
    call->out_of_memory |= form->failed;
    lp_http_set_header(call, "content-type", "application/x-www-form-urlencoded");
}

/* Azure's managed identities give numbers as text. */
static bool read_seconds(const lp_json *reply, const char *key, lp_int128 *seconds)
{
    const lp_json *value = lp_json_get(reply, key);
    return value && (value->kind == LP_JSON_NUMBER || value->kind == LP_JSON_STRING) &&
           lp_number_parse(lp_cursor_of_text(value->text), 0, seconds) != LP_NUMBER_MALFORMED;
}

/* A time of expiry comes first: beside a cached token, the duration may count from its issue. */
static int64_t expiry_ms(const lp_json *reply)
{
    const int64_t now = lp_clock_now_ms();
    lp_int128 seconds;
    if (read_seconds(reply, "expires_on", &seconds) && seconds > now / 1000) {
        seconds -= now / 1000;
    } else if (!read_seconds(reply, "expires_in", &seconds)) {
        seconds = UNSTATED_LIFE_SECONDS;
    }
    return now + 1000 * (int64_t)LP_MAX(1, LP_MIN(seconds, LONGEST_LIFE_SECONDS));
}

/* A description may quote the request, so only Microsoft's code at its start is kept. */
static lp_status explain_refusal(const lp_token_service *service, int status, const lp_json *reply,
                                 lp_error *err)
{
    const char *code = lp_json_text_or(reply, "error", "");
    const char *detail = lp_json_text_or(reply, "error_description", "");
    const int code_length = (int)strspn(code, "abcdefghijklmnopqrstuvwxyz_");
    const int detail_length =
        lp_starts_with(detail, "AADSTS") ? (int)strspn(detail, "ADST0123456789") : 0;
    return lp_fail(err, LP_IO, "%s got no token (HTTP %d%s%.*s%s%.*s): %s", service->source, status,
                   code_length ? " " : "", code_length, code, detail_length ? " " : "",
                   detail_length, detail, service->advice);
}

static lp_status read_token(const lp_token_service *service, lp_http_call *call, lp_arena *arena,
                            lp_credential *out, lp_error *err)
{
    lp_json *reply;
    if (lp_json_parse(lp_buffer_bytes(&call->reply), &call->arena, &reply, err) != LP_OK) {
        reply = NULL;
    }
    const char *token = lp_json_text_or(reply, "access_token", "");
    if (!lp_http_succeeded(call) || !token[0]) {
        return explain_refusal(service, call->status, reply, err);
    }
    LP_TRY_ALLOC(out->token = lp_arena_text(arena, token), err);
    LP_TRY_ALLOC(out->source = lp_arena_text(arena, service->source), err);
    out->expires_ms = expiry_ms(reply);
    return LP_OK;
}

/* Azure's metadata server answers 404 and 410 while it is being updated. */
static lp_http_verdict judge_metadata(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    (void)argument;
    return call->status == 404 || call->status == 410 ? LP_HTTP_RETRY : usual;
}

lp_status lp_oauth_fetch(lp_context *context, const lp_http_options *options,
                         const lp_token_service *service, lp_http_call *call, lp_arena *arena,
                         lp_credential *out, lp_error *err)
{
    lp_http_options own = *options;
    own.endpoint_setting = service->endpoint_setting;
    if (service->is_metadata_server) {
        own.proxy = "";
        own.connect_timeout_ms = METADATA_CONNECT_MS;
        own.attempts = METADATA_ATTEMPTS;
        call->judge = judge_metadata;
    }
    call->is_commit = true; /* a commit may be waiting for this token */
    lp_http *http;
    lp_status status = lp_http_open(context, &own, &http, err);
    if (status == LP_OK) {
        status = lp_http_send(http, call, err);
        lp_http_close(http);
    }
    if (status == LP_OK) {
        status = read_token(service, call, arena, out, err);
    } else {
        lp_error_note(err, "getting a token for %s: %s", service->source, service->advice);
    }
    lp_http_release(call);
    return status;
}
