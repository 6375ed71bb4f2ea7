/*
 * blobs.c: the store's requests, as the Blob service takes them.
 */
#include "store/azure/azure.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "codec/murmur.h"
#include "codec/xml.h"
#include "store/azure/identity.h"
#include "store/azure/request.h"
#include "store/bulk.h"
#include "store/url.h"

enum { BATCH_LIMIT = 256, BLOCK_ID_SIZE = 32 };

typedef struct {
    lp_object_store base;
    lp_arena arena;
    lp_azure_config config;
    lp_azure_identity identity;
    lp_credential_cache *tokens;
    lp_http *http;
} azure_store;

/* The call's `argument` becomes its lp_azure_request. */
static lp_status prepare(lp_object_store *store, lp_http_call *call, const char *method,
                         const char *authority, const char *key, lp_error *err)
{
    const azure_store *self = (azure_store *)store;
    lp_azure_request *request = LP_NEW(&call->arena, lp_azure_request, 1);
    LP_TRY_ALLOC(request, err);
    request->tokens = self->tokens;
    LP_TRY(
        lp_azure_find_container(&self->config, authority, &call->arena, &request->container, err));
    lp_azure_address(request, call, method, key);
    return LP_OK;
}

static lp_status send_call(lp_object_store *store, lp_http_call *call, lp_error *err)
{
    LP_TRY(lp_http_send(((azure_store *)store)->http, call, err));
    return lp_http_succeeded(call) ? LP_OK : lp_azure_explain(call->argument, call, err);
}

/* A hierarchical namespace's directories, and Hadoop's in a flat one, look like empty blobs. */
static bool replied_with_directory(const lp_http_call *call)
{
    const char *type = lp_http_reply_header(call, "x-ms-resource-type");
    return lp_text_is_true(lp_http_reply_header(call, "x-ms-meta-hdi_isfolder")) ||
           (type && strcmp(type, "directory") == 0);
}

static bool lists_directory(const lp_xml *blob)
{
    const char *type = lp_xml_text_or(lp_xml_child(blob, "Properties"), "ResourceType", "");
    return lp_text_is_true(lp_xml_text_or(lp_xml_child(blob, "Metadata"), "hdi_isfolder", NULL)) ||
           strcmp(type, "directory") == 0;
}

static lp_status read_blob(lp_object_store *store, lp_http_call *call, const lp_address *address,
                           lp_range range, int64_t *object_size, lp_error *err)
{
    LP_TRY(prepare(store, call, "GET", address->authority, address->key, err));
    LP_TRY(lp_object_send_read(((azure_store *)store)->http, call, range, object_size, err));
    if (!lp_object_was_read(call)) {
        return lp_azure_explain(call->argument, call, err);
    }
    return replied_with_directory(call) ? lp_fail(err, LP_NOT_FOUND, "it is a directory") : LP_OK;
}

static lp_status head_blob(lp_object_store *store, lp_http_call *call, const lp_address *address,
                           lp_object *out, lp_error *err)
{
    LP_TRY(prepare(store, call, "HEAD", address->authority, address->key, err));
    LP_TRY(send_call(store, call, err));
    LP_TRY(lp_object_from_headers(call, out, err));
    out->is_folder = replied_with_directory(call);
    return LP_OK;
}

static bool read_entry(const lp_xml *entry, lp_object *out)
{
    *out = (lp_object){
        .location = lp_xml_text_or(entry, "Name", NULL),
        .is_folder = strcmp(entry->name, "BlobPrefix") == 0,
    };
    if (!out->location || out->is_folder) {
        return out->location;
    }
    const lp_xml *properties = lp_xml_child(entry, "Properties");
    const char *length = lp_xml_text_or(properties, "Content-Length", "");
    out->size = strtoll(length, NULL, 10);
    out->stamp = lp_murmur3(lp_cursor_of_text(lp_xml_text_or(properties, "Etag", "")));
    return lp_is_digit(length[0]) &&
           lp_parse_http_date(lp_xml_text_or(properties, "Last-Modified", ""), &out->modified_ms);
}

