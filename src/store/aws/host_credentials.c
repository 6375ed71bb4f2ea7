/*
 * host_credentials.c: credentials that the host hands out as JSON: a container's agent, an EC2
 * instance's metadata service, or a profile's credential_process.
 */
#include <arpa/inet.h>
#include <stdio.h>

#include "base/ascii.h"
#include "codec/json.h"
#include "store/aws/identity.h"
#include "store/location.h"
#include "store/settings.h"
#include "store/url.h"

enum { MOST_PROCESS_OUTPUT = 1 << 20 };

/* The error never quotes the text, which holds a secret. */
static lp_status read_json(lp_cursor text, const char *source, lp_arena *arena, lp_credential *out,
                           lp_error *err)
{
    lp_json *parsed;
    const lp_json *json = lp_json_parse(text, arena, &parsed, err) == LP_OK ? parsed : NULL;
    const char *expiry = lp_json_text_or(json, "Expiration", NULL);
    *out = (lp_credential){
        .id = lp_json_text_or(json, "AccessKeyId", NULL),
        .secret = lp_json_text_or(json, "SecretAccessKey", NULL),
        .token = lp_json_text_or(json, "Token", lp_json_text_or(json, "SessionToken", NULL)),
        .source = source};
    if (!out->id || !out->secret || (expiry && !lp_parse_iso_date(expiry, &out->expires_ms))) {
        return lp_fail(err, LP_IO, "%s gave no valid AccessKeyId, SecretAccessKey and Expiration",
                       source);
    }
    return LP_OK;
}

typedef struct {
    const lp_aws *aws;
    const char *name;
    lp_http *http;
    lp_http_call call;
} agent;

static lp_status connect_to(agent *a, const char *endpoint_setting, lp_error *err)
{
    const lp_http_options options = {.connect_timeout_ms = 1000,
                                     .silence_timeout_ms = 2000,
                                     .attempts = 3,
                                     .proxy = "",
                                     .endpoint_setting = endpoint_setting};
    return lp_http_open(a->aws->context, &options, &a->http, err);
}

static lp_status hang_up(agent *a, lp_status status, lp_error *err)
{
    lp_http_release(&a->call);
    lp_http_close(a->http);
    if (status != LP_OK) {
        lp_error_note(err, "asking for %s", a->name);
    }
    return status;
}

static lp_status ask(agent *a, const char *method, const char *base, const char *path,
                     lp_property header, lp_error *err)
{
    lp_http_reset(&a->call);
    a->call.method = method;
    lp_buffer_format(&a->call.url, "%s%s", base, path);
    if (header.value) {
        lp_http_set_header(&a->call, header.key, header.value);
    }
    return lp_http_send(a->http, &a->call, err);
}

static lp_status read_answer(const agent *a, lp_arena *arena, lp_credential *out, lp_error *err)
{
    if (!lp_http_succeeded(&a->call)) {
        return lp_fail(err, LP_IO, "the credentials' endpoint answered %d", a->call.status);
    }
    return read_json(lp_buffer_bytes(&a->call.reply), a->name, arena, out, err);
}

/* Without TLS, the token goes only to this host or to ECS's and EKS's own agents. */
static bool is_safe_for_token(const char *text)
{
    const lp_url url = lp_url_split(text);
    char host[64];
    snprintf(host, sizeof host, "%.*s", (int)url.host.len, (const char *)url.host.data);
    host[strcspn(host, host[0] == '[' ? "]" : ":")] = '\0';
    static const char *const allowed[] = {"localhost", "[::1", "169.254.170.2", "169.254.170.23",
                                          "[fd00:ec2::23"};
    for (size_t i = 0; i < LP_COUNT(allowed); i++) {
        if (strcmp(host, allowed[i]) == 0) {
            return true;
        }
    }
    uint8_t address[4];
    return lp_cursor_is_word(url.scheme, "https") ||
           (inet_pton(AF_INET, host, address) == 1 && address[0] == 127);
}

