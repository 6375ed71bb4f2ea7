/*
 * objects.c: the store's requests, as Google Cloud Storage takes them.
 */
#include "store/gcs/gcs.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "codec/json.h"
#include "store/bulk.h"
#include "store/gcs/identity.h"
#include "store/location.h"
#include "store/settings.h"
#include "store/url.h"

enum { BATCH_LIMIT = 100, RESUME_INCOMPLETE = 308, SESSION_CANCELLED = 499 };

typedef struct {
    lp_object_store base;
    lp_arena arena;
    const char *endpoint;
    const char *paying_project; /* may be NULL */
    lp_gcs_identity identity;
    lp_credential_cache *tokens;
    lp_http *http;
} gcs_store;

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    const gcs_store *self = argument;
    lp_credential credential;
    LP_TRY(lp_credential_get(self->tokens, &call->arena, &credential, err));
    if (credential.token) {
        lp_http_format_header(call, "authorization", "Bearer %s", credential.token);
    }
    const char *project = self->paying_project ? self->paying_project : credential.id;
    if (project) {
        lp_http_set_header(call, "x-goog-user-project", project);
    }
    return LP_OK;
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    if (call->status == 401 && call->attempt == 0) {
        lp_credential_reject(((gcs_store *)argument)->tokens);
        return LP_HTTP_RETRY;
    }
    return usual;
}

static void start(gcs_store *self, lp_http_call *call, const char *method)
{
    call->method = method;
    call->sign = sign;
    call->judge = judge;
    call->argument = self;
    lp_buffer_text(&call->url, self->endpoint);
}

/* Without a key, the path of all the bucket's objects. A key's slashes are encoded too. */
static void write_path(const char *bucket, const char *key, lp_buffer *out)
{
    lp_buffer_text(out, "/storage/v1/b/");
    lp_url_encode(lp_cursor_of_text(bucket), out);
    lp_buffer_text(out, key ? "/o/" : "/o");
    if (key) {
        lp_url_encode(lp_cursor_of_text(key), out);
    }
}

static lp_status no_bucket(const lp_address *address, lp_error *err)
{
    return lp_fail(err, LP_IO, "there is no bucket '%s': check the location and gcs.service.host",
                   address->authority);
}

static lp_status parse_reply(lp_http_call *call, lp_json **out, lp_error *err)
{
    if (lp_json_parse(lp_buffer_bytes(&call->reply), &call->arena, out, err) != LP_OK ||
        (*out)->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_IO, "the reply is not a JSON object: check gcs.service.host");
    }
    return LP_OK;
}

static lp_status explain(gcs_store *self, lp_http_call *call, const lp_address *address,
                         lp_error *err)
{
    /* Only the words tell an absent bucket from an absent object. */
    if (call->status == 404) {
        return strstr(lp_buffer_string(&call->reply), "specified bucket does not exist")
                   ? no_bucket(address, err)
                   : lp_fail(err, LP_NOT_FOUND, "no such object");
    }
    lp_json *reply;
    lp_credential used;
    LP_TRY(lp_credential_get(self->tokens, &call->arena, &used, err));
    if (call->status == 401) {
        return lp_fail(err, LP_IO,
                       "GCS refused %s (HTTP 401): check that the credentials are current",
                       used.source);
    }
    const char *message = parse_reply(call, &reply, err) == LP_OK
                              ? lp_json_text_or(lp_json_get(reply, "error"), "message", "")
                              : "";
    const char *space = message[0] ? " " : "";
    if (call->status == 403) {
        return lp_fail(err, LP_IO,
                       "GCS refused %s (HTTP 403%s%.400s): it needs the role Storage Object User",
                       used.source, space, message);
    }
    return lp_fail(err, LP_IO, "GCS answered HTTP %d%s%.400s", call->status, space, message);
}

static lp_status send_call(gcs_store *self, lp_http_call *call, const lp_address *address,
                           lp_error *err)
{
    LP_TRY(lp_http_send(self->http, call, err));
    return lp_http_succeeded(call) ? LP_OK : explain(self, call, address, err);
}

static lp_status send_to_bucket(gcs_store *self, lp_http_call *call, const lp_address *address,
                                lp_error *err)
{
    const lp_status status = send_call(self, call, address, err);
    return status == LP_NOT_FOUND ? no_bucket(address, err) : status;
}

static lp_status read_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_range range, int64_t *object_size, lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    start(self, call, "GET");
    write_path(address->authority, address->key, &call->url);
    lp_url_add_query(&call->url, "alt", "media");
    LP_TRY(lp_object_send_read(self->http, call, range, object_size, err));
    return lp_object_was_read(call) ? LP_OK : explain(self, call, address, err);
}