static lp_status read_page(lp_http_call *call, lp_listing_page *page, lp_error *err)
{
    lp_xml *root;
    LP_TRY(lp_xml_parse(lp_buffer_bytes(&call->reply), &call->arena, &root, err));
    if (strcmp(root->name, "EnumerationResults") != 0) {
        return lp_fail(err, LP_IO, "the reply is not a listing of blobs: check adls.endpoint");
    }
    const lp_xml *blobs = lp_xml_child(root, "Blobs");
    for (const lp_xml *entry = blobs ? blobs->first_child : NULL; entry;
         entry = entry->next_sibling) {
        /* A directory that holds anything also comes as a prefix. */
        if (strcmp(entry->name, "Blob") == 0 && lists_directory(entry)) {
            continue;
        }
        lp_object object;
        if (!read_entry(entry, &object)) {
            return lp_fail(err, LP_IO, "a listed blob lacks its name, size or time");
        }
        LP_TRY_ALLOC(LP_PUSH(&call->arena, &page->objects, object), err);
    }
    const char *marker = lp_xml_text_or(root, "NextMarker", "");
    page->next = marker[0] ? marker : NULL;
    return LP_OK;
}

static lp_status list_blobs(lp_object_store *store, lp_http_call *call, const lp_address *address,
                            bool delimited, const char *token, lp_listing_page *page, lp_error *err)
{
    LP_TRY(prepare(store, call, "GET", address->authority, "", err));
    lp_url_add_query(&call->url, "comp", "list");
    lp_url_add_query(&call->url, "include", "metadata");
    lp_url_add_query(&call->url, "prefix", address->key[0] ? address->key : NULL);
    lp_url_add_query(&call->url, "delimiter", delimited ? "/" : NULL);
    lp_url_add_query(&call->url, "marker", token);
    LP_TRY(send_call(store, call, err));
    return read_page(call, page, err);
}

static lp_status put_blob(lp_object_store *store, lp_http_call *call, const lp_address *address,
                          lp_cursor body, bool if_absent, lp_error *err)
{
    LP_TRY(prepare(store, call, "PUT", address->authority, address->key, err));
    lp_http_set_header(call, "x-ms-blob-type", "BlockBlob");
    if (if_absent) {
        lp_http_set_header(call, "if-none-match", "*");
    }
    call->body = body;
    const lp_status status = send_call(store, call, err);
    /* Other 409s and 412s are about leases, tiers and retention policies. */
    const char *code = call->status == 409 || call->status == 412 ? lp_azure_error_code(call) : "";
    const bool exists = strcmp(code, "BlobAlreadyExists") == 0 ||
                        strcmp(code, "PathAlreadyExists") == 0 ||
                        strcmp(code, "ConditionNotMet") == 0;
    return if_absent && exists ? lp_fail(err, LP_CONFLICT, "it already exists") : status;
}

/* A blob's block ids must be Base64 and of one length, which sixteen digits are. */
static const char *block_id(size_t number, char text[BLOCK_ID_SIZE])
{
    (void)snprintf(text, BLOCK_ID_SIZE, "%016zu", number);
    return text;
}

static lp_status put_block(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                           lp_upload_part *part, lp_error *err)
{
    char id[BLOCK_ID_SIZE];
    LP_TRY(prepare(store, call, "PUT", upload->address.authority, upload->address.key, err));
    lp_url_add_query(&call->url, "comp", "block");
    lp_url_add_query(&call->url, "blockid", block_id(part->number, id));
    call->body = part->bytes;
    return send_call(store, call, err);
}

