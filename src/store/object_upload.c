/*
 * object_upload.c: an object written as a stream. The writer fills one part while I/O threads send
 * the parts before it. A part is sent only when a byte follows it, so the last one is known.
 */
#include "store/object_internal.h"

enum {
    PART_SIZE = 8 << 20,
    LEAST_PART_SIZE = 5 << 20,
    /* S3 takes 10,000 parts, so those of a huge object grow. */
    PARTS_BEFORE_DOUBLING = 2500,
    SLOTS = 5,
};

typedef struct object_upload object_upload;

typedef struct {
    object_upload *upload;
    lp_buffer bytes;
    lp_upload_part part;
    lp_http_call call;
    lp_batch sending;
} slot;

struct object_upload {
    lp_upload base;
    lp_object_store *store;
    lp_arena arena;
    lp_multipart multipart;
    slot slots[SLOTS]; /* part n is in slot n % SLOTS */
    size_t started;
    lp_texts tags; /* of the parts that have arrived */
    int64_t size;  /* of the parts that have been started */
    bool has_begun;
    bool may_exist;
    bool is_finished;
    lp_status failure;
    lp_error error;
};

static size_t part_size(const object_upload *self)
{
    const size_t first = lp_memory_limit() < 32 * (size_t)PART_SIZE ? LEAST_PART_SIZE : PART_SIZE;
    return first << LP_MIN(self->started / PARTS_BEFORE_DOUBLING, 8);
}

static slot *filling(object_upload *self)
{
    return &self->slots[self->started % SLOTS];
}

static lp_status send_part(void *argument, size_t index, lp_error *err)
{
    (void)index;
    slot *s = argument;
    lp_object_store *store = s->upload->store;
    const lp_status status =
        store->requests->put_part(store, &s->call, &s->upload->multipart, &s->part, err);
    lp_buffer_release(&s->bytes);
    return status;
}

static lp_status await_oldest(object_upload *self, lp_error *err)
{
    slot *s = &self->slots[self->tags.count % SLOTS];
    LP_TRY(lp_batch_wait(&s->sending, err));
    const char *tag = lp_arena_text(&self->arena, s->part.tag ? s->part.tag : "");
    lp_http_release(&s->call);
    LP_TRY_ALLOC(tag && LP_PUSH(&self->arena, &self->tags, tag), err);
    return LP_OK;
}

static lp_status await_all_but(object_upload *self, size_t count, lp_error *err)
{
    while (self->started - self->tags.count > count) {
        LP_TRY(await_oldest(self, err));
    }
    return LP_OK;
}

static lp_status begin(object_upload *self, lp_error *err)
{
    lp_object_store *store = self->store;
    lp_http_call call = {0};
    const lp_status status = store->requests->begin_parts
                                 ? store->requests->begin_parts(store, &call, &self->multipart, err)
                                 : LP_OK;
    self->has_begun = status == LP_OK;
    lp_arena_adopt(&self->arena, &call.arena);
    lp_http_release(&call);
    return status;
}

static lp_status start_part(object_upload *self, bool is_last, lp_error *err)
{
    if (!self->has_begun) {
        LP_TRY(begin(self, err));
    }
    if (self->store->requests->parts_in_order) {
        LP_TRY(await_all_but(self, 0, err));
    }
    slot *s = filling(self);
    s->upload = self;
    s->part = (lp_upload_part){.number = self->started++,
                               .offset = self->size,
                               .bytes = lp_buffer_bytes(&s->bytes),
                               .is_last = is_last};
    self->size += (int64_t)s->bytes.len;
    lp_batch_start_detached(&s->sending, self->store->context->io, 1, 1, send_part, s);

    /* Parts in flight are a luxury: with little memory left, wait for them instead. */
    const size_t affordable = lp_memory_available() / 8 / part_size(self);
    return await_all_but(self, LP_MIN(affordable, SLOTS - 1), err);
}

