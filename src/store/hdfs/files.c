/*
 * files.c: the store's requests, as WebHDFS takes them. A file is visible while it is written, so
 * each is written under a hidden name and then renamed, which is atomic.
 */
#include "store/hdfs/hdfs.h"

#include "base/clock.h"
#include "base/random.h"
#include "store/hdfs/webhdfs.h"
#include "store/location.h"

enum { APPEND_ATTEMPTS = 4, FIRST_PAUSE_MS = 200, LONGEST_PAUSE_MS = 2000 };

typedef struct {
    lp_object_store base;
    lp_webhdfs client;
} hdfs_store;

/* What every step of one request needs. */
typedef struct {
    lp_webhdfs *client;
    lp_http_call *call;
    const lp_address *address;
} request;

static request request_for(lp_object_store *store, lp_http_call *call, const lp_address *address)
{
    return (request){&((hdfs_store *)store)->client, call, address};
}

static lp_status run(request r, const char *key, const lp_webhdfs_operation *operation,
                     lp_json **reply, lp_error *err)
{
    return lp_webhdfs_run(r.client, r.call, r.address, key, operation, reply, err);
}

static lp_status read_status(const lp_json *status, lp_object *out, lp_error *err)
{
    const char *type;
    LP_TRY(lp_json_need_text(status, "type", &type, err));
    LP_TRY(lp_json_need_integer(status, "length", &out->size, err));
    out->is_folder = strcmp(type, "DIRECTORY") == 0;
    out->is_link = strcmp(type, "SYMLINK") == 0;
    return lp_json_need_integer(status, "modificationTime", &out->modified_ms, err);
}

static lp_status get_status(request r, const char *key, lp_object *out, lp_error *err)
{
    static const lp_webhdfs_operation get = {.method = "GET", .name = "GETFILESTATUS"};
    lp_json *reply;
    LP_TRY(run(r, key, &get, &reply, err));
    return read_status(lp_json_get(reply, "FileStatus"), out, err);
}

static lp_status head_file(lp_object_store *store, lp_http_call *call, const lp_address *address,
                           lp_object *out, lp_error *err)
{
    return get_status(request_for(store, call, address), address->key, out, err);
}

/* A read tells no size, and fails if it starts past the end: so the size is asked for first. */
static lp_status read_file(lp_object_store *store, lp_http_call *call, const lp_address *address,
                           lp_range range, int64_t *object_size, lp_error *err)
{
    const request r = request_for(store, call, address);
    lp_buffer *sink = call->sink;
    const size_t before = sink->len;
    lp_webhdfs_operation open = {.method = "GET", .name = "OPEN", .sink = sink};
    if (range.length == LP_WHOLE_OBJECT && range.offset <= 0) {
        LP_TRY(run(r, address->key, &open, NULL, err));
        *object_size = lp_http_reply_is_framed(call) ? (int64_t)(sink->len - before) : -1;
        return LP_OK;
    }
    lp_object file;
    LP_TRY(get_status(r, address->key, &file, err));
    if (file.is_folder) {
        return lp_fail(err, LP_NOT_FOUND, "it is a directory");
    }
    *object_size = file.size;
    const int64_t most = (int64_t)LP_MIN(range.length, (size_t)file.size);
    const int64_t offset = range.offset == LP_FROM_END ? file.size - most : range.offset;
    const int64_t length = LP_MIN(most, file.size - offset);
    if (length <= 0) {
        return LP_OK;
    }
    open.parameters[0] = (lp_property){"offset", lp_arena_format(&call->arena, "%" PRId64, offset)};
    open.parameters[1] = (lp_property){"length", lp_arena_format(&call->arena, "%" PRId64, length)};
    LP_TRY_ALLOC(open.parameters[0].value && open.parameters[1].value, err);
    return run(r, address->key, &open, NULL, err);
}

static lp_status read_page(const lp_json *reply, const char *folder, lp_arena *arena,
                           lp_listing_page *page, lp_error *err)
{
    const lp_json *listing = lp_json_get(reply, "DirectoryListing");
    lp_json *entries;
    LP_TRY(lp_json_need(lp_json_get(lp_json_get(listing, "partialListing"), "FileStatuses"),
                        "FileStatus", LP_JSON_ARRAY, &entries, err));
    const char *name = NULL;
    for (size_t i = 0; i < lp_json_count(entries); i++) {
        lp_object object = {0};
        LP_TRY(lp_json_need_text(lp_json_at(entries, i), "pathSuffix", &name, err));
        LP_TRY(read_status(lp_json_at(entries, i), &object, err));
        /* A file lists itself, without a name. */
        if (name[0]) {
            LP_TRY_ALLOC(object.location = lp_arena_format(arena, "%s%s", folder, name), err);
            LP_TRY_ALLOC(LP_PUSH(arena, &page->objects, object), err);
        }
    }
    page->next = lp_json_integer_or(listing, "remainingEntries", 0) > 0 ? name : NULL;
    return LP_OK;
}

