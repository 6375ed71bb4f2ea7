/*
 * s3.c: the requests of the S3 protocol.
 */
#include "store/aws/s3.h"

#include <stdio.h>

#include "base/map.h"
#include "base/units.h"
#include "codec/crypto.h"
#include "codec/murmur.h"
#include "store/aws/s3_client.h"
#include "store/url.h"

enum { MOST_KEYS_TO_DELETE = 1000 };
#define LARGEST_COPY (5 * LP_GB)

static const lp_s3 *s3_of(const lp_object_store *store)
{
    return (const lp_s3 *)store;
}

static lp_s3_request request_for(const char *method, const lp_address *address)
{
    return (lp_s3_request){.method = method, .bucket = address->authority, .key = address->key};
}

static void add_headers(lp_http_call *call, const lp_properties *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        lp_http_set_header(call, headers->items[i].key, headers->items[i].value);
    }
}

static void describe_new_object(const lp_object_store *store, lp_http_call *call)
{
    lp_http_set_header(call, "content-type", "application/octet-stream");
    add_headers(call, &s3_of(store)->creation_headers);
    add_headers(call, &s3_of(store)->customer_key_headers);
}

/* Services differ in where they quote an ETag. Zero if there is none. */
static uint32_t stamp_of(const char *tag)
{
    tag += *tag == '"';
    return lp_murmur3(lp_cursor_of(tag, strcspn(tag, "\"")));
}

static lp_status read_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_range range, int64_t *object_size, lp_error *err)
{
    lp_s3_request request = request_for("GET", address);
    request.range = &range;
    request.object_size = object_size;
    add_headers(call, &s3_of(store)->customer_key_headers);
    return lp_s3_send(store, call, &request, err);
}

/* The reply to a HEAD has no body, so a GET is what tells why it was refused. */
static lp_status head_by_reading(lp_object_store *store, lp_http_call *call,
                                 const lp_address *address, lp_object *out, lp_error *err)
{
    lp_buffer first_byte = {0};
    lp_http_reset(call);
    call->sink = &first_byte;
    out->size = -1;
    const lp_status status = read_object(store, call, address, (lp_range){0, 1}, &out->size, err);
    lp_buffer_release(&first_byte);
    call->sink = NULL;
    LP_TRY(status);
    return out->size >= 0 && lp_parse_http_date(lp_http_reply_header(call, "last-modified"),
                                                &out->modified_ms)
               ? LP_OK
               : lp_fail(err, LP_IO, "the reply does not tell its size and time");
}

static lp_status head_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_object *out, lp_error *err)
{
    lp_s3_request request = request_for("HEAD", address);
    add_headers(call, &s3_of(store)->customer_key_headers);
    const lp_status status = lp_s3_send(store, call, &request, err);
    if (status == LP_IO && (call->status == 400 || call->status == 403)) {
        return head_by_reading(store, call, address, out, err);
    }
    return status == LP_OK ? lp_object_from_headers(call, out, err) : status;
}

static lp_status add_listed(lp_http_call *call, const lp_xml *entry, bool is_encoded,
                            lp_listing_page *page, lp_error *err)
{
    lp_object object = {.is_folder = strcmp(entry->name, "CommonPrefixes") == 0};
    if (!object.is_folder && strcmp(entry->name, "Contents") != 0) {
        return LP_OK;
    }
    const char *key = lp_xml_text_or(entry, object.is_folder ? "Prefix" : "Key", NULL);
    const bool is_whole =
        object.is_folder ||
        (lp_parse_integer(lp_xml_text_or(entry, "Size", ""), &object.size, err) == LP_OK &&
         lp_parse_iso_date(lp_xml_text_or(entry, "LastModified", NULL), &object.modified_ms));
    if (!key || !is_whole) {
        return lp_fail(err, LP_IO, "the listing has an entry without a key, a size or a time");
    }
    object.stamp = stamp_of(lp_xml_text_or(entry, "ETag", ""));
    object.location = is_encoded ? lp_url_decode(&call->arena, lp_cursor_of_text(key), true) : key;
    LP_TRY_ALLOC(object.location && LP_PUSH(&call->arena, &page->objects, object), err);
    return LP_OK;
}