/* Sizes come as text. -1 if there is none. */
static int64_t size_of(const lp_json *item)
{
    const char *text = lp_json_text_or(item, "size", "");
    return lp_is_digit(text[0]) ? strtoll(text, NULL, 10) : lp_json_integer_or(item, "size", -1);
}

static lp_status read_item(const lp_json *item, lp_object *out, lp_error *err)
{
    out->size = size_of(item);
    if (out->size < 0 ||
        !lp_parse_iso_date(lp_json_text_or(item, "updated", ""), &out->modified_ms)) {
        return lp_fail(err, LP_IO, "the reply lacks an object's size or time");
    }
    return LP_OK;
}

static lp_status fetch_item(gcs_store *self, lp_http_call *call, const lp_address *address,
                            lp_json **item, lp_error *err)
{
    start(self, call, "GET");
    write_path(address->authority, address->key, &call->url);
    LP_TRY(send_call(self, call, address, err));
    return parse_reply(call, item, err);
}

static lp_status head_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_object *out, lp_error *err)
{
    lp_json *item;
    LP_TRY(fetch_item((gcs_store *)store, call, address, &item, err));
    return read_item(item, out, err);
}

static lp_status read_page(const lp_json *reply, lp_arena *arena, lp_listing_page *page,
                           lp_error *err)
{
    const lp_json *items = lp_json_get(reply, "items");
    for (size_t i = 0; i < lp_json_count(items); i++) {
        lp_object object = {0};
        LP_TRY(lp_json_need_text(lp_json_at(items, i), "name", &object.location, err));
        LP_TRY(read_item(lp_json_at(items, i), &object, err));
        object.is_folder = lp_ends_with(object.location, "/");
        LP_TRY_ALLOC(LP_PUSH(arena, &page->objects, object), err);
    }
    const lp_json *prefixes = lp_json_get(reply, "prefixes");
    for (size_t i = 0; i < lp_json_count(prefixes); i++) {
        const lp_object folder = {.location = lp_json_as_text(lp_json_at(prefixes, i)),
                                  .is_folder = true};
        if (!folder.location) {
            return lp_fail(err, LP_IO, "a listed prefix is not text");
        }
        LP_TRY_ALLOC(LP_PUSH(arena, &page->objects, folder), err);
    }
    const char *token = lp_json_text_or(reply, "nextPageToken", "");
    page->next = token[0] ? token : NULL;
    return LP_OK;
}

static lp_status list_objects(lp_object_store *store, lp_http_call *call, const lp_address *address,
                              bool delimited, const char *token, lp_listing_page *page,
                              lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    lp_json *reply;
    start(self, call, "GET");
    write_path(address->authority, NULL, &call->url);
    lp_url_add_query(&call->url, "fields", "items(name,size,updated),prefixes,nextPageToken");
    lp_url_add_query(&call->url, "maxResults", "1000");
    lp_url_add_query(&call->url, "prefix", address->key);
    lp_url_add_query(&call->url, "delimiter", delimited ? "/" : NULL);
    lp_url_add_query(&call->url, "pageToken", token);
    LP_TRY(send_to_bucket(self, call, address, err));
    LP_TRY(parse_reply(call, &reply, err));
    return read_page(reply, &call->arena, page, err);
}

static void start_upload(gcs_store *self, lp_http_call *call, const lp_address *address,
                         const char *type)
{
    start(self, call, "POST");
    lp_buffer_text(&call->url, "/upload");
    write_path(address->authority, NULL, &call->url);
    lp_url_add_query(&call->url, "uploadType", type);
    lp_url_add_query(&call->url, "name", address->key);
}

static lp_status put_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                            lp_cursor body, bool if_absent, lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    start_upload(self, call, address, "media");
    lp_url_add_query(&call->url, "ifGenerationMatch", if_absent ? "0" : NULL);
    lp_http_set_header(call, "content-type", "application/octet-stream");
    call->body = body;
    const lp_status status = send_to_bucket(self, call, address, err);
    return if_absent && call->status == 412 ? lp_fail(err, LP_CONFLICT, "it already exists")
                                            : status;
}

/* The upload's id is the URL of its session, which is all the authority that its parts need. */
static lp_status begin_session(lp_object_store *store, lp_http_call *call, lp_multipart *upload,
                               lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    start_upload(self, call, &upload->address, "resumable");
    LP_TRY(send_to_bucket(self, call, &upload->address, err));
    const char *session = lp_http_reply_header(call, "location");
    if (!session) {
        return lp_fail(err, LP_IO, "GCS began no upload session");
    }
    LP_TRY_ALLOC(upload->id = lp_arena_text(&call->arena, session), err);
    return LP_OK;
}

