/*
 * object.c: addresses, writing whole objects, and deleting.
 */
#include <pthread.h>

#include "store/location.h"
#include "store/object_internal.h"

enum { REMOVALS_IN_FLIGHT = 32, BULK_REMOVALS_IN_FLIGHT = 4 };

lp_status lp_address_parse(const char *location, lp_arena *arena, lp_address *out, lp_error *err)
{
    const char *rest = location + lp_location_scheme(location).len;
    /* Hadoop spells a location without a host as "hdfs:/path". */
    const char *authority = lp_starts_with(rest, "://") ? rest + 3 : rest + 1;
    const size_t length = strcspn(authority, "/");
    *out = (lp_address){.location = location,
                        .authority = lp_arena_copy(arena, lp_cursor_of(authority, length)),
                        .key = authority + length + (authority[length] == '/')};
    LP_TRY_ALLOC(out->authority, err);
    return LP_OK;
}

lp_status lp_object_report(lp_status status, const char *action, const char *location,
                           lp_error *err)
{
    if (status != LP_OK && status != LP_CANCELLED && status != LP_NO_MEMORY) {
        char cause[LP_ERROR_TEXT_SIZE];
        lp_error_set(err, "cannot %s %s: %s", action, location, lp_error_text(err, cause));
    }
    return status;
}

static lp_status put(lp_store *store, const char *location, lp_cursor body, bool if_absent,
                     bool *maybe_applied, lp_error *err)
{
    lp_object_store *self = lp_object_store_of(store);
    lp_http_call call = {.is_commit = if_absent};
    lp_arena arena = {0};
    lp_address address;
    lp_status status = lp_address_parse(location, &arena, &address, err);
    if (status == LP_OK) {
        status = self->requests->put(self, &call, &address, body, if_absent, err);
    }
    *maybe_applied = call.maybe_applied;
    lp_http_release(&call);
    lp_arena_release(&arena);
    return lp_object_report(status, "write", location, err);
}

/*
 * An attempt got no answer, so what is there decides. Another's object also keeps ours from ever
 * landing. If there is none, ours may still be on its way.
 */
static lp_status settle_create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_buffer found = {0};
    lp_error ignored;
    const bool is_there = lp_object_get(store, location, &found, &ignored) == LP_OK;
    const bool is_ours = lp_cursor_equal(lp_buffer_bytes(&found), body);
    lp_buffer_release(&found);
    if (!is_there) {
        lp_error_note(err, "the write may have landed, or still may");
        return LP_OUTCOME_UNKNOWN;
    }
    return is_ours ? LP_OK : lp_fail(err, LP_CONFLICT, "cannot write %s: it exists", location);
}

static lp_status create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    bool maybe_applied;
    const lp_status status = put(store, location, body, true, &maybe_applied, err);
    return status != LP_OK && maybe_applied ? settle_create(store, location, body, err) : status;
}

static lp_status replace(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    bool maybe_applied;
    return put(store, location, body, false, &maybe_applied, err);
}

typedef struct {
    lp_object_store *store;
    lp_address *addresses;
    bool *removed;
    LP_LIST(size_t) starts; /* of each batch, and then the end of the last */
    pthread_mutex_t lock;

    /* Guarded by the lock. */
    size_t first_failed;
    lp_status status;
    lp_error *err;
} removal;

static lp_status remove_batch(void *argument, size_t index, lp_error *err)
{
    removal *r = argument;
    size_t at = r->starts.items[index];
    const size_t end = r->starts.items[index + 1];
    lp_http_call call = {0};
    const lp_status status = r->store->requests->remove(r->store, &call, r->addresses + at,
                                                        end - at, r->removed + at, err);
    const bool was_unanswered = call.status == 0;
    lp_http_release(&call);
    if (status == LP_OK) {
        return LP_OK;
    }
    while (at + 1 < end && r->removed[at]) {
        at++;
    }
    pthread_mutex_lock(&r->lock);
    if (at < r->first_failed) {
        r->first_failed = at;
        r->status = lp_object_report(status, "delete", r->addresses[at].location, err);
        *r->err = *err;
    }
    pthread_mutex_unlock(&r->lock);
    /* A refusal does not stop the other batches; a server that is gone does. */
    return was_unanswered ? status : LP_OK;
}

static lp_status plan_removal(removal *r, const char *const *locations, size_t count,
                              lp_arena *arena, lp_error *err)
{
    LP_TRY_ALLOC(r->addresses = LP_NEW(arena, lp_address, count), err);
    LP_TRY_ALLOC(r->removed = r->removed ? r->removed : LP_NEW(arena, bool, count), err);
    memset(r->removed, 0, count * sizeof *r->removed);
    for (size_t i = 0, start = 0; i < count; i++) {
        LP_TRY(lp_address_parse(locations[i], arena, &r->addresses[i], err));
        /* To some services, deleting the empty key is deleting the bucket. */
        if (r->addresses[i].key[0] == '\0') {
            return lp_fail(err, LP_IO, "cannot delete %s: it is a folder", locations[i]);
        }
        if (i == 0 || i - start >= r->store->requests->remove_batch ||
            strcmp(r->addresses[i].authority, r->addresses[start].authority) != 0) {
            LP_TRY_ALLOC(LP_PUSH(arena, &r->starts, start = i), err);
        }
    }
    LP_TRY_ALLOC(LP_PUSH(arena, &r->starts, count), err);
    return LP_OK;
}