static lp_status list_page(lp_object_store *store, lp_http_call *call, const lp_address *address,
                           bool delimited, const char *token, lp_listing_page *page, lp_error *err)
{
    lp_s3_request request = {
        .method = "GET", .bucket = address->authority, .answer = "ListBucketResult"};
    lp_s3_add_query(call, &request, "list-type", "2");
    lp_s3_add_query(call, &request, "encoding-type", "url"); /* XML cannot hold every key */
    lp_s3_add_query(call, &request, "prefix", address->key);
    lp_s3_add_query(call, &request, "delimiter", delimited ? "/" : NULL);
    lp_s3_add_query(call, &request, "continuation-token", token);
    LP_TRY(lp_s3_send(store, call, &request, err));

    const bool is_encoded = strcmp(lp_xml_text_or(request.reply, "EncodingType", ""), "url") == 0;
    for (const lp_xml *entry = request.reply->first_child; entry; entry = entry->next_sibling) {
        LP_TRY(add_listed(call, entry, is_encoded, page, err));
    }
    if (strcmp(lp_xml_text_or(request.reply, "IsTruncated", ""), "true") == 0) {
        page->next = lp_xml_text_or(request.reply, "NextContinuationToken", "");
        if (!page->next[0]) {
            return lp_fail(err, LP_IO, "the listing is cut short, with no token for the rest");
        }
    }
    return LP_OK;
}

static lp_status send_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_cursor body, bool if_absent, lp_error *err)
{
    lp_s3_request request = request_for("PUT", address);
    call->body = body;
    describe_new_object(store, call);
    if (if_absent) {
        lp_http_set_header(call, "if-none-match", "*");
    }
    return lp_s3_send(store, call, &request, err);
}

static lp_status put_object(lp_object_store *store, lp_http_call *call, const lp_address *address,
                            lp_cursor body, bool if_absent, lp_error *err)
{
    /* A sole writer's store may ignore the condition. Looking first catches all but a near tie. */
    if (if_absent && s3_of(store)->is_sole_writer) {
        lp_object present;
        const lp_status found = head_object(store, call, address, &present, err);
        lp_http_reset(call);
        call->maybe_applied = false;
        if (found != LP_NOT_FOUND) {
            return found == LP_OK ? lp_fail(err, LP_CONFLICT, "it exists") : found;
        }
    }
    const lp_status status = send_object(store, call, address, body, if_absent, err);
    if (!if_absent || call->status != 501) {
        return status;
    }
    /* Files with fresh names need no condition, and lp_store_check_commits guards the others. */
    lp_http_reset(call);
    return send_object(store, call, address, body, false, err);
}

static lp_status copy_object(lp_object_store *store, lp_http_call *call, const lp_address *from,
                             int64_t size, const lp_address *to, lp_error *err)
{
    if (size > LARGEST_COPY || s3_of(store)->customer_key_headers.count > 0) {
        return lp_fail(err, LP_REFUSED, "one request cannot copy it");
    }
    lp_s3_request request = request_for("PUT", to);
    request.answer = "CopyObjectResult";
    lp_buffer source = {0};
    lp_buffer_format(&source, "/%s/", from->authority);
    lp_url_encode_path(lp_cursor_of_text(from->key), &source);
    lp_http_set_header(call, "x-amz-copy-source", lp_buffer_string(&source));
    call->out_of_memory |= source.failed;
    add_headers(call, &s3_of(store)->creation_headers);
    const lp_status status = lp_s3_send(store, call, &request, err);
    lp_buffer_release(&source);
    return status != LP_OK && call->status == 501 ? LP_REFUSED : status;
}

static lp_status begin_parts(lp_object_store *store, lp_http_call *call, lp_multipart *upload,
                             lp_error *err)
{
    lp_s3_request request = request_for("POST", &upload->address);
    request.answer = "InitiateMultipartUploadResult";
    lp_s3_add_query(call, &request, "uploads", "");
    describe_new_object(store, call);
    LP_TRY(lp_s3_send(store, call, &request, err));
    upload->id = lp_xml_text_or(request.reply, "UploadId", "");
    return upload->id[0] ? LP_OK : lp_fail(err, LP_IO, "the server gave the upload no id");
}

