#include "catalog/rest/client.h"

#include <strings.h>

#include "codec/crypto.h"
#include "store/url.h"

enum { TOKEN_EXPIRED = 419 };

typedef struct {
    lp_rest_client *client;
    lp_http_call call;
    const char *token; /* the last that was sent */
    bool has_renewed;
} exchange;

void lp_rest_add_headers(const lp_catalog *catalog, lp_http_call *call)
{
    const lp_properties *settings = &catalog->config.settings;
    for (size_t i = 0; i < settings->count; i++) {
        const lp_property *setting = &settings->items[i];
        if (lp_starts_with(setting->key, "header.")) {
            lp_http_set_header(call, setting->key + strlen("header."), setting->value);
        }
    }
}

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    exchange *e = argument;
    const lp_rest_client *client = e->client;
    /* SigV4 needs the usual header for itself. */
    const char *header = client->aws ? "original-authorization" : "authorization";
    if (client->tokens) {
        lp_credential credential;
        LP_TRY(lp_credential_get(client->tokens, &call->arena, &credential, err));
        e->token = credential.token;
        lp_http_format_header(call, header, "Bearer %s", credential.token);
    } else if (client->authorization) {
        e->token = strchr(client->authorization, ' ') + 1;
        lp_http_set_header(call, header, client->authorization);
    }
    if (!client->aws) {
        return LP_OK;
    }
    const char *service = lp_catalog_setting(client->catalog, "rest.signing-name");
    return lp_aws_sign(client->aws, service ? service : "execute-api",
                       lp_catalog_setting(client->catalog, "rest.signing-region"), call, err);
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    exchange *e = argument;
    if ((call->status == 401 || call->status == TOKEN_EXPIRED) && e->client->tokens &&
        !e->has_renewed) {
        e->has_renewed = true;
        lp_credential_reject(e->client->tokens);
        return LP_HTTP_RETRY;
    }
    if (call->status == 408 && call->is_commit) { /* a gateway may have passed it on */
        call->maybe_applied = true;
        return LP_HTTP_FINAL;
    }
    return usual;
}

static lp_status report_refusal(exchange *e, lp_error *err)
{
    lp_http_call *call = &e->call;
    lp_json *reply = NULL;
    if (lp_json_parse(lp_buffer_bytes(&call->reply), &call->arena, &reply, err) != LP_OK) {
        reply = NULL;
    }
    const char *said = lp_json_text_or(lp_json_get(reply, "error"), "message",
                                       lp_json_text_or(reply, "message", "no reason was given"));
    lp_error_set(err, "%s answered %d: %.*s", e->client->catalog->label, call->status,
                 (int)strcspn(said, "\n"), said);
    lp_catalog_hide(e->token, err);
    lp_catalog_hide(lp_properties_get(&call->headers, "x-amz-security-token"), err);
    lp_catalog_hide_settings(e->client->catalog, err);
    if (call->status == 401 || call->status == 403 || call->status == TOKEN_EXPIRED) {
        lp_error_note(err, "check %s, and what it is allowed",
                      e->client->aws ? "rest.signing-name, rest.signing-region and the AWS identity"
                                     : "the catalog's token or credential");
    } else if (call->status / 100 == 3) {
        lp_error_note(err, "redirects are not followed: check the catalog's uri");
    }
    return call->status == 404 ? LP_NOT_FOUND : call->status == 409 ? LP_CONFLICT : LP_IO;
}

static lp_status send_request(exchange *e, const char *path, lp_arena *arena, lp_json **reply,
                              lp_error *err)
{
    lp_http_call *call = &e->call;
    lp_buffer_format(&call->url, "%s%s", e->client->root, path);
    lp_http_set_header(call, "accept", "application/json");
    lp_http_set_header(call, "x-iceberg-access-delegation", "vended-credentials");
    lp_rest_add_headers(e->client->catalog, call);
    if (call->is_commit) {
        lp_http_set_header(call, "content-type", "application/json");
    }
    LP_TRY(lp_http_send(e->client->http, call, err));
    if (!lp_http_succeeded(call)) {
        return report_refusal(e, err);
    }
    call->maybe_applied = true;
    const lp_status status = lp_json_parse(lp_buffer_bytes(&call->reply), arena, reply, err);
    if (status == LP_CORRUPT) { /* the parser's own message might quote a credential */
        return lp_fail(err, LP_IO, "%s did not answer with JSON; check the catalog's uri",
                       e->client->catalog->label);
    }
    return status;
}