/* There is no abort: blocks that no list names are invisible, and Azure drops them in a week. */
static lp_status put_block_list(lp_object_store *store, lp_http_call *call,
                                const lp_multipart *upload, const char *const *tags, size_t count,
                                lp_error *err)
{
    (void)tags;
    LP_TRY(prepare(store, call, "PUT", upload->address.authority, upload->address.key, err));
    lp_url_add_query(&call->url, "comp", "blocklist");
    lp_buffer body = {0};
    lp_buffer_text(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t i = 0; i < count; i++) {
        char id[BLOCK_ID_SIZE];
        lp_xml_write_element("Latest", block_id(i, id), &body);
    }
    lp_buffer_text(&body, "</BlockList>");
    call->body = lp_buffer_bytes(&body);
    call->out_of_memory |= body.failed;
    const lp_status status = send_call(store, call, err);
    lp_buffer_release(&body);
    return status;
}

static lp_status delete_blob(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             lp_error *err)
{
    LP_TRY(prepare(store, call, "DELETE", address->authority, address->key, err));
    return send_call(store, call, err);
}

static lp_status delete_unchanged(lp_object_store *store, lp_http_call *call,
                                  const lp_address *address, const lp_object *listed, lp_error *err)
{
    lp_object now = {0};
    LP_TRY(head_blob(store, call, address, &now, err));
    LP_TRY(lp_object_check_as_listed(&now, listed, err));
    const char *tag = lp_http_reply_header(call, "etag");
    if (!tag) {
        return lp_fail(err, LP_REFUSED, "the service gives it no ETag");
    }
    lp_http_call deletion = {0};
    lp_status status = prepare(store, &deletion, "DELETE", address->authority, address->key, err);
    if (status == LP_OK) {
        lp_http_set_header(&deletion, "if-match", tag);
        status = send_call(store, &deletion, err);
    }
    status = deletion.status == 412 ? LP_CONFLICT : status;
    lp_http_release(&deletion);
    return status;
}

/* Each part carries its own proof of access, and no version. */
static lp_status add_to_batch(lp_azure_request request, size_t index, const char *key,
                              lp_buffer *body, lp_error *err)
{
    lp_http_call part = {0};
    lp_azure_address(&request, &part, "DELETE", key);
    const lp_status status = lp_azure_authorize(&request, &part, err);
    const char *id = lp_arena_format(&part.arena, "%zu", index);
    body->failed |= !id || part.out_of_memory || part.url.failed;
    if (status == LP_OK && !body->failed) {
        const lp_url url = lp_url_split(lp_buffer_string(&part.url));
        const char *proof = lp_properties_get(&part.headers, "authorization");
        lp_bulk_begin_delete(body, id, (const char *)url.path.data);
        lp_buffer_format(body, "x-ms-date: %s\r\n", lp_properties_get(&part.headers, "x-ms-date"));
        if (proof) {
            lp_buffer_format(body, "Authorization: %s\r\n", proof);
        }
        lp_bulk_end_request(body);
    }
    lp_http_release(&part);
    return status;
}

static lp_status send_batch(lp_object_store *store, lp_http_call *call, const lp_address *addresses,
                            size_t count, bool *removed, lp_buffer *body, lp_error *err)
{
    LP_TRY(prepare(store, call, "POST", addresses[0].authority, "", err));
    lp_url_add_query(&call->url, "comp", "batch");
    for (size_t i = 0; i < count; i++) {
        LP_TRY(add_to_batch(*(lp_azure_request *)call->argument, i, addresses[i].key, body, err));
    }
    return lp_bulk_send(((azure_store *)store)->http, call, body, count, removed, err);
}

static lp_status remove_blobs(lp_object_store *store, lp_http_call *call,
                              const lp_address *addresses, size_t count, bool *removed,
                              lp_error *err)
{
    if (count > 1) {
        lp_buffer body = {0};
        const lp_status status = send_batch(store, call, addresses, count, removed, &body, err);
        lp_buffer_release(&body);
        LP_TRY(status);
    }
    return lp_bulk_remove_rest(store, call, delete_blob, addresses, count, removed, err);
}

static bool copy_is(const lp_http_call *call, const char *state)
{
    const char *found = lp_http_reply_header(call, "x-ms-copy-status");
    return found && strcmp(found, state) == 0;
}