static lp_status put_part(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                          lp_upload_part *part, lp_error *err)
{
    lp_s3_request request = request_for("PUT", &upload->address);
    const char *number = lp_arena_format(&call->arena, "%zu", part->number + 1);
    LP_TRY_ALLOC(number, err);
    lp_s3_add_query(call, &request, "partNumber", number);
    lp_s3_add_query(call, &request, "uploadId", upload->id);
    add_headers(call, &s3_of(store)->customer_key_headers);
    call->body = part->bytes;
    LP_TRY(lp_s3_send(store, call, &request, err));
    part->tag = lp_http_reply_header(call, "etag");
    return part->tag ? LP_OK : lp_fail(err, LP_IO, "the server gave a part no ETag");
}

/* Releases `xml`. */
static lp_status post_xml(lp_object_store *store, lp_http_call *call, lp_s3_request *request,
                          lp_buffer *xml, lp_error *err)
{
    uint8_t digest[LP_MD5_SIZE];
    lp_buffer checksum = {0};
    call->body = lp_buffer_bytes(xml);
    if (lp_md5(call->body, digest)) {
        lp_base64_encode(lp_cursor_of(digest, sizeof digest), &checksum);
        lp_http_set_header(call, "content-md5", lp_buffer_string(&checksum));
    }
    lp_http_set_header(call, "content-type", "application/xml");
    call->out_of_memory |= xml->failed || checksum.failed;
    const lp_status status = lp_s3_send(store, call, request, err);
    lp_buffer_release(&checksum);
    lp_buffer_release(xml);
    return status;
}

static lp_status finish_parts(lp_object_store *store, lp_http_call *call,
                              const lp_multipart *upload, const char *const *tags, size_t count,
                              lp_error *err)
{
    lp_s3_request request = request_for("POST", &upload->address);
    request.answer = "CompleteMultipartUploadResult";
    lp_s3_add_query(call, &request, "uploadId", upload->id);
    add_headers(call, &s3_of(store)->customer_key_headers);
    lp_buffer xml = {0};
    lp_buffer_text(&xml, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < count; i++) {
        lp_buffer_format(&xml, "<Part><PartNumber>%zu</PartNumber>", i + 1);
        lp_xml_write_element("ETag", tags[i], &xml);
        lp_buffer_text(&xml, "</Part>");
    }
    lp_buffer_text(&xml, "</CompleteMultipartUpload>");
    return post_xml(store, call, &request, &xml, err);
}

static lp_status abort_parts(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                             lp_error *err)
{
    lp_s3_request request = request_for("DELETE", &upload->address);
    lp_s3_add_query(call, &request, "uploadId", upload->id);
    return lp_s3_send(store, call, &request, err);
}

static lp_status remove_singly(lp_object_store *store, lp_http_call *call,
                               const lp_address *addresses, size_t count, bool *removed,
                               lp_error *err)
{
    lp_status first_failure = LP_OK;
    lp_error later_error;
    for (size_t i = 0; i < count && (i == 0 || call->status != 0); i++) {
        lp_s3_request request = request_for("DELETE", &addresses[i]);
        lp_http_release(call);
        const lp_status status =
            lp_s3_send(store, call, &request, first_failure == LP_OK ? err : &later_error);
        removed[i] = status == LP_OK || status == LP_NOT_FOUND;
        first_failure = first_failure == LP_OK && !removed[i] ? status : first_failure;
    }
    return first_failure;
}

/* A listing keeps only a hash of the ETag. The look also guards where the condition is ignored. */
static lp_status remove_unchanged(lp_object_store *store, lp_http_call *call,
                                  const lp_address *address, const lp_object *listed, lp_error *err)
{
    lp_object now = {0};
    char tag[256];
    LP_TRY(head_object(store, call, address, &now, err));
    const char *header = lp_http_reply_header(call, "etag");
    snprintf(tag, sizeof tag, "%s", header ? header : "");
    LP_TRY(lp_object_check_as_listed(&now, listed, err));
    if (!tag[0] || listed->stamp == 0) {
        return lp_fail(err, LP_REFUSED, "the service gives it no ETag");
    }
    if (stamp_of(tag) != listed->stamp) {
        return lp_fail(err, LP_CONFLICT, "it was written again");
    }
    lp_s3_request request = request_for("DELETE", address);
    lp_http_release(call);
    lp_http_set_header(call, "if-match", tag);
    const lp_status status = lp_s3_send(store, call, &request, err);
    return call->status == 412 || call->status == 409 ? LP_CONFLICT
           : call->status == 501                      ? LP_REFUSED
                                                      : status;
}