static lp_status list_folder(lp_object_store *store, lp_http_call *call, const lp_address *address,
                             bool delimited, const char *token, lp_listing_page *page,
                             lp_error *err)
{
    (void)delimited;
    const lp_webhdfs_operation list = {
        .method = "GET", .name = "LISTSTATUS_BATCH", .parameters = {{"startafter", token}}};
    lp_json *reply;
    const lp_status status =
        run(request_for(store, call, address), address->key, &list, &reply, err);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    return read_page(reply, address->key, &call->arena, page, err);
}

static lp_status delete_file(request r, const char *key, bool *existed, lp_error *err)
{
    static const lp_webhdfs_operation unlink = {
        .method = "DELETE", .name = "DELETE", .parameters = {{"recursive", "false"}}};
    lp_json *reply;
    lp_json *answer;
    LP_TRY(run(r, key, &unlink, &reply, err));
    LP_TRY(lp_json_need(reply, "boolean", LP_JSON_BOOLEAN, &answer, err));
    *existed = answer->boolean;
    return LP_OK;
}

static lp_status remove_file(lp_object_store *store, lp_http_call *call,
                             const lp_address *addresses, size_t count, bool *removed,
                             lp_error *err)
{
    (void)count;
    bool existed;
    LP_TRY(delete_file(request_for(store, call, addresses), addresses->key, &existed, err));
    *removed = true;
    return LP_OK;
}

static const char *hidden_key(const char *key, lp_arena *arena)
{
    char uuid[LP_UUID_TEXT_SIZE];
    return lp_arena_format(arena, "%.*s.lakepack-%s.tmp", (int)(lp_location_name(key) - key), key,
                           lp_uuid_new(uuid));
}

/* Overwriting makes a retry harmless. */
static lp_status create_hidden(request r, const char *hidden, lp_cursor body, lp_error *err)
{
    const lp_webhdfs_operation create = {
        .method = "PUT", .name = "CREATE", .parameters = {{"overwrite", "true"}}, .body = &body};
    const lp_status status = run(r, hidden, &create, NULL, err);
    return status == LP_CONFLICT || status == LP_NOT_FOUND ? LP_IO : status;
}

/* Given options, a name node throws if it cannot rename. HttpFS ignores them and answers false. */
static lp_status rename_hidden(request r, const char *hidden, bool overwrite, lp_error *err)
{
    const char *destination = lp_arena_format(&r.call->arena, "/%s", r.address->key);
    LP_TRY_ALLOC(destination, err);
    const lp_webhdfs_operation move = {
        .method = "PUT",
        .name = "RENAME",
        .parameters = {{"destination", destination},
                       {"renameoptions", overwrite ? "OVERWRITE" : "NONE"}},
    };
    lp_json *reply;
    LP_TRY(run(r, hidden, &move, &reply, err));
    if (!reply || lp_json_boolean_or(reply, "boolean", false)) {
        return LP_OK;
    }
    lp_object file;
    LP_TRY(get_status(r, hidden, &file, err));
    LP_TRY(get_status(r, r.address->key, &file, err));
    return lp_fail(err, LP_CONFLICT, "it already exists");
}

/*
 * Deleting the hidden file also settles a rename whose reply was lost. If the file was still
 * there, the rename can no longer happen; if it was not, the rename did.
 */
static lp_status settle_failure(request r, const char *hidden, lp_status failure)
{
    const bool maybe_renamed = r.call->maybe_applied;
    bool existed = false;
    lp_error ignored;
    r.call->maybe_applied = false;
    const bool is_settled =
        delete_file(r, hidden, &existed, &ignored) == LP_OK && (existed || !r.call->maybe_applied);
    r.call->maybe_applied = maybe_renamed && !is_settled;
    lp_object file;
    if (maybe_renamed && is_settled && !existed) {
        if (get_status(r, r.address->key, &file, &ignored) == LP_OK && failure != LP_CONFLICT) {
            return LP_OK;
        }
        r.call->maybe_applied = true;
    }
    return failure == LP_NOT_FOUND ? LP_IO : failure;
}

static lp_status publish(request r, const char *hidden, bool overwrite, lp_error *err)
{
    r.call->maybe_applied = false;
    lp_status status = rename_hidden(r, hidden, overwrite, err);
    if (status == LP_CONFLICT && overwrite) {
        /* Through HttpFS, a file is replaced as Hadoop's own clients do it. */
        bool existed;
        status = delete_file(r, r.address->key, &existed, err);
        status = status == LP_OK ? rename_hidden(r, hidden, overwrite, err) : status;
    }
    return status == LP_OK ? LP_OK : settle_failure(r, hidden, status);
}

