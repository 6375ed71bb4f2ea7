#include "store/azure/request.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "codec/crypto.h"
#include "codec/xml.h"
#include "store/url.h"

/* New enough for batches in a container, and for listings that mark directories. */
static const char service_version[] = "2020-12-06";

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const lp_property *)a)->key, ((const lp_property *)b)->key);
}

static void write_sorted(lp_properties *pairs, lp_buffer *out)
{
    if (pairs->count > 0) {
        qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_keys);
    }
    for (size_t i = 0; i < pairs->count; i++) {
        lp_buffer_format(out, "\n%s:%s", pairs->items[i].key, pairs->items[i].value);
    }
}

static void write_standard_headers(const lp_http_call *call, lp_buffer *out)
{
    static const char *const names[] = {
        "content-encoding",
        "content-language",
        "content-length",
        "content-md5",
        "content-type",
        "date",
        "if-modified-since",
        "if-match",
        "if-none-match",
        "if-unmodified-since",
        "range",
    };
    for (size_t i = 0; i < LP_COUNT(names); i++) {
        const char *value = lp_properties_get(&call->headers, names[i]);
        if (strcmp(names[i], "content-length") == 0 && call->body.len > 0) {
            lp_buffer_format(out, "\n%zu", call->body.len);
        } else {
            lp_buffer_format(out, "\n%s", value ? value : "");
        }
    }
}

static lp_status write_own_headers(lp_http_call *call, lp_buffer *out, lp_error *err)
{
    lp_properties own = {0};
    for (size_t i = 0; i < call->headers.count; i++) {
        if (lp_starts_with(call->headers.items[i].key, "x-ms-")) {
            LP_TRY_ALLOC(LP_PUSH(&call->arena, &own, call->headers.items[i]), err);
        }
    }
    write_sorted(&own, out);
    return LP_OK;
}

/* The path is signed as it is sent, and the query decoded. */
static lp_status write_resource(const char *account, lp_http_call *call, lp_buffer *out,
                                lp_error *err)
{
    const lp_url url = lp_url_split(lp_buffer_string(&call->url));
    lp_buffer_format(out, "\n/%s", account);
    lp_buffer_append(out, url.path.data, url.path.len);
    lp_properties query = {0};
    char *rest = lp_arena_copy(&call->arena, url.query);
    LP_TRY_ALLOC(rest, err);
    while (rest) {
        char *value = strsep(&rest, "&");
        lp_property pair = {.key = strsep(&value, "=")};
        if (value) {
            pair.value = lp_url_decode(&call->arena, lp_cursor_of_text(value), false);
            LP_TRY_ALLOC(pair.value && LP_PUSH(&call->arena, &query, pair), err);
        }
    }
    write_sorted(&query, out);
    return LP_OK;
}

static lp_status sign_with_key(const lp_azure_container *container, lp_http_call *call,
                               lp_buffer *key, lp_buffer *text, lp_error *err)
{
    if (!lp_base64_decode(lp_cursor_trim(lp_cursor_of_text(container->access.secret)), key)) {
        return lp_fail(err, LP_USAGE, "the account key in %s is not Base64",
                       container->access.setting);
    }
    LP_TRY(lp_buffer_check(key, err));
    lp_buffer_text(text, call->method);
    write_standard_headers(call, text);
    LP_TRY(write_own_headers(call, text, err));
    LP_TRY(write_resource(container->account, call, text, err));
    uint8_t digest[LP_SHA256_SIZE];
    if (!lp_hmac_sha256(lp_buffer_bytes(key), lp_buffer_bytes(text), digest)) {
        return lp_fail(err, LP_IO, "OpenSSL cannot compute HMAC-SHA256");
    }
    text->len = 0;
    lp_base64_encode(lp_cursor_of(digest, sizeof digest), text);
    lp_http_format_header(call, "authorization", "SharedKey %s:%s", container->account,
                          lp_buffer_string(text));
    return lp_buffer_check(text, err);
}

static lp_status add_shared_key(const lp_azure_container *container, lp_http_call *call,
                                lp_error *err)
{
    lp_buffer key = {0};
    lp_buffer text = {0};
    const lp_status status = sign_with_key(container, call, &key, &text, err);
    lp_buffer_release(&key);
    lp_buffer_release(&text);
    return status;
}

