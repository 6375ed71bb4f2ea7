/*
 * sts.c: credentials for a role, from AWS's Security Token Service.
 */
#include "base/clock.h"
#include "codec/xml.h"
#include "store/aws/identity.h"
#include "store/aws/sigv4.h"
#include "store/settings.h"
#include "store/url.h"

typedef struct {
    const lp_aws_role *role;
    const char *region;
    const char *token; /* of a web identity */
    lp_buffer form;
    lp_http *http;
    lp_http_call call;
} exchange;

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    const exchange *e = argument;
    return lp_sigv4_sign(call, e->role->caller, "sts", e->region, lp_clock_now_ms(), err);
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    (void)argument;
    const char *reply = call->status == 400 ? lp_buffer_string(&call->reply) : "";
    return strstr(reply, ">Throttling<") || strstr(reply, ">IDPCommunicationError<")
               ? LP_HTTP_THROTTLED
               : usual;
}

static lp_status write_form(exchange *e, lp_error *err)
{
    const lp_aws_role *role = e->role;
    if (role->web_identity_token_file) {
        LP_TRY(lp_setting_read_file(role->web_identity_token_file, &e->call.arena, &e->token, err));
    }
    lp_url_add_field(&e->form, "Action", e->token ? "AssumeRoleWithWebIdentity" : "AssumeRole");
    lp_url_add_field(&e->form, "Version", "2011-06-15");
    lp_url_add_field(&e->form, "RoleArn", role->arn);
    lp_url_add_field(&e->form, "RoleSessionName",
                     role->session_name ? role->session_name : "lakepack");
    lp_url_add_field(&e->form, "ExternalId", role->external_id);
    lp_url_add_field(&e->form, "DurationSeconds", role->duration_seconds);
    lp_url_add_field(&e->form, "WebIdentityToken", e->token);
    return lp_buffer_check(&e->form, err);
}

static lp_status send_form(const lp_aws *aws, exchange *e, lp_error *err)
{
    lp_http_call *call = &e->call;
    const char *endpoint;
    LP_TRY(lp_aws_endpoint(aws, "sts", &call->arena, &endpoint, err));
    lp_buffer_text(&call->url, endpoint ? endpoint : "https://");
    if (!endpoint) {
        lp_aws_append_host("sts", e->region, &call->url);
    }
    lp_buffer_byte(&call->url, '/');
    call->method = "POST";
    call->body = lp_buffer_bytes(&e->form);
    call->sign = e->token ? NULL : sign;
    call->judge = judge;
    call->argument = e;
    lp_http_set_header(call, "content-type", "application/x-www-form-urlencoded");

    lp_http_options options = {.attempts = 4,
                               .endpoint_setting = "sts.endpoint or AWS_ENDPOINT_URL_STS"};
    LP_TRY(lp_aws_read_http_options(aws, &options, err));
    LP_TRY(lp_http_open(aws->context, &options, &e->http, err));
    return lp_http_send(e->http, call, err);
}

static lp_status read_reply(exchange *e, lp_arena *arena, lp_credential *out, lp_error *err)
{
    lp_xml *root;
    const bool is_xml = lp_xml_parse(lp_buffer_bytes(&e->call.reply), arena, &root, err) == LP_OK;
    const lp_xml *reply = is_xml ? root : NULL;
    const lp_xml *result =
        lp_xml_child(reply, e->token ? "AssumeRoleWithWebIdentityResult" : "AssumeRoleResult");
    const lp_xml *keys = lp_xml_child(result, "Credentials");
    *out = (lp_credential){.id = lp_xml_text_or(keys, "AccessKeyId", NULL),
                           .secret = lp_xml_text_or(keys, "SecretAccessKey", NULL),
                           .token = lp_xml_text_or(keys, "SessionToken", NULL),
                           .source = lp_arena_format(arena, "the role %s", e->role->arn)};
    LP_TRY_ALLOC(out->source, err);
    if (out->id && out->secret &&
        lp_parse_iso_date(lp_xml_text_or(keys, "Expiration", NULL), &out->expires_ms)) {
        return LP_OK;
    }
    const lp_xml *error = lp_xml_child(reply, "Error");
    const char *message = lp_xml_text_or(error, "Message", "the reply has no credentials");
    const char *secret = e->token ? e->token : e->role->caller->token;
    return lp_fail(err, LP_IO, "STS answered %d %s: %s", e->call.status,
                   lp_xml_text_or(error, "Code", "unexpectedly"),
                   secret && strstr(message, secret) ? "the token was not accepted" : message);
}

static lp_status assume(const lp_aws *aws, exchange *e, lp_arena *arena, lp_credential *out,
                        lp_error *err)
{
    LP_TRY(write_form(e, err));
    LP_TRY(send_form(aws, e, err));
    return read_reply(e, arena, out, err);
}

lp_status lp_aws_assume_role(const lp_aws *aws, const lp_aws_role *role, lp_arena *arena,
                             lp_credential *out, lp_error *err)
{
    exchange e = {.role = role, .region = aws->region ? aws->region : LP_AWS_USUAL_REGION};
    const lp_status status = assume(aws, &e, arena, out, err);
    lp_http_release(&e.call);
    lp_http_close(e.http);
    lp_buffer_release(&e.form);
    if (status != LP_OK) {
        lp_error_note(err, "assuming the role %s with %s", role->arn,
                      role->web_identity_token_file ? role->web_identity_token_file
                                                    : role->caller->source);
    }
    return status;
}