/* Sends a part from byte `from` of the object, and tells how many bytes the service now has. */
static lp_status send_chunk(gcs_store *self, lp_http_call *call, const lp_multipart *upload,
                            const lp_upload_part *part, int64_t from, int64_t *stored,
                            lp_error *err)
{
    const int64_t end = part->offset + (int64_t)part->bytes.len;
    lp_http_reset(call);
    call->method = "PUT";
    lp_buffer_text(&call->url, upload->id);
    call->body = lp_cursor_of(part->bytes.data + (from - part->offset), (size_t)(end - from));
    const char *total = part->is_last ? lp_arena_format(&call->arena, "%" PRId64, end) : "*";
    LP_TRY_ALLOC(total, err);
    lp_http_format_header(call, "content-range", "bytes %" PRId64 "-%" PRId64 "/%s", from, end - 1,
                          total);
    LP_TRY(lp_http_send(self->http, call, err));
    if (call->status == RESUME_INCOMPLETE) {
        const char *range = lp_http_reply_header(call, "range");
        const char *last = range ? strchr(range, '-') : NULL;
        const int64_t last_byte = last ? strtoll(last + 1, NULL, 10) : -1;
        *stored = last_byte + (last_byte < INT64_MAX);
        return LP_OK;
    }
    if (call->status == 404 || call->status == 410) {
        return lp_fail(err, LP_IO, "GCS dropped the upload session");
    }
    if (!lp_http_succeeded(call)) {
        return explain(self, call, &upload->address, err);
    }
    lp_json *item;
    LP_TRY(parse_reply(call, &item, err));
    *stored = size_of(item);
    return LP_OK;
}

/* The service may keep less than it was sent. It ignores bytes that a retry sends twice. */
static lp_status put_chunk(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                           lp_upload_part *part, lp_error *err)
{
    const int64_t end = part->offset + (int64_t)part->bytes.len;
    int64_t from;
    int64_t stored = part->offset;
    do {
        from = stored;
        LP_TRY(send_chunk((gcs_store *)store, call, upload, part, from, &stored, err));
    } while (call->status == RESUME_INCOMPLETE && from < stored && stored < end);
    if (stored != end || lp_http_succeeded(call) != part->is_last) {
        return lp_fail(err, LP_IO, "GCS answered HTTP %d and has %" PRId64 " bytes of %" PRId64,
                       call->status, stored, end);
    }
    return LP_OK;
}

/* The last part made the object. */
static lp_status finish_session(lp_object_store *store, lp_http_call *call,
                                const lp_multipart *upload, const char *const *tags, size_t count,
                                lp_error *err)
{
    (void)store, (void)call, (void)upload, (void)tags, (void)count, (void)err;
    return LP_OK;
}

static lp_status cancel_session(lp_object_store *store, lp_http_call *call,
                                const lp_multipart *upload, lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    call->method = "DELETE";
    lp_buffer_text(&call->url, upload->id);
    LP_TRY(lp_http_send(self->http, call, err));
    return lp_http_succeeded(call) || call->status == SESSION_CANCELLED
               ? LP_OK
               : explain(self, call, &upload->address, err);
}

static lp_status delete_object(lp_object_store *store, lp_http_call *call,
                               const lp_address *address, lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    start(self, call, "DELETE");
    write_path(address->authority, address->key, &call->url);
    return send_call(self, call, address, err);
}

static lp_status delete_unchanged(lp_object_store *store, lp_http_call *call,
                                  const lp_address *address, const lp_object *listed, lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    lp_json *item;
    lp_object now = {0};
    LP_TRY(fetch_item(self, call, address, &item, err));
    LP_TRY(read_item(item, &now, err));
    LP_TRY(lp_object_check_as_listed(&now, listed, err));
    const int64_t generation = strtoll(lp_json_text_or(item, "generation", ""), NULL, 10);
    if (generation <= 0) {
        return lp_fail(err, LP_REFUSED, "the service gives it no generation");
    }
    lp_http_release(call);
    start(self, call, "DELETE");
    write_path(address->authority, address->key, &call->url);
    lp_buffer_format(&call->url, "?ifGenerationMatch=%" PRId64, generation);
    const lp_status status = send_call(self, call, address, err);
    return call->status == 412 ? LP_CONFLICT : status;
}

/* The batch's own headers authorize its parts. */
static void write_batch(const lp_address *addresses, size_t count, lp_buffer *body)
{
    lp_buffer id = {0};
    lp_buffer path = {0};
    for (size_t i = 0; i < count; i++) {
        id.len = path.len = 0;
        lp_buffer_format(&id, "<%zu>", i);
        write_path(addresses[i].authority, addresses[i].key, &path);
        lp_bulk_begin_delete(body, lp_buffer_string(&id), lp_buffer_string(&path));
        lp_bulk_end_request(body);
    }
    body->failed |= id.failed || path.failed;
    lp_buffer_release(&id);
    lp_buffer_release(&path);
}