static lp_status append(object_upload *self, lp_cursor bytes, lp_error *err)
{
    while (bytes.len > 0) {
        if (filling(self)->bytes.len == part_size(self)) {
            LP_TRY(start_part(self, false, err));
        }
        lp_buffer *part = &filling(self)->bytes;
        const size_t room = part_size(self) - part->len;
        const size_t taken = LP_MIN(bytes.len, room);
        if (self->started > 0 || part->len + taken > part_size(self) / 2) {
            lp_buffer_reserve(part, room);
        }
        lp_buffer_append(part, bytes.data, taken);
        LP_TRY(lp_buffer_check(part, err));
        bytes = lp_cursor_of(bytes.data + taken, bytes.len - taken);
    }
    return LP_OK;
}

/* An upload that has lost bytes stays failed. */
static lp_status conclude(object_upload *self, lp_status status, lp_error *err)
{
    if (self->failure == LP_OK && status != LP_OK) {
        self->failure = lp_object_report(status, "write", self->multipart.address.location, err);
        self->error = *err;
    }
    if (self->failure != LP_OK) {
        *err = self->error;
    }
    return self->failure;
}

static lp_status write_upload(lp_upload *upload, const lp_cursor *parts, size_t count,
                              lp_error *err)
{
    object_upload *self = (object_upload *)upload;
    lp_status status = self->failure;
    for (size_t i = 0; i < count && status == LP_OK; i++) {
        status = append(self, parts[i], err);
    }
    return conclude(self, status, err);
}

static lp_status put_whole(object_upload *self, lp_http_call *call, lp_error *err)
{
    return self->store->requests->put(self->store, call, &self->multipart.address,
                                      lp_buffer_bytes(&filling(self)->bytes), false, err);
}

static lp_status join_parts(object_upload *self, lp_http_call *call, lp_error *err)
{
    LP_TRY(start_part(self, true, err));
    LP_TRY(await_all_but(self, 0, err));
    const lp_status status = self->store->requests->finish_parts(
        self->store, call, &self->multipart, self->tags.items, self->tags.count, err);

    /* If the reply was lost, the retry finds no such upload. The name is ours alone. */
    lp_object found;
    lp_error ignored;
    const bool has_landed =
        status != LP_OK && call->maybe_applied &&
        lp_object_head(self->store, &self->multipart.address, &found, &ignored) == LP_OK &&
        found.size == self->size;
    return has_landed ? LP_OK : status;
}

static lp_status finish_upload(lp_upload *upload, lp_error *err)
{
    object_upload *self = (object_upload *)upload;
    lp_status status = self->failure;
    if (status == LP_OK) {
        lp_http_call call = {0};
        status = self->started == 0 ? put_whole(self, &call, err) : join_parts(self, &call, err);
        self->may_exist = call.maybe_applied;
        lp_http_release(&call);
    }
    self->is_finished = status == LP_OK;
    return conclude(self, status, err);
}

static void discard(object_upload *self)
{
    lp_object_store *store = self->store;
    lp_error ignored;
    if (self->has_begun && store->requests->abort_parts) {
        lp_http_call call = {0};
        store->requests->abort_parts(store, &call, &self->multipart, &ignored);
        lp_http_release(&call);
    }
    if (self->may_exist) {
        store->base.ops->remove(&store->base, &self->multipart.address.location, 1, NULL, &ignored);
    }
}

static void close_upload(lp_upload *upload)
{
    object_upload *self = (object_upload *)upload;
    for (size_t i = 0; i < SLOTS; i++) {
        lp_batch_abandon(&self->slots[i].sending);
        lp_buffer_release(&self->slots[i].bytes);
        lp_http_release(&self->slots[i].call);
    }
    if (!self->is_finished) {
        discard(self);
    }
    lp_arena_release(&self->arena);
    lp_free(self);
}

lp_status lp_object_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err)
{
    object_upload *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->base = (lp_upload){.write = write_upload, .finish = finish_upload, .close = close_upload};
    self->store = lp_object_store_of(store);
    const char *kept = lp_arena_text(&self->arena, location);
    const lp_status status =
        kept ? lp_address_parse(kept, &self->arena, &self->multipart.address, err)
             : lp_no_memory(err);
    if (status != LP_OK) {
        close_upload(&self->base);
        return status;
    }
    *out = &self->base;
    return LP_OK;
}