lp_status lp_rest_send(lp_rest_client *client, lp_rest_request *request, lp_arena *arena,
                       lp_json **reply, lp_error *err)
{
    const bool is_commit = request->commit != NULL;
    lp_buffer body = {0};
    lp_status status =
        is_commit ? lp_json_write(request->commit, LP_JSON_COMPACT, &body, err) : LP_OK;
    exchange e = {.client = client,
                  .call = {.method = is_commit ? "POST" : "GET",
                           .body = lp_buffer_bytes(&body),
                           .sign = sign,
                           .judge = judge,
                           .argument = &e,
                           .at_most_once = is_commit,
                           .is_commit = is_commit}};
    if (status == LP_OK) {
        status = send_request(&e, request->path, arena, reply, err);
    }
    if (status != LP_OK && is_commit && e.call.maybe_applied) {
        status = LP_OUTCOME_UNKNOWN;
    }
    request->status = e.call.status;
    lp_http_release(&e.call);
    lp_buffer_release(&body);
    return status;
}

lp_status lp_rest_client_locate(lp_rest_client *client, lp_error *err)
{
    lp_catalog *catalog = client->catalog;
    const char *uri = lp_catalog_setting(catalog, "uri");
    const lp_url url = lp_url_split(uri ? uri : "");
    const char *authority = uri ? strstr(uri, "://") : NULL;
    if (!authority || url.host.len == 0 || strpbrk(authority, "@?#")) {
        return lp_fail(err, LP_USAGE,
                       "a REST catalog's URI is http[s]://HOST[:PORT][/PATH]; a login and the "
                       "warehouse go in the settings of a configured catalog");
    }
    int length = (int)strlen(uri);
    while (uri[length - 1] == '/') {
        length--;
    }
    LP_TRY_ALLOC(catalog->label = lp_arena_format(&catalog->arena, "%.*s", length, uri), err);
    LP_TRY_ALLOC(client->root = lp_arena_format(&catalog->arena, "%s/v1", catalog->label), err);
    return LP_OK;
}

static lp_status use_password(lp_rest_client *client, lp_error *err)
{
    lp_arena *arena = &client->catalog->arena;
    const char *user = lp_catalog_setting(client->catalog, "auth.basic.username");
    const char *password = lp_catalog_setting(client->catalog, "auth.basic.password");
    if (!user || !password) {
        return lp_fail(err, LP_USAGE, "auth.type basic needs auth.basic.username and .password");
    }
    const char *login = lp_arena_format(arena, "%s:%s", user, password);
    LP_TRY_ALLOC(login, err);
    lp_buffer header = {0};
    lp_buffer_text(&header, "Basic ");
    lp_base64_encode(lp_cursor_of_text(login), &header);
    client->authorization = lp_arena_take(arena, &header);
    return client->authorization ? LP_OK : lp_no_memory(err);
}

static lp_status choose_login(lp_rest_client *client, lp_error *err)
{
    lp_catalog *catalog = client->catalog;
    const char *type = lp_catalog_setting(catalog, "auth.type");
    const char *token = lp_catalog_setting(catalog, "token");
    if (type && strcasecmp(type, "basic") == 0) {
        return use_password(client, err);
    }
    if (type && strcasecmp(type, "oauth2") != 0) {
        return strcasecmp(type, "noop") == 0
                   ? LP_OK
                   : lp_fail(err, LP_REFUSED,
                             "auth.type %s is not supported: use oauth2, basic, noop or a `token`",
                             type);
    }
    if (lp_rest_has_client_credentials(catalog)) {
        return lp_credential_cache_open(lp_rest_fetch_token, client, &client->tokens, err);
    }
    if (token) {
        LP_TRY_ALLOC(client->authorization = lp_arena_format(&catalog->arena, "Bearer %s", token),
                     err);
    }
    return LP_OK;
}

lp_status lp_rest_client_open(lp_rest_client *client, lp_catalog *catalog, lp_error *err)
{
    const lp_properties *settings = &catalog->config.settings;
    lp_http_options options = {.ca_file = lp_catalog_setting(catalog, "ssl.cabundle"),
                               .client_cert_file = lp_catalog_setting(catalog, "ssl.client.cert"),
                               .client_key_file = lp_catalog_setting(catalog, "ssl.client.key"),
                               .client_cert_advice =
                                   "whether it wants a certificate in ssl.client.cert",
                               .endpoint_setting = "the catalog's uri"};
    bool signs = false;
    client->catalog = catalog;
    LP_TRY(lp_rest_client_locate(client, err));
    LP_TRY(choose_login(client, err));
    LP_TRY(lp_properties_boolean(settings, "rest.sigv4-enabled", &signs, err));
    LP_TRY(signs ? lp_aws_open(catalog->context, settings, "rest", &client->aws, err) : LP_OK);
    LP_TRY(lp_http_read_options(settings, "rest", &options, err));
    return lp_http_open(catalog->context, &options, &client->http, err);
}

void lp_rest_client_close(lp_rest_client *client)
{
    lp_credential_cache_close(client->tokens);
    lp_aws_close(client->aws);
    lp_http_close(client->http);
    *client = (lp_rest_client){0};
}