/* People paste a SAS with its "?" or its whole URL, and sometimes decoded. */
static void add_sas(const char *sas, lp_buffer *url)
{
    const char *query = strchr(sas, '?');
    const lp_cursor text = lp_cursor_trim(lp_cursor_of_text(query ? query + 1 : sas));
    lp_buffer_byte(url, strchr(lp_buffer_string(url), '?') ? '&' : '?');
    for (size_t i = 0; i < text.len; i++) {
        if (strchr("%&=", text.data[i])) {
            lp_buffer_byte(url, text.data[i]);
        } else {
            lp_url_encode(lp_cursor_of(text.data + i, 1), url);
        }
    }
}

lp_status lp_azure_authorize(lp_azure_request *request, lp_http_call *call, lp_error *err)
{
    const lp_azure_access *access = &request->container.access;
    lp_credential bearer = {.token = access->secret, .source = access->setting};
    if (access->kind == LP_AZURE_IDENTITY) {
        LP_TRY(lp_credential_get(request->tokens, &call->arena, &bearer, err));
    }
    request->source = bearer.source;
    char date[LP_HTTP_DATE_SIZE];
    lp_http_set_header(call, "x-ms-date", lp_format_http_date(lp_clock_now_ms(), date));
    if (access->kind == LP_AZURE_KEY) {
        return add_shared_key(&request->container, call, err);
    }
    if (access->kind == LP_AZURE_SAS) {
        add_sas(access->secret, &call->url);
    } else if (access->kind != LP_AZURE_ANONYMOUS) {
        lp_http_format_header(call, "authorization", "Bearer %s", bearer.token);
    }
    return LP_OK;
}

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    lp_http_set_header(call, "x-ms-version", service_version);
    return lp_azure_authorize(argument, call, err);
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    const lp_azure_request *request = argument;
    if (call->status == 401 && call->attempt == 0 &&
        request->container.access.kind == LP_AZURE_IDENTITY) {
        lp_credential_reject(request->tokens);
        return LP_HTTP_RETRY;
    }
    return usual;
}

void lp_azure_address(lp_azure_request *request, lp_http_call *call, const char *method,
                      const char *key)
{
    call->method = method;
    call->sign = sign;
    call->judge = judge;
    call->argument = request;
    lp_buffer_format(&call->url, "%s/", request->container.endpoint);
    lp_url_encode(lp_cursor_of_text(request->container.name), &call->url);
    if (key[0]) {
        lp_buffer_byte(&call->url, '/');
        lp_url_encode_path(lp_cursor_of_text(key), &call->url);
    } else {
        lp_url_add_query(&call->url, "restype", "container");
    }
}

const char *lp_azure_error_code(lp_http_call *call)
{
    const char *code = lp_http_reply_header(call, "x-ms-error-code");
    if (code) {
        return code;
    }
    lp_xml *root;
    lp_error ignored;
    return lp_xml_parse(lp_buffer_bytes(&call->reply), &call->arena, &root, &ignored) == LP_OK
               ? lp_xml_text_or(root, "Code", "")
               : "";
}

static const char *advise_on_access(lp_azure_access_kind kind)
{
    switch (kind) {
    case LP_AZURE_KEY:
        return "check the key, the account's name and firewall, and this machine's clock";
    case LP_AZURE_SAS:
        return "check that the SAS has not expired, and may read, list, write and delete there";
    case LP_AZURE_ANONYMOUS:
        return "the container is not public";
    default:
        return "check that it is current, and has the role Storage Blob Data Contributor";
    }
}

/* The service's own message is left out: it may quote the signature. */
lp_status lp_azure_explain(const lp_azure_request *request, lp_http_call *call, lp_error *err)
{
    const lp_azure_container *container = &request->container;
    const char *code = lp_azure_error_code(call);
    const char *space = code[0] ? " " : "";
    if (strcmp(code, "ContainerNotFound") == 0 || strcmp(code, "FilesystemNotFound") == 0) {
        return lp_fail(err, LP_IO,
                       "the account '%s' has no container '%s': check the location and "
                       "adls.account-name",
                       container->account, container->name);
    }
    if (call->status == 404 &&
        (strcmp(code, "BlobNotFound") == 0 || strcmp(code, "PathNotFound") == 0)) {
        return lp_fail(err, LP_NOT_FOUND, "no such blob");
    }
    if (call->status == 401 || call->status == 403) {
        return lp_fail(err, LP_IO, "Azure refused the credentials from %s (HTTP %d%s%s): %s",
                       request->source, call->status, space, code,
                       advise_on_access(container->access.kind));
    }
    return lp_fail(err, LP_IO, "Azure answered HTTP %d%s%s%s", call->status, space, code,
                   call->status == 404 ? ": check adls.endpoint and the credentials" : "");
}