static lp_status put_file(lp_object_store *store, lp_http_call *call, const lp_address *address,
                          lp_cursor body, bool if_absent, lp_error *err)
{
    const request r = request_for(store, call, address);
    const char *hidden = hidden_key(address->key, &call->arena);
    LP_TRY_ALLOC(hidden, err);
    const lp_status status = create_hidden(r, hidden, body, err);
    if (status == LP_OK) {
        return publish(r, hidden, !if_absent, err);
    }
    call->maybe_applied = false;
    return settle_failure(r, hidden, status);
}

/* An upload's id is its hidden key. */
static lp_status name_upload(lp_object_store *store, lp_http_call *call, lp_multipart *upload,
                             lp_error *err)
{
    (void)store;
    LP_TRY_ALLOC(upload->id = hidden_key(upload->address.key, &call->arena), err);
    return LP_OK;
}

/* An append must not be repeated blindly: after a doubtful one, the file's length says what is
 * left to send. */
static lp_status append(request r, const char *hidden, const lp_upload_part *part, lp_error *err)
{
    lp_cursor rest = part->bytes;
    const lp_webhdfs_operation add = {
        .method = "POST", .name = "APPEND", .body = &rest, .at_most_once = true};
    for (int attempt = 0; rest.len > 0; attempt++) {
        const lp_status status = run(r, hidden, &add, NULL, err);
        if (status != LP_IO || !r.call->maybe_applied || attempt + 1 == APPEND_ATTEMPTS) {
            return status;
        }
        lp_clock_back_off(attempt, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        lp_object file;
        LP_TRY(get_status(r, hidden, &file, err));
        if (file.size < part->offset || file.size - part->offset > (int64_t)part->bytes.len) {
            return lp_fail(err, LP_IO, "an interrupted append left the file at a wrong length");
        }
        const size_t stored = (size_t)(file.size - part->offset);
        rest = lp_cursor_of(part->bytes.data + stored, part->bytes.len - stored);
    }
    return LP_OK;
}

static lp_status put_part(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                          lp_upload_part *part, lp_error *err)
{
    const request r = request_for(store, call, &upload->address);
    LP_TRY(part->number == 0 ? create_hidden(r, upload->id, part->bytes, err)
                             : append(r, upload->id, part, err));
    if (!part->is_last) {
        return LP_OK;
    }
    /* An append that was given up on may have landed after its repeat. */
    const int64_t sent = part->offset + (int64_t)part->bytes.len;
    lp_object file;
    LP_TRY(get_status(r, upload->id, &file, err));
    return file.size == sent
               ? LP_OK
               : lp_fail(err, LP_IO, "HDFS has %" PRId64 " bytes of %" PRId64, file.size, sent);
}

static lp_status finish_parts(lp_object_store *store, lp_http_call *call,
                              const lp_multipart *upload, const char *const *tags, size_t count,
                              lp_error *err)
{
    (void)tags, (void)count;
    return publish(request_for(store, call, &upload->address), upload->id, true, err);
}

static lp_status abort_parts(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                             lp_error *err)
{
    bool existed;
    return delete_file(request_for(store, call, &upload->address), upload->id, &existed, err);
}

static lp_status move_file(lp_object_store *store, lp_http_call *call, const lp_address *from,
                           const lp_address *to, lp_error *err)
{
    if (strcmp(from->authority, to->authority) != 0) {
        return lp_fail(err, LP_REFUSED, "it would go to another cluster");
    }
    return rename_hidden(request_for(store, call, to), from->key, false, err);
}

static void spell_root(lp_object_store *store, const lp_address *address, lp_buffer *out)
{
    (void)store;
    lp_webhdfs_spell_root(address, out);
}

static void destroy(lp_object_store *store)
{
    lp_webhdfs_close(&((hdfs_store *)store)->client);
    lp_free(store);
}

lp_status lp_hdfs_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                             lp_error *err)
{
    static const lp_object_requests requests = {
        .read = read_file,
        .head = head_file,
        .list = list_folder,
        .put = put_file,
        .begin_parts = name_upload,
        .put_part = put_part,
        .finish_parts = finish_parts,
        .abort_parts = abort_parts,
        .remove = remove_file,
        .move = move_file,
        .spell_root = spell_root,
        .destroy = destroy,
        .remove_batch = 1,
        .reads_from_end = true,
        .parts_in_order = true,
    };
    hdfs_store *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    lp_object_store_init(&self->base, &requests, context);
    const lp_status status = lp_webhdfs_open(&self->client, context, settings, err);
    if (status != LP_OK) {
        destroy(&self->base);
        return status;
    }
    *out = &self->base.base;
    return LP_OK;
}