static lp_status remove_all(lp_store *store, const char *const *locations, size_t count,
                            bool *removed, lp_error *err)
{
    lp_arena arena = {0};
    removal r = {.store = lp_object_store_of(store),
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .first_failed = SIZE_MAX,
                 .err = err};
    r.removed = removed;
    r.status = plan_removal(&r, locations, count, &arena, err);
    if (r.status == LP_OK) {
        const bool is_bulk = r.store->requests->remove_batch > 1;
        lp_batch batch;
        lp_error reported;
        lp_batch_start(&batch, r.store->context->io, r.starts.count - 1,
                       is_bulk ? BULK_REMOVALS_IN_FLIGHT : REMOVALS_IN_FLIGHT, remove_batch, &r);
        lp_batch_wait(&batch, &reported);
    }
    lp_arena_release(&arena);
    return r.status;
}

static lp_status remove_unchanged(lp_store *store, const lp_object *listed, lp_error *err)
{
    lp_object_store *self = lp_object_store_of(store);
    lp_http_call call = {0};
    lp_arena arena = {0};
    lp_address address;
    lp_status status = lp_address_parse(listed->location, &arena, &address, err);
    if (status == LP_OK) {
        status = self->requests->remove_unchanged
                     ? self->requests->remove_unchanged(self, &call, &address, listed, err)
                     : lp_fail(err, LP_REFUSED, "the store has no condition for that");
    }
    lp_http_release(&call);
    lp_arena_release(&arena);
    return lp_object_report(status, "delete", listed->location, err);
}

static lp_status send_transfer(lp_object_store *self, lp_http_call *call, const lp_object *from,
                               const char *to, bool is_move, lp_arena *arena, lp_error *err)
{
    const lp_object_requests *requests = self->requests;
    lp_address source;
    lp_address target;
    LP_TRY(lp_address_parse(from->location, arena, &source, err));
    LP_TRY(lp_address_parse(to, arena, &target, err));
    if (is_move && requests->move) {
        return requests->move(self, call, &source, &target, err);
    }
    return !is_move && requests->copy
               ? requests->copy(self, call, &source, from->size, &target, err)
               : lp_fail(err, LP_REFUSED, "the store has no such request");
}

static lp_status transfer(lp_store *store, const lp_object *from, const char *to, bool is_move,
                          lp_error *err)
{
    lp_http_call call = {0};
    lp_arena arena = {0};
    const lp_status status =
        send_transfer(lp_object_store_of(store), &call, from, to, is_move, &arena, err);
    lp_http_release(&call);
    lp_arena_release(&arena);
    return lp_object_report(status, is_move ? "move" : "copy", from->location, err);
}

static lp_status copy(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    return transfer(store, from, to, false, err);
}

static lp_status move(lp_store *store, const char *from, const char *to, lp_error *err)
{
    return transfer(store, &(lp_object){.location = from}, to, true, err);
}

static lp_status resolve(lp_store *store, const char *location, lp_arena *arena, const char **out,
                         lp_error *err)
{
    lp_object_store *self = lp_object_store_of(store);
    lp_address address;
    LP_TRY(lp_address_parse(location, arena, &address, err));
    lp_buffer spelled = {0};
    self->requests->spell_root(self, &address, &spelled);
    lp_buffer_format(&spelled, "/%s", address.key);
    *out = spelled.failed ? NULL : lp_location_trim(arena, lp_buffer_string(&spelled));
    lp_buffer_release(&spelled);
    LP_TRY_ALLOC(*out, err);
    return LP_OK;
}

static bool is_remote(lp_store *store, const char *location)
{
    (void)store;
    (void)location;
    return true;
}

static void destroy(lp_store *store)
{
    lp_object_store *self = lp_object_store_of(store);
    self->requests->destroy(self);
}

void lp_object_store_init(lp_object_store *store, const lp_object_requests *requests,
                          lp_context *context)
{
    static const lp_store_ops ops = {
        .get = lp_object_get,
        .read = lp_object_read,
        .stat = lp_object_stat,
        .list = lp_object_list,
        .create = create,
        .replace = replace,
        .upload = lp_object_upload,
        .remove = remove_all,
        .remove_unchanged = remove_unchanged,
        .copy = copy,
        .move = move,
        .resolve = resolve,
        .is_remote = is_remote,
        .destroy = destroy,
    };
    *store = (lp_object_store){.base.ops = &ops, .requests = requests, .context = context};
}
