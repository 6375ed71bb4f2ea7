/*
 * object_read.c: reading ranges. What arrives is always compared with what the object's size says
 * should have.
 */
#include <stdlib.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "store/object_internal.h"
#include "store/url.h"

enum {
    SHORT_READ_ATTEMPTS = 3,
    /* One connection to a cloud store carries under 100 MB a second, so long reads take several. */
    PIECE_SIZE = 8 << 20,
    PIECES_IN_FLIGHT = 8,
};

/* A count that starts the text, or -1. */
static int64_t parse_count(const char *text)
{
    return text && lp_is_digit(text[0]) ? strtoll(text, NULL, 10) : -1;
}

static int64_t range_start(lp_range range, int64_t size)
{
    if (range.offset != LP_FROM_END) {
        return LP_MIN(range.offset, size);
    }
    return (uint64_t)size > range.length ? size - (int64_t)range.length : 0;
}

static size_t range_length(lp_range range, int64_t size)
{
    return LP_MIN(range.length, (size_t)(size - range_start(range, size)));
}

static void set_range_header(lp_http_call *call, lp_range range)
{
    if (range.offset == LP_FROM_END) {
        lp_http_format_header(call, "range", "bytes=-%zu", LP_MIN(range.length, (size_t)INT64_MAX));
    } else if (range.length <= (uint64_t)(INT64_MAX - range.offset)) {
        lp_http_format_header(call, "range", "bytes=%" PRId64 "-%" PRId64, range.offset,
                              range.offset + (int64_t)range.length - 1);
    } else if (range.offset > 0) {
        lp_http_format_header(call, "range", "bytes=%" PRId64 "-", range.offset);
    }
}

/* A server may ignore the header, and send everything. */
static void keep_range(lp_buffer *sink, size_t start, lp_range range, int64_t size)
{
    const size_t length = range_length(range, size);
    if (length > 0 && range_start(range, size) > 0) {
        memmove(sink->data + start, sink->data + start + range_start(range, size), length);
    }
    sink->len = start + length;
}

lp_status lp_object_send_read(lp_http *http, lp_http_call *call, lp_range range,
                              int64_t *object_size, lp_error *err)
{
    const size_t start = call->sink->len;
    set_range_header(call, range);
    LP_TRY(lp_http_send(http, call, err));
    const char *content_range = lp_http_reply_header(call, "content-range");
    const char *slash = content_range ? strchr(content_range, '/') : NULL;
    if (call->status == 206 || call->status == 416) {
        *object_size = parse_count(slash ? slash + 1 : NULL);
    } else if (lp_http_succeeded(call) && lp_http_reply_is_framed(call)) {
        *object_size = (int64_t)(call->sink->len - start);
        keep_range(call->sink, start, range, *object_size);
    } else if (lp_http_succeeded(call)) {
        *object_size = -1;
    }
    if (call->status == 206 && *object_size > 0 &&
        parse_count(strpbrk(content_range, "0123456789")) != range_start(range, *object_size)) {
        return lp_fail(err, LP_IO, "the server sent another range than was asked for (%s)",
                       content_range);
    }
    return LP_OK;
}

lp_status lp_object_from_headers(const lp_http_call *call, lp_object *out, lp_error *err)
{
    out->size = parse_count(lp_http_reply_header(call, "content-length"));
    if (out->size < 0 ||
        !lp_parse_http_date(lp_http_reply_header(call, "last-modified"), &out->modified_ms)) {
        return lp_fail(err, LP_IO, "the reply does not tell its size and time");
    }
    return LP_OK;
}

lp_status lp_object_head(lp_object_store *self, const lp_address *address, lp_object *out,
                         lp_error *err)
{
    lp_http_call call = {0};
    *out = (lp_object){0};
    const lp_status status = self->requests->head(self, &call, address, out, err);
    out->location = address->location;
    lp_http_release(&call);
    return status;
}

static lp_status ask_size(lp_object_store *self, const lp_address *address, int64_t *size,
                          lp_error *err)
{
    lp_object object;
    LP_TRY(lp_object_head(self, address, &object, err));
    *size = object.size;
    return LP_OK;
}

static lp_status read_once(lp_object_store *self, const lp_address *address, lp_range range,
                           lp_buffer *out, int64_t *size, lp_error *err)
{
    lp_http_call call = {.sink = out};
    *size = -1;
    const lp_status status = self->requests->read(self, &call, address, range, size, err);
    lp_http_release(&call);
    return status == LP_OK && *size < 0 ? ask_size(self, address, size, err) : status;
}