/* A key counts as gone only if the reply says so. */
static lp_status read_removals(const lp_xml *reply, const lp_address *addresses, size_t count,
                               bool *removed, lp_map *by_key, lp_error *err)
{
    for (lp_xml *entry = reply->first_child; entry; entry = entry->next_sibling) {
        lp_map_entry *slot =
            lp_map_insert(by_key, lp_cursor_of_text(lp_xml_text_or(entry, "Key", "")));
        LP_TRY_ALLOC(slot, err);
        slot->value = entry;
    }
    lp_status status = LP_OK;
    for (size_t i = 0; i < count; i++) {
        const lp_xml *entry = lp_map_get(by_key, addresses[i].key);
        const char *code = lp_xml_text_or(entry, "Code", "nothing");
        removed[i] =
            entry && (strcmp(entry->name, "Deleted") == 0 || strcmp(code, "NoSuchKey") == 0);
        if (!removed[i] && status == LP_OK) {
            status = lp_fail(err, LP_IO, "the server answered %s: %s", code,
                             lp_xml_text_or(entry, "Message", "no reason was given"));
        }
    }
    return status;
}

static lp_status remove_objects(lp_object_store *store, lp_http_call *call,
                                const lp_address *addresses, size_t count, bool *removed,
                                lp_error *err)
{
    lp_s3_request request = {
        .method = "POST", .bucket = addresses[0].authority, .answer = "DeleteResult"};
    lp_s3_add_query(call, &request, "delete", "");
    lp_buffer xml = {0};
    lp_buffer_text(&xml, "<Delete>");
    for (size_t i = 0; i < count; i++) {
        lp_buffer_text(&xml, "<Object>");
        lp_xml_write_element("Key", addresses[i].key, &xml);
        lp_buffer_text(&xml, "</Object>");
    }
    lp_buffer_text(&xml, "</Delete>");
    lp_status status = post_xml(store, call, &request, &xml, err);

    /* Some stores have no bulk delete, and some keys have no spelling in XML. */
    if (call->status == 400 || call->status == 405 || call->status == 501) {
        return remove_singly(store, call, addresses, count, removed, err);
    }
    if (status == LP_OK) {
        lp_map by_key = {0};
        status = read_removals(request.reply, addresses, count, removed, &by_key, err);
        lp_map_release(&by_key);
    }
    return status;
}

static void spell_root(lp_object_store *store, const lp_address *address, lp_buffer *out)
{
    (void)store;
    lp_buffer_format(out, "s3://%s", address->authority);
}

static void destroy(lp_object_store *store)
{
    lp_s3 *self = (lp_s3 *)store;
    lp_http_close(self->http);
    lp_aws_close(self->aws);
    pthread_mutex_destroy(&self->lock);
    lp_arena_release(&self->arena);
    lp_free(self);
}

lp_status lp_s3_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                           lp_error *err)
{
    static const lp_object_requests requests = {
        .read = read_object,
        .head = head_object,
        .list = list_page,
        .put = put_object,
        .begin_parts = begin_parts,
        .put_part = put_part,
        .finish_parts = finish_parts,
        .abort_parts = abort_parts,
        .remove = remove_objects,
        .remove_unchanged = remove_unchanged,
        .copy = copy_object,
        .spell_root = spell_root,
        .destroy = destroy,
        .remove_batch = MOST_KEYS_TO_DELETE,
        .reads_from_end = true,
        .lists_recursively = true,
    };
    lp_s3 *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    lp_object_store_init(&self->base, &requests, context);
    pthread_mutex_init(&self->lock, NULL);
    const lp_status status = lp_s3_read_settings(self, settings, err);
    if (status != LP_OK) {
        destroy(&self->base);
        return status;
    }
    *out = &self->base.base;
    return LP_OK;
}
