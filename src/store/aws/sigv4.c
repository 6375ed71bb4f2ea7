#include "store/aws/sigv4.h"

#include <stdlib.h>
#include <time.h>

#include "base/ascii.h"
#include "codec/crypto.h"
#include "store/url.h"

enum { HASH_TEXT_SIZE = 2 * LP_SHA256_SIZE + 1, STAMP_SIZE = sizeof "20130524T000000Z" };

typedef struct {
    lp_http_call *call;
    const char *service;
    const char *region;
    char stamp[STAMP_SIZE];
    lp_buffer text;
    lp_buffer header_names;
} signing;

static int compare_properties(const void *a, const void *b)
{
    const lp_property *left = a;
    const lp_property *right = b;
    const int order = strcmp(left->key, right->key);
    return order ? order : strcmp(left->value, right->value);
}

static void sort(lp_properties *list)
{
    if (list->count > 1) {
        qsort(list->items, list->count, sizeof *list->items, compare_properties);
    }
}

/* A query's part in its one canonical spelling, or NULL. */
static const char *respell(lp_arena *arena, lp_cursor part)
{
    const char *decoded = lp_url_decode(arena, part, true);
    lp_buffer encoded = {0};
    lp_url_encode(lp_cursor_of_text(decoded ? decoded : ""), &encoded);
    const char *kept =
        decoded && !encoded.failed ? lp_arena_copy(arena, lp_buffer_bytes(&encoded)) : NULL;
    lp_buffer_release(&encoded);
    return kept;
}

static lp_cursor take_until(lp_cursor *text, char separator)
{
    const uint8_t *end = text->len > 0 ? memchr(text->data, separator, text->len) : NULL;
    const lp_cursor taken = lp_cursor_of(text->data, end ? (size_t)(end - text->data) : text->len);
    lp_cursor_skip(text, taken.len + (end != NULL));
    return taken;
}

static bool write_query(signing *s, lp_cursor query)
{
    lp_arena *arena = &s->call->arena;
    lp_properties pairs = {0};
    while (query.len > 0) {
        lp_cursor rest = take_until(&query, '&');
        lp_property pair = {.key = respell(arena, take_until(&rest, '='))};
        pair.value = respell(arena, rest);
        if (!pair.key || !pair.value || !LP_PUSH(arena, &pairs, pair)) {
            return false;
        }
    }
    sort(&pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        lp_buffer_format(&s->text, "%s%s=%s", i ? "&" : "", pairs.items[i].key,
                         pairs.items[i].value);
    }
    return true;
}

static void write_headers(signing *s)
{
    lp_properties *headers = &s->call->headers;
    sort(headers);
    for (size_t i = 0; i < headers->count; i++) {
        const char *name = headers->items[i].key;
        if (strcmp(name, "authorization") == 0) {
            continue;
        }
        lp_buffer_format(&s->header_names, "%s%s", s->header_names.len ? ";" : "", name);
        lp_buffer_format(&s->text, "%s:", name);
        const lp_cursor value = lp_cursor_trim(lp_cursor_of_text(headers->items[i].value));
        for (size_t j = 0; j < value.len; j++) {
            if (j == 0 || value.data[j] != ' ' || value.data[j - 1] != ' ') {
                lp_buffer_byte(&s->text, value.data[j]);
            }
        }
        lp_buffer_byte(&s->text, '\n');
    }
}

static bool hash_as_text(lp_cursor bytes, char text[HASH_TEXT_SIZE])
{
    uint8_t digest[LP_SHA256_SIZE];
    return lp_sha256(bytes, digest) && lp_hex_encode(lp_cursor_of(digest, sizeof digest), text);
}

static bool hash_request(signing *s, const lp_url *url, char hash[HASH_TEXT_SIZE])
{
    const lp_cursor path = url->path.len > 0 ? url->path : lp_cursor_of_text("/");
    lp_buffer_format(&s->text, "%s\n", s->call->method);
    /* Every service but S3 encodes the encoded path again. */
    if (strcmp(s->service, "s3") == 0) {
        lp_buffer_append(&s->text, path.data, path.len);
    } else {
        lp_url_encode_path(path, &s->text);
    }
    lp_buffer_byte(&s->text, '\n');
    if (!write_query(s, url->query)) {
        return false;
    }
    lp_buffer_byte(&s->text, '\n');
    write_headers(s);
    const char *payload = lp_properties_get(&s->call->headers, "x-amz-content-sha256");
    if (!payload && !hash_as_text(s->call->body, hash)) {
        return false;
    }
    lp_buffer_format(&s->text, "\n%s\n%s", lp_buffer_string(&s->header_names),
                     payload ? payload : hash);
    return !s->text.failed && !s->header_names.failed &&
           hash_as_text(lp_buffer_bytes(&s->text), hash);
}

static bool authorize(signing *s, const lp_url *url, const lp_credential *credential)
{
    lp_arena *arena = &s->call->arena;
    char hash[HASH_TEXT_SIZE];
    const char *day = lp_arena_format(arena, "%.8s", s->stamp);
    const char *scope =
        lp_arena_format(arena, "%.8s/%s/%s/aws4_request", s->stamp, s->region, s->service);
    const char *first_key = lp_arena_format(arena, "AWS4%s", credential->secret);
    if (!day || !scope || !first_key || !hash_request(s, url, hash)) {
        return false;
    }
    const char *to_sign =
        lp_arena_format(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", s->stamp, scope, hash);

    /* Each step's digest is the next one's key, and the last is the signature. */
    const char *const steps[] = {day, s->region, s->service, "aws4_request", to_sign};
    uint8_t digests[LP_COUNT(steps)][LP_SHA256_SIZE];
    lp_cursor key = lp_cursor_of_text(first_key);
    for (size_t i = 0; i < LP_COUNT(steps); i++) {
        if (!steps[i] || !lp_hmac_sha256(key, lp_cursor_of_text(steps[i]), digests[i])) {
            return false;
        }
        key = lp_cursor_of(digests[i], LP_SHA256_SIZE);
    }
    lp_http_format_header(s->call, "authorization",
                          "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                          credential->id, scope, lp_buffer_string(&s->header_names),
                          lp_hex_encode(key, hash));
    return true;
}

lp_status lp_sigv4_sign(lp_http_call *call, const lp_credential *credential, const char *service,
                        const char *region, int64_t now_ms, lp_error *err)
{
    signing s = {.call = call, .service = service, .region = region};
    const time_t seconds = now_ms / 1000;
    struct tm utc = {0};
    strftime(s.stamp, sizeof s.stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));

    const lp_url url = lp_url_split(lp_buffer_string(&call->url));
    lp_http_set_header(call, "host", lp_arena_copy(&call->arena, url.host));
    lp_http_set_header(call, "x-amz-date", s.stamp);
    if (credential->token) {
        lp_http_set_header(call, "x-amz-security-token", credential->token);
    }
    const bool is_signed = authorize(&s, &url, credential);
    lp_buffer_release(&s.text);
    lp_buffer_release(&s.header_names);
    LP_TRY_ALLOC(is_signed && !call->out_of_memory, err);
    return LP_OK;
}
