/*
 * object.h: a store built from the requests of an HTTP service. A backend embeds lp_object_store
 * as its first member, and supplies lp_object_requests. This layer keeps the promises of store.h.
 *
 * Each request gets an empty call to fill and send, which the layer releases. For a second
 * request, lp_http_reset it. Requests run concurrently. An error gives the cause, and the layer
 * puts "cannot read LOCATION: " before it. LP_NOT_FOUND is for an absent object alone: an absent
 * bucket is LP_IO.
 */
#pragma once

#include "store/http.h"
#include "store/store.h"

typedef struct lp_object_store lp_object_store;

/* SCHEME://AUTHORITY/KEY, as written: nothing is encoded or decoded. */
typedef struct {
    const char *location;
    const char *authority; /* a bucket, container@account.host, or host:port */
    const char *key;       /* empty for the root */
} lp_address;

/* As the length of a read: all of the object. */
#define LP_WHOLE_OBJECT SIZE_MAX

typedef struct {
    int64_t offset; /* or LP_FROM_END */
    size_t length;  /* never zero */
} lp_range;

/* One page of a listing. Its texts are in the call's arena. */
typedef struct {
    LP_LIST(lp_object) objects; /* each `location` is a whole key; a folder's may end in a slash */
    const char *next;           /* the next page's token; NULL on the last */
} lp_listing_page;

/* An upload in parts. */
typedef struct {
    lp_address address;
    const char *id; /* the backend's, set by begin_parts from the call's arena; may stay NULL */
} lp_multipart;

typedef struct {
    size_t number; /* from zero */
    int64_t offset;
    lp_cursor bytes; /* not empty; a multiple of 1 MB, and at least 5, in all but the last */
    bool is_last;
    const char *tag; /* the backend's, set by put_part from the call's arena; may stay NULL */
} lp_upload_part;

typedef struct {
    /* Appends the range to `call->sink`, and tells the object's size. See lp_object_send_read. */
    lp_status (*read)(lp_object_store *store, lp_http_call *call, const lp_address *address,
                      lp_range range, int64_t *object_size, lp_error *err);

    /* Sets the size, the time and perhaps is_folder. The layer finds folders that are prefixes. */
    lp_status (*head)(lp_object_store *store, lp_http_call *call, const lp_address *address,
                      lp_object *out, lp_error *err);

    /*
     * Lists the keys that start with the address's, which is empty or ends in a slash. If
     * `delimited`, those below a further slash come as folders. `token` is NULL at first.
     */
    lp_status (*list)(lp_object_store *store, lp_http_call *call, const lp_address *address,
                      bool delimited, const char *token, lp_listing_page *page, lp_error *err);

    /*
     * Writes a whole object. With `if_absent`, LP_CONFLICT if it exists; the layer then settles
     * the outcome from `call->maybe_applied` and from what it reads back.
     */
    lp_status (*put)(lp_object_store *store, lp_http_call *call, const lp_address *address,
                     lp_cursor body, bool if_absent, lp_error *err);

    /* An upload that fits in one part is a `put` instead. begin and abort may be NULL. */
    lp_status (*begin_parts)(lp_object_store *store, lp_http_call *call, lp_multipart *upload,
                             lp_error *err);
    lp_status (*put_part)(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                          lp_upload_part *part, lp_error *err);
    lp_status (*finish_parts)(lp_object_store *store, lp_http_call *call,
                              const lp_multipart *upload, const char *const *tags, size_t count,
                              lp_error *err);
    lp_status (*abort_parts)(lp_object_store *store, lp_http_call *call, const lp_multipart *upload,
                             lp_error *err);

    /*
     * Deletes up to `remove_batch` objects of one authority, sets `removed` for each that is gone
     * or was absent, and fails with the cause for the first that is not.
     */
    lp_status (*remove)(lp_object_store *store, lp_http_call *call, const lp_address *addresses,
                        size_t count, bool *removed, lp_error *err);

    /* As in lp_store_ops. May be NULL. */
    lp_status (*remove_unchanged)(lp_object_store *store, lp_http_call *call,
                                  const lp_address *address, const lp_object *listed,
                                  lp_error *err);

    /* Copies within the service, or is LP_REFUSED. May be NULL. */
    lp_status (*copy)(lp_object_store *store, lp_http_call *call, const lp_address *from,
                      int64_t size, const lp_address *to, lp_error *err);

    /* Renames in one step, into a folder that exists. LP_CONFLICT if `to` does. May be NULL. */
    lp_status (*move)(lp_object_store *store, lp_http_call *call, const lp_address *from,
                      const lp_address *to, lp_error *err);

    /* Writes the one spelling of "SCHEME://AUTHORITY", such as "s3://lake" for s3a's. */
    void (*spell_root)(lp_object_store *store, const lp_address *address, lp_buffer *out);

    /* Frees the backend. */
    void (*destroy)(lp_object_store *store);

    size_t remove_batch;
    bool reads_from_end;    /* otherwise the layer asks for the size first */
    bool lists_recursively; /* otherwise every listing is `delimited` */
    bool parts_in_order;    /* one at a time */
} lp_object_requests;

struct lp_object_store {
    lp_store base;
    const lp_object_requests *requests;
    lp_context *context;
};

void lp_object_store_init(lp_object_store *store, const lp_object_requests *requests,
                          lp_context *context);

/*
 * For a service that takes HTTP's Range header: adds it, and sends the call. If the reply is a
 * 2xx or a 416, the sink has just the range and `*object_size` is set, to -1 if the reply does not
 * tell it. For any other reply the size is left alone, and the backend explains the failure.
 */
lp_status lp_object_send_read(lp_http *http, lp_http_call *call, lp_range range,
                              int64_t *object_size, lp_error *err);

/* LP_CONFLICT unless the size and time agree. A listing may tell the time more finely. */
static inline lp_status lp_object_check_as_listed(const lp_object *now, const lp_object *listed,
                                                  lp_error *err)
{
    return now->size == listed->size && now->modified_ms / 1000 == listed->modified_ms / 1000
               ? LP_OK
               : lp_fail(err, LP_CONFLICT, "it was written again");
}

static inline bool lp_object_was_read(const lp_http_call *call)
{
    return lp_http_succeeded(call) || call->status == 416;
}

/* Sets the size and the time from a reply's Content-Length and Last-Modified. */
lp_status lp_object_from_headers(const lp_http_call *call, lp_object *out, lp_error *err);
