#include "store/aws/s3_client.h"

#include "base/ascii.h"
#include "codec/crypto.h"
#include "store/url.h"

/* Over TLS, which guards the bytes already, a larger body is not hashed. */
enum { MOST_HASHED_BYTES = 1 << 20 };

void lp_s3_add_query(lp_http_call *call, lp_s3_request *request, const char *name,
                     const char *value)
{
    call->out_of_memory |=
        value && !LP_PUSH(&call->arena, &request->query, (lp_property){name, value});
}

static const char *region_of(lp_s3 *self, const char *bucket)
{
    pthread_mutex_lock(&self->lock);
    const char *region = lp_properties_get(&self->bucket_regions, bucket);
    pthread_mutex_unlock(&self->lock);
    region = region ? region : lp_aws_region(self->aws);
    return region ? region : LP_AWS_USUAL_REGION;
}

/* A wildcard certificate does not cover a name with dots, and old names may have capitals. */
static bool fits_in_host(const char *bucket)
{
    return bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static void write_url(const lp_s3_request *request, lp_buffer *url)
{
    const lp_s3 *self = request->store;
    const char *bucket = request->bucket;
    const bool is_virtual = self->prefers_virtual_hosts && (self->endpoint || fits_in_host(bucket));
    const char *endpoint = self->endpoint ? self->endpoint : "https://";
    const char *host = strstr(endpoint, "://") + 3;
    lp_buffer_format(url, "%.*s%s%s%s", (int)(host - endpoint), endpoint, is_virtual ? bucket : "",
                     is_virtual ? "." : "", host);
    if (!self->endpoint) {
        lp_aws_append_host("s3", request->region, url);
    }
    if (!is_virtual) {
        lp_buffer_format(url, "/%s", bucket);
    }
    if (is_virtual || request->key) {
        lp_buffer_byte(url, '/');
        lp_url_encode_path(lp_cursor_of_text(request->key ? request->key : ""), url);
    }
    for (size_t i = 0; i < request->query.count; i++) {
        lp_url_add_query(url, request->query.items[i].key, request->query.items[i].value);
    }
}

/* The URL is written for each attempt, because one may learn the bucket's region. */
static lp_status address_and_sign(void *argument, lp_http_call *call, lp_error *err)
{
    lp_s3_request *request = argument;
    lp_s3 *self = request->store;
    request->region = region_of(self, request->bucket);
    write_url(request, &call->url);
    if (self->is_anonymous) {
        return LP_OK;
    }
    char payload[2 * LP_SHA256_SIZE + 1] = "UNSIGNED-PAYLOAD";
    uint8_t digest[LP_SHA256_SIZE];
    const bool has_tls = lp_starts_with(lp_buffer_string(&call->url), "https:");
    if ((!has_tls || call->body.len <= MOST_HASHED_BYTES) && lp_sha256(call->body, digest)) {
        lp_hex_encode(lp_cursor_of(digest, sizeof digest), payload);
    }
    lp_http_set_header(call, "x-amz-content-sha256", payload);
    return lp_aws_sign(self->aws, "s3", request->region, call, err);
}

static bool is_one_of(const char *code, const char *codes)
{
    const size_t length = strlen(code);
    for (; length > 0 && *codes; codes += strcspn(codes, " "), codes += *codes == ' ') {
        if (strncmp(codes, code, length) == 0 && (codes[length] == ' ' || !codes[length])) {
            return true;
        }
    }
    return false;
}

static bool is_named(const lp_xml *element, const char *name)
{
    return element && strcmp(element->name, name) == 0;
}

static void parse_reply(lp_s3_request *request, lp_http_call *call)
{
    /* While S3 joins an upload's parts, it sends spaces to keep the connection alive. */
    const lp_cursor text = lp_cursor_trim(lp_buffer_bytes(&call->reply));
    lp_xml *root;
    lp_error ignored;
    const bool is_xml = text.len > 0 && lp_xml_parse(text, &call->arena, &root, &ignored) == LP_OK;
    request->reply = is_xml ? root : NULL;
    request->code = is_named(request->reply, "Error") ? lp_xml_text_or(root, "Code", "Error") : "";
}

/* A 200 may hold an error, or stop short of its result. */
static bool has_succeeded(const lp_s3_request *request, const lp_http_call *call)
{
    if (request->range) {
        return lp_object_was_read(call);
    }
    return lp_http_succeeded(call) && !request->code[0] &&
           (!request->answer || is_named(request->reply, request->answer));
}

/* The bucket's region, if the reply says that it is not the one we signed for. */
static const char *other_region(const lp_s3_request *request, const lp_http_call *call)
{
    const char *region = lp_http_reply_header(call, "x-amz-bucket-region");
    region = lp_xml_text_or(request->reply, "Region", region);
    const bool is_misdirected = call->status == 301 || call->status == 307 || call->status == 400;
    return is_misdirected && region && lp_aws_is_label(region) &&
                   strcmp(region, request->region) != 0
               ? region
               : NULL;
}

static bool learn_region(lp_s3 *self, const char *bucket, const char *region)
{
    pthread_mutex_lock(&self->lock);
    const bool is_kept = lp_properties_set(&self->bucket_regions, &self->arena, bucket, region);
    pthread_mutex_unlock(&self->lock);
    return is_kept;
}

static lp_http_verdict judge_code(const char *code, lp_http_verdict usual)
{
    if (is_one_of(code, "SlowDown ServiceUnavailable RequestLimitExceeded")) {
        return LP_HTTP_THROTTLED;
    }
    /* The 409s say that another write was under way, not that it won. */
    return is_one_of(code, "InternalError RequestTimeout IncompleteBody BadDigest "
                           "XAmzContentSHA256Mismatch ConditionalRequestConflict OperationAborted")
               ? LP_HTTP_RETRY
               : usual;
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    lp_s3_request *request = argument;
    lp_s3 *self = request->store;
    parse_reply(request, call);
    if (has_succeeded(request, call)) {
        /* A bulk delete has an error for each key that it left. */
        for (const lp_xml *e = lp_xml_child(request->reply, "Error"); e; e = lp_xml_next(e)) {
            usual = judge_code(lp_xml_text_or(e, "Code", ""), usual);
        }
        return usual;
    }
    const char *region = other_region(request, call);
    if (region && self->follows_regions && learn_region(self, request->bucket, region)) {
        return LP_HTTP_RETRY;
    }
    if (is_one_of(request->code, "ExpiredToken TokenRefreshRequired") && call->attempt < 2) {
        lp_credential_reject(lp_aws_credentials(self->aws));
        return LP_HTTP_RETRY;
    }
    if (lp_http_succeeded(call)) {
        call->maybe_applied = true;
        usual = request->reply ? LP_HTTP_FINAL : LP_HTTP_RETRY;
    }
    if (call->status == 409 && !request->code[0]) {
        return LP_HTTP_RETRY;
    }
    return judge_code(request->code, usual);
}

static lp_status explain_denial(const lp_s3_request *request, const char *source,
                                const char *message, lp_error *err)
{
    const char *code = request->code;
    if (strcmp(code, "RequestTimeTooSkewed") == 0) {
        return lp_fail(err, LP_IO, "this machine's clock is too far from the server's (%s)", code);
    }
    if (request->store->is_anonymous) {
        return lp_fail(err, LP_IO, "access is denied without credentials; check s3.anonymous");
    }
    if (is_one_of(code, "ExpiredToken TokenRefreshRequired")) {
        return lp_fail(err, LP_IO, "the credentials have expired (%s); renew %s", code, source);
    }
    if (is_one_of(code, "InvalidAccessKeyId SignatureDoesNotMatch InvalidToken InvalidTokenId")) {
        return lp_fail(err, LP_IO, "the credentials are wrong (%s); check %s", code, source);
    }
    return lp_fail(err, LP_IO, "access is denied (%s: %s); check the permissions of %s",
                   code[0] ? code : "403", message, source);
}

static lp_status explain(const lp_s3_request *request, lp_http_call *call, lp_error *err)
{
    const char *code = request->code;
    const char *region = other_region(request, call);
    if (region) {
        return lp_fail(err, LP_IO,
                       "the bucket '%s' is in the region %s, not %s; set s3.region or AWS_REGION",
                       request->bucket, region, request->region);
    }
    if (strcmp(code, "NoSuchBucket") == 0) {
        return lp_fail(err, LP_IO,
                       "the bucket '%s' does not exist; check its name, and s3.endpoint or "
                       "AWS_ENDPOINT_URL",
                       request->bucket);
    }
    const bool is_head = strcmp(request->method, "HEAD") == 0;
    if (call->status == 404 && (is_head || strcmp(code, "NoSuchKey") == 0)) {
        return lp_fail(err, LP_NOT_FOUND, "it does not exist");
    }
    if (call->status == 412) {
        return lp_fail(err, LP_CONFLICT, "it exists");
    }
    lp_credential used = {.source = "the credentials"};
    if (!request->store->is_anonymous) {
        LP_TRY(
            lp_credential_get(lp_aws_credentials(request->store->aws), &call->arena, &used, err));
    }
    const char *message = lp_xml_text_or(request->reply, "Message", "no reason was given");
    if (used.token && strstr(message, used.token)) {
        message = "the token was not accepted";
    }
    if (call->status == 403 || strstr(code, "Token")) {
        return explain_denial(request, used.source, message, err);
    }
    if (code[0]) {
        return lp_fail(err, LP_IO, "the server answered %d %s: %s", call->status, code, message);
    }
    lp_xml *root;
    lp_error flaw;
    if (lp_http_succeeded(call) && call->reply.len > 0 &&
        lp_xml_parse(lp_cursor_trim(lp_buffer_bytes(&call->reply)), &call->arena, &root, &flaw) !=
            LP_OK) {
        return lp_fail(err, LP_IO,
                       "the server answered %d, and not as S3 does; check s3.endpoint or "
                       "AWS_ENDPOINT_URL (%s)",
                       call->status, flaw.message);
    }
    return lp_fail(err, LP_IO, "the server answered %d%s", call->status,
                   call->status >= 500 || call->status == 429
                       ? ""
                       : ", and not as S3 does; check s3.endpoint or AWS_ENDPOINT_URL");
}

lp_status lp_s3_send(lp_object_store *store, lp_http_call *call, lp_s3_request *request,
                     lp_error *err)
{
    lp_s3 *self = (lp_s3 *)store;
    request->store = self;
    request->code = "";
    if (!lp_aws_is_label(request->bucket)) {
        return lp_fail(err, LP_USAGE, "'%s' is not a bucket's name", request->bucket);
    }
    call->method = request->method;
    call->sign = address_and_sign;
    call->judge = judge;
    call->argument = request;
    LP_TRY(request->range
               ? lp_object_send_read(self->http, call, *request->range, request->object_size, err)
               : lp_http_send(self->http, call, err));
    return has_succeeded(request, call) ? LP_OK : explain(request, call, err);
}
