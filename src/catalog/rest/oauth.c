/*
 * oauth.c: trading a client's id and secret for a token (RFC 6749, section 4.4).
 */
#include <stdlib.h>

#include "base/clock.h"
#include "catalog/rest/client.h"
#include "codec/crypto.h"
#include "store/url.h"

/* pyiceberg's newer spelling; a variable's name turns each underscore into a dash. */
static const char CLIENT_ID[] = "auth.oauth2.client_id auth.oauth2.client-id";
static const char CLIENT_SECRET[] = "auth.oauth2.client_secret auth.oauth2.client-secret";
static const char TOKEN_URL[] = "auth.oauth2.token_url auth.oauth2.token-url oauth2-server-uri";

bool lp_rest_has_client_credentials(const lp_catalog *catalog)
{
    return lp_catalog_setting(catalog, CLIENT_SECRET) || lp_catalog_setting(catalog, "credential");
}

/* As pyiceberg: under `auth`, the secret goes in a header; a `credential` goes in the form. */
static void add_client(const lp_catalog *catalog, lp_http_call *call, lp_buffer *form)
{
    const char *secret = lp_catalog_setting(catalog, CLIENT_SECRET);
    lp_buffer text = {0};
    if (secret) {
        const char *id = lp_catalog_setting(catalog, CLIENT_ID);
        lp_buffer encoded = {0};
        lp_buffer_format(&text, "%s:%s", id ? id : "", secret);
        lp_base64_encode(lp_buffer_bytes(&text), &encoded);
        lp_http_format_header(call, "authorization", "Basic %s", lp_buffer_string(&encoded));
        lp_url_add_field(form, "scope", lp_catalog_setting(catalog, "auth.oauth2.scope"));
        form->failed |= encoded.failed;
        lp_buffer_release(&encoded);
    } else {
        const char *credential = lp_catalog_setting(catalog, "credential");
        const char *scope = lp_catalog_setting(catalog, "scope");
        const char *colon = strchr(credential, ':');
        if (colon) {
            lp_buffer_append(&text, credential, (size_t)(colon - credential));
            lp_url_add_field(form, "client_id", lp_buffer_string(&text));
        }
        lp_url_add_field(form, "client_secret", colon ? colon + 1 : credential);
        lp_url_add_field(form, "scope", scope ? scope : "catalog");
    }
    form->failed |= text.failed;
    lp_buffer_release(&text);
}

static lp_status read_token(const lp_catalog *catalog, const lp_http_call *call, lp_arena *arena,
                            lp_credential *out, lp_error *err)
{
    lp_json *reply = NULL;
    if (lp_json_parse(lp_buffer_bytes(&call->reply), arena, &reply, err) != LP_OK) {
        reply = NULL;
    }
    out->token = lp_json_text_or(reply, "access_token", NULL);
    if (!lp_http_succeeded(call) || !out->token) {
        /* The description is left out: servers quote the form in it. */
        lp_error_set(err, "no token was given for %s: the server answered %d %s", catalog->label,
                     call->status, lp_json_text_or(reply, "error", ""));
        lp_catalog_hide_settings(catalog, err);
        lp_error_note(err, "check the catalog's credential, scope and oauth2-server-uri");
        return LP_IO;
    }
    /* Some servers send the number as a string. */
    const lp_json *life = lp_json_get(reply, "expires_in");
    const bool is_scalar = life && (life->kind == LP_JSON_NUMBER || life->kind == LP_JSON_STRING);
    const int64_t seconds = is_scalar ? strtoll(life->text, NULL, 10) : 0;
    out->expires_ms = seconds > 0 ? lp_clock_now_ms() + LP_MIN(seconds, INT32_MAX) * 1000 : 0;
    out->source = "the catalog's credential";
    return LP_OK;
}

lp_status lp_rest_fetch_token(void *client, lp_arena *arena, lp_credential *out, lp_error *err)
{
    const lp_rest_client *self = client;
    const lp_catalog *catalog = self->catalog;
    const char *url = lp_catalog_setting(catalog, TOKEN_URL);
    lp_http_call call = {.method = "POST"};
    lp_buffer form = {0};
    lp_buffer_format(&call.url, "%s%s", url ? url : self->root, url ? "" : "/oauth/tokens");
    lp_rest_add_headers(catalog, &call);
    lp_http_set_header(&call, "content-type", "application/x-www-form-urlencoded");
    lp_url_add_field(&form, "grant_type", "client_credentials");
    add_client(catalog, &call, &form);
    lp_url_add_field(&form, "audience", lp_catalog_setting(catalog, "audience"));
    lp_url_add_field(&form, "resource", lp_catalog_setting(catalog, "resource"));
    call.body = lp_buffer_bytes(&form);
    lp_status status = form.failed ? lp_no_memory(err) : lp_http_send(self->http, &call, err);
    if (status == LP_OK) {
        status = read_token(catalog, &call, arena, out, err);
    }
    lp_http_release(&call);
    lp_buffer_release(&form);
    return status;
}