static lp_status remove_objects(lp_object_store *store, lp_http_call *call,
                                const lp_address *addresses, size_t count, bool *removed,
                                lp_error *err)
{
    gcs_store *self = (gcs_store *)store;
    if (count > 1) {
        lp_buffer body = {0};
        write_batch(addresses, count, &body);
        start(self, call, "POST");
        lp_buffer_text(&call->url, "/batch/storage/v1");
        const lp_status status = lp_bulk_send(self->http, call, &body, count, removed, err);
        lp_buffer_release(&body);
        LP_TRY(status);
    }
    return lp_bulk_remove_rest(store, call, delete_object, addresses, count, removed, err);
}

/* Between places or storage classes, it takes several requests. The copy appears with the last. */
static lp_status copy_object(lp_object_store *store, lp_http_call *call, const lp_address *from,
                             int64_t size, const lp_address *to, lp_error *err)
{
    (void)size;
    gcs_store *self = (gcs_store *)store;
    for (const char *token = NULL;; lp_http_reset(call)) {
        lp_json *reply;
        start(self, call, "POST");
        write_path(from->authority, from->key, &call->url);
        lp_buffer_text(&call->url, "/rewriteTo/b/");
        lp_url_encode(lp_cursor_of_text(to->authority), &call->url);
        lp_buffer_text(&call->url, "/o/");
        lp_url_encode(lp_cursor_of_text(to->key), &call->url);
        lp_url_add_query(&call->url, "rewriteToken", token);
        LP_TRY(send_call(self, call, from, err));
        LP_TRY(parse_reply(call, &reply, err));
        if (lp_json_boolean_or(reply, "done", false)) {
            return LP_OK;
        }
        LP_TRY(lp_json_need_text(reply, "rewriteToken", &token, err));
    }
}

static void spell_root(lp_object_store *store, const lp_address *address, lp_buffer *out)
{
    (void)store;
    lp_buffer_format(out, "gs://%s", address->authority);
}

static void destroy(lp_object_store *store)
{
    gcs_store *self = (gcs_store *)store;
    lp_http_close(self->http);
    lp_credential_cache_close(self->tokens);
    lp_arena_release(&self->arena);
    lp_free(self);
}

static lp_status find_endpoint(gcs_store *self, const lp_properties *settings, lp_error *err)
{
    const char *given = lp_setting(settings, LP_GCS_ENDPOINT);
    const char *emulator = given ? NULL : lp_setting(settings, "STORAGE_EMULATOR_HOST");
    const char *host = given ? given : emulator ? emulator : "storage.googleapis.com";
    const char *scheme = strstr(host, "://") ? "" : emulator ? "http://" : "https://";
    const char *url = lp_arena_format(&self->arena, "%s%s", scheme, host);
    LP_TRY_ALLOC(url && (self->endpoint = lp_location_trim(&self->arena, url)), err);
    return LP_OK;
}

static lp_status set_up(gcs_store *self, lp_error *err)
{
    lp_gcs_identity *identity = &self->identity;
    const lp_properties *settings = identity->settings;
    bool requester_pays = false;
    LP_TRY(lp_properties_boolean(settings, "gcs.requester-pays", &requester_pays, err));
    self->paying_project = lp_setting(settings, requester_pays ? "gcs.user-project gcs.project-id"
                                                               : "gcs.user-project");
    LP_TRY(find_endpoint(self, settings, err));
    identity->options.endpoint_setting = "gcs.service.host";
    LP_TRY(lp_http_read_options(settings, "gcs", &identity->options, err));
    LP_TRY(lp_credential_cache_open(lp_gcs_fetch_token, identity, &self->tokens, err));
    return lp_http_open(identity->context, &identity->options, &self->http, err);
}

lp_status lp_gcs_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                            lp_error *err)
{
    static const lp_object_requests requests = {
        .read = read_object,
        .head = head_object,
        .list = list_objects,
        .put = put_object,
        .begin_parts = begin_session,
        .put_part = put_chunk,
        .finish_parts = finish_session,
        .abort_parts = cancel_session,
        .remove = remove_objects,
        .copy = copy_object,
        .remove_unchanged = delete_unchanged,
        .spell_root = spell_root,
        .destroy = destroy,
        .remove_batch = BATCH_LIMIT,
        .reads_from_end = true,
        .lists_recursively = true,
        .parts_in_order = true,
    };
    gcs_store *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    lp_object_store_init(&self->base, &requests, context);
    self->identity = (lp_gcs_identity){.context = context, .settings = settings};
    const lp_status status = set_up(self, err);
    if (status != LP_OK) {
        destroy(&self->base);
        return status;
    }
    *out = &self->base.base;
    return LP_OK;
}