static lp_status read_exactly(lp_object_store *self, const lp_address *address, lp_range range,
                              lp_buffer *out, int64_t *size, lp_error *err)
{
    const size_t start = out->len;
    for (int attempt = 1;; attempt++) {
        LP_TRY(read_once(self, address, range, out, size, err));
        if (out->len - start == range_length(range, *size)) {
            return LP_OK;
        }
        if (attempt == SHORT_READ_ATTEMPTS) {
            return lp_fail(err, LP_IO, "the server sent %zu bytes of %zu", out->len - start,
                           range_length(range, *size));
        }
        out->len = start;
        lp_clock_back_off(attempt, 20, 200);
    }
}

typedef struct {
    lp_object_store *store;
    const lp_address *address;
    lp_range range;
    uint8_t *into;
    atomic_int_least64_t object_size;
} long_read;

static lp_status read_piece(void *argument, size_t index, lp_error *err)
{
    long_read *whole = argument;
    const size_t skipped = index * PIECE_SIZE;
    const lp_range range = {.offset = whole->range.offset + (int64_t)skipped,
                            .length = LP_MIN(whole->range.length - skipped, PIECE_SIZE)};
    lp_buffer piece = {0};
    int64_t size;
    const lp_status status = read_exactly(whole->store, whole->address, range, &piece, &size, err);
    if (status == LP_OK && piece.len > 0) {
        memcpy(whole->into + skipped, piece.data, piece.len);
    }
    if (status == LP_OK) {
        atomic_store(&whole->object_size, size);
    }
    lp_buffer_release(&piece);
    return status;
}

/* Each piece in flight has a buffer of its own, so this is for when memory is plentiful. */
static size_t pieces_in_flight(const lp_object_store *self, lp_range range)
{
    if (range.offset == LP_FROM_END || range.length < 2 * (size_t)PIECE_SIZE ||
        range.length > lp_memory_available() / 2 || lp_pool_threads(self->context->io) == 1) {
        return 1;
    }
    return LP_MIN(lp_memory_available() / 16 / PIECE_SIZE, PIECES_IN_FLIGHT);
}

static lp_status read_range(lp_object_store *self, const lp_address *address, lp_range range,
                            lp_buffer *out, int64_t *size, lp_error *err)
{
    if (range.length == 0) {
        return ask_size(self, address, size, err);
    }
    if (range.offset == LP_FROM_END && !self->requests->reads_from_end) {
        LP_TRY(ask_size(self, address, size, err));
        if (*size == 0) {
            return LP_OK;
        }
        range = (lp_range){range_start(range, *size), range_length(range, *size)};
    }
    const size_t width = pieces_in_flight(self, range);
    if (width <= 1) {
        return read_exactly(self, address, range, out, size, err);
    }
    long_read whole = {.store = self, .address = address, .range = range};
    LP_TRY_ALLOC(whole.into = lp_buffer_reserve(out, range.length), err);
    lp_batch batch;
    lp_batch_start(&batch, self->context->io, (range.length + PIECE_SIZE - 1) / PIECE_SIZE, width,
                   read_piece, &whole);
    LP_TRY(lp_batch_wait(&batch, err));
    *size = atomic_load(&whole.object_size);
    out->len += range_length(range, *size);
    return LP_OK;
}

lp_status lp_object_read(lp_store *store, const char *location, int64_t offset, size_t length,
                         lp_buffer *out, int64_t *object_size, lp_error *err)
{
    const size_t start = out->len;
    lp_arena arena = {0};
    lp_address address;
    lp_status status = lp_address_parse(location, &arena, &address, err);
    if (status == LP_OK && address.key[0] == '\0') {
        status = lp_fail(err, LP_IO, "it is a folder");
    }
    if (status == LP_OK) {
        status = read_range(lp_object_store_of(store), &address, (lp_range){offset, length}, out,
                            object_size, err);
    }
    lp_arena_release(&arena);
    out->len = status == LP_OK ? out->len : start;
    return lp_object_report(status, "read", location, err);
}

lp_status lp_object_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    int64_t size;
    return lp_object_read(store, location, 0, LP_WHOLE_OBJECT, out, &size, err);
}