static lp_status start_copy(lp_object_store *store, lp_http_call *call, const lp_address *from,
                            const lp_address *to, lp_error *err)
{
    /* The source's URL carries the SAS, if there is one; other credentials cover both blobs. */
    lp_http_call source = {0};
    lp_status status = prepare(store, &source, "GET", from->authority, from->key, err);
    if (status == LP_OK && (status = lp_azure_authorize(source.argument, &source, err)) == LP_OK) {
        status = prepare(store, call, "PUT", to->authority, to->key, err);
        lp_http_set_header(call, "x-ms-copy-source", lp_buffer_string(&source.url));
        call->out_of_memory |= source.url.failed;
    }
    lp_http_release(&source);
    LP_TRY(status);
    status = send_call(store, call, err);
    const bool is_denied = call->status == 400 || call->status == 401 || call->status == 403;
    return status != LP_OK && is_denied ? LP_REFUSED : status;
}

/* Within a container, a copy is nearly always done when the service answers. */
static lp_status copy_blob(lp_object_store *store, lp_http_call *call, const lp_address *from,
                           int64_t size, const lp_address *to, lp_error *err)
{
    (void)size;
    if (strcmp(from->authority, to->authority) != 0) {
        return lp_fail(err, LP_REFUSED, "it would go to another container");
    }
    LP_TRY(start_copy(store, call, from, to, err));
    for (int polls = 0; copy_is(call, "pending"); polls++) {
        LP_TRY(lp_check_cancelled(store->context, err));
        lp_clock_back_off(polls, 50, 2000);
        lp_http_reset(call);
        LP_TRY(prepare(store, call, "HEAD", to->authority, to->key, err));
        LP_TRY(send_call(store, call, err));
    }
    return copy_is(call, "success") ? LP_OK : lp_fail(err, LP_IO, "the service gave the copy up");
}

static void spell_root(lp_object_store *store, const lp_address *address, lp_buffer *out)
{
    lp_arena scratch = {0};
    lp_azure_container container;
    lp_error ignored;
    const lp_status status = lp_azure_find_container(
        &((azure_store *)store)->config, address->authority, &scratch, &container, &ignored);
    if (status == LP_OK) {
        lp_buffer_format(out, "abfss://%s@%s", container.name, container.host);
    } else {
        lp_buffer_format(out, "abfss://%s", address->authority);
        out->failed |= status == LP_NO_MEMORY;
    }
    lp_arena_release(&scratch);
}

static void destroy(lp_object_store *store)
{
    azure_store *self = (azure_store *)store;
    lp_http_close(self->http);
    lp_credential_cache_close(self->tokens);
    lp_arena_release(&self->arena);
    lp_free(self);
}

static lp_status set_up(azure_store *self, lp_error *err)
{
    lp_azure_identity *identity = &self->identity;
    identity->options.endpoint_setting = "adls.endpoint and the account's name";
    LP_TRY(lp_http_read_options(identity->settings, "adls", &identity->options, err));
    LP_TRY(lp_azure_read_config(identity->settings, &self->arena, &self->config, err));
    LP_TRY(lp_credential_cache_open(lp_azure_fetch_token, identity, &self->tokens, err));
    return lp_http_open(identity->context, &identity->options, &self->http, err);
}

lp_status lp_azure_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                              lp_error *err)
{
    static const lp_object_requests requests = {
        .read = read_blob,
        .head = head_blob,
        .list = list_blobs,
        .put = put_blob,
        .put_part = put_block,
        .finish_parts = put_block_list,
        .remove = remove_blobs,
        .copy = copy_blob,
        .remove_unchanged = delete_unchanged,
        .spell_root = spell_root,
        .destroy = destroy,
        .remove_batch = BATCH_LIMIT,
        .lists_recursively = true,
    };
    azure_store *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    lp_object_store_init(&self->base, &requests, context);
    self->identity = (lp_azure_identity){.context = context, .settings = settings};
    const lp_status status = set_up(self, err);
    if (status != LP_OK) {
        destroy(&self->base);
        return status;
    }
    *out = &self->base.base;
    return LP_OK;
}