lp_status lp_aws_locate_container_agent(lp_arena *arena, const char **url, lp_error *err)
{
    const char *relative = lp_setting(NULL, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    *url = lp_setting(NULL, "AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (relative) {
        LP_TRY_ALLOC(*url = lp_arena_format(arena, "http://169.254.170.2/%s",
                                            relative + (relative[0] == '/')),
                     err);
    }
    if (*url && !is_safe_for_token(*url)) {
        return lp_fail(err, LP_USAGE,
                       "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https or name this host");
    }
    return LP_OK;
}

static lp_status ask_container(agent *a, lp_arena *arena, lp_credential *out, lp_error *err)
{
    const char *url;
    LP_TRY(lp_aws_locate_container_agent(arena, &url, err));
    if (!url) {
        return LP_OK;
    }
    lp_property token = {"authorization", lp_setting(NULL, "AWS_CONTAINER_AUTHORIZATION_TOKEN")};
    const char *token_file = lp_setting(NULL, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (token_file) {
        LP_TRY(lp_setting_read_file(token_file, arena, &token.value, err));
    }
    LP_TRY(connect_to(a, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI or _FULL_URI", err));
    LP_TRY(ask(a, "GET", url, "", token, err));
    return read_answer(a, arena, out, err);
}

lp_status lp_aws_ask_container(const lp_aws *aws, lp_arena *arena, lp_credential *out,
                               lp_error *err)
{
    agent a = {.aws = aws, .name = "the container's role"};
    return hang_up(&a, ask_container(&a, arena, out, err), err);
}

static const char *instance_endpoint(const lp_aws *aws)
{
    const char *url = lp_setting(&aws->profile,
                                 "AWS_EC2_METADATA_SERVICE_ENDPOINT ec2_metadata_service_endpoint");
    const char *mode = lp_setting(&aws->profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE "
                                                 "ec2_metadata_service_endpoint_mode");
    const bool is_ipv6 = mode && lp_cursor_is_word(lp_cursor_of_text(mode), "ipv6");
    return url ? url : is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
}

static lp_status ask_instance(agent *a, lp_arena *arena, lp_credential *out, lp_error *err)
{
    static const char roles[] = "/latest/meta-data/iam/security-credentials/";
    const char *base = lp_location_trim(arena, instance_endpoint(a->aws));
    LP_TRY_ALLOC(base, err);
    LP_TRY(connect_to(a, NULL, err));
    const lp_status status = ask(a, "PUT", base, "/latest/api/token",
                                 (lp_property){"x-aws-ec2-metadata-token-ttl-seconds", "300"}, err);
    if (status != LP_OK && !a->call.maybe_applied) {
        return status == LP_IO ? LP_OK : status; /* this is no instance */
    }
    /* The first version of the service has no tokens, and a token may not reach a container. */
    lp_property token = {.key = "x-aws-ec2-metadata-token"};
    if (lp_http_succeeded(&a->call)) {
        LP_TRY_ALLOC(token.value =
                         lp_arena_copy(arena, lp_cursor_trim(lp_buffer_bytes(&a->call.reply))),
                     err);
    } else if (lp_text_is_true(lp_setting(
                   &a->aws->profile, "AWS_EC2_METADATA_V1_DISABLED ec2_metadata_v1_disabled"))) {
        return LP_OK;
    }
    LP_TRY(ask(a, "GET", base, roles, token, err));
    if (!lp_http_succeeded(&a->call)) {
        return LP_OK; /* it has no role */
    }
    const char *role = lp_buffer_string(&a->call.reply);
    const char *path = lp_arena_format(arena, "%s%.*s", roles, (int)strcspn(role, "\r\n"), role);
    LP_TRY_ALLOC(path, err);
    LP_TRY(ask(a, "GET", base, path, token, err));
    return read_answer(a, arena, out, err);
}

lp_status lp_aws_ask_instance(const lp_aws *aws, lp_arena *arena, lp_credential *out, lp_error *err)
{
    if (lp_text_is_true(lp_setting(NULL, "AWS_EC2_METADATA_DISABLED"))) {
        return LP_OK;
    }
    agent a = {.aws = aws, .name = "the instance's role"};
    return hang_up(&a, ask_instance(&a, arena, out, err), err);
}

lp_status lp_aws_ask_process(const char *command, lp_arena *arena, lp_credential *out,
                             lp_error *err)
{
    /* NOLINTNEXTLINE(cert-env33-c): the setting is a command line, from the user's own file */
    FILE *output = popen(command, "re");
    if (!output) {
        return lp_fail(err, LP_IO, "credential_process cannot be started");
    }
    lp_buffer text = {0};
    char block[4096];
    while (!feof(output) && !ferror(output) && !text.failed && text.len < MOST_PROCESS_OUTPUT) {
        lp_buffer_append(&text, block, fread(block, 1, sizeof block, output));
    }
    lp_status status = pclose(output) == 0 ? lp_buffer_check(&text, err)
                                           : lp_fail(err, LP_IO, "credential_process failed");
    if (status == LP_OK) {
        status = read_json(lp_buffer_bytes(&text), "credential_process", arena, out, err);
    }
    lp_buffer_release(&text);
    return status;
}
