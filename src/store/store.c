/*
 * store.c: the store that hands each call to the backend for its location's scheme, opened with
 * the settings that hold at that location.
 */
#include "store/store.h"

#include <pthread.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "store/aws/s3.h"
#include "store/azure/azure.h"
#include "store/commit_safety.h"
#include "store/gcs/gcs.h"
#include "store/hdfs/hdfs.h"
#include "store/local.h"
#include "store/location.h"

typedef struct {
    const char *schemes[8]; /* the empty one stands for a bare path */

    /* Runs on first use, and makes no request. Both the context and the settings outlive it. */
    lp_status (*open)(lp_context *context, const lp_properties *settings, lp_store **out,
                      lp_error *err);
} route;

static const route routes[] = {
    {{"abfs", "abfss", "az", "wasb", "wasbs"}, lp_azure_store_open},
    {{"gs", "gcs"}, lp_gcs_store_open},
    {{"hdfs", "webhdfs", "swebhdfs"}, lp_hdfs_store_open},
    {{"", "file"}, lp_local_store_open},
    {{"s3", "s3a", "s3n"}, lp_s3_store_open},
};

enum { RENEW_EARLY_MS = 10 * 60 * 1000, RENEW_AGAIN_MS = 10 * 1000 };

/* A replaced scope is kept until the store is destroyed: calls may still be using its backends. */
typedef struct scope {
    lp_store_scope given; /* without its settings */
    lp_properties settings;
    int64_t renew_at_ms;
    bool replaced;
    lp_store *backends[LP_COUNT(routes)];
    struct scope *older;
} scope;

typedef struct {
    lp_store base;
    lp_context *context;
    lp_context own_context;
    pthread_mutex_t lock;

    /* Guarded by the lock. */
    lp_arena arena;
    scope *newest;
    scope opened_with;
} router;

static const route *find_route(const char *location)
{
    const lp_cursor scheme = lp_location_scheme(location);
    for (size_t i = 0; i < LP_COUNT(routes); i++) {
        for (size_t j = 0; j < LP_COUNT(routes[i].schemes) && routes[i].schemes[j]; j++) {
            if (lp_cursor_is_word(scheme, routes[i].schemes[j])) {
                return &routes[i];
            }
        }
    }
    return NULL;
}

static const char *after_scheme(const char *location)
{
    return location + lp_location_scheme(location).len;
}

static bool covers(const char *prefix, const char *location)
{
    const char *folder = after_scheme(prefix);
    const char *rest = after_scheme(location);
    const size_t length = strlen(folder);
    return length == 0 ||
           (strncmp(folder, rest, length) == 0 && find_route(prefix) == find_route(location) &&
            (folder[length - 1] == '/' || rest[length] == '/' || rest[length] == '\0'));
}

static scope *find_scope(router *self, const char *location)
{
    scope *best = NULL;
    for (scope *s = self->newest; s; s = s->older) {
        if (!s->replaced && covers(s->given.prefix, location) &&
            (!best ||
             strlen(after_scheme(s->given.prefix)) > strlen(after_scheme(best->given.prefix)))) {
            best = s;
        }
    }
    return best ? best : &self->opened_with;
}

static bool copy_settings(router *self, const lp_properties *from, lp_properties *into)
{
    for (size_t i = 0; from && i < from->count; i++) {
        if (!lp_properties_set(into, &self->arena, from->items[i].key, from->items[i].value)) {
            return false;
        }
    }
    return true;
}

static bool lay_settings(router *self, const lp_properties *below, const lp_properties *above,
                         lp_properties *out)
{
    /* New keys do not go with the old keys' token or role. */
    static lp_property unset[] = {{"s3.session-token", ""}, {"s3.role-arn", ""}};
    const lp_properties with_new_keys = {.items = unset, .count = LP_COUNT(unset)};
    const bool has_new_keys = lp_properties_get(above, "s3.access-key-id");
    /* What the user said of this one run holds over what a catalog says. */
    const char *safety = lp_properties_get(&self->opened_with.settings, LP_COMMIT_SAFETY);
    return copy_settings(self, below, out) &&
           copy_settings(self, has_new_keys ? &with_new_keys : NULL, out) &&
           copy_settings(self, above, out) &&
           (!safety || lp_properties_set(out, &self->arena, LP_COMMIT_SAFETY, safety));
}

static void withdraw(router *self, const char *prefix)
{
    for (scope *s = self->newest; s; s = s->older) {
        s->replaced |= strcmp(s->given.prefix, prefix) == 0;
    }
}

static lp_status add_scope(router *self, const lp_store_scope *given, const lp_properties *below,
                           lp_error *err)
{
    scope *added = LP_NEW(&self->arena, scope, 1);
    LP_TRY_ALLOC(added, err);
    added->given = *given;
    added->given.settings = NULL;
    LP_TRY_ALLOC(added->given.prefix = lp_arena_text(&self->arena, given->prefix), err);
    LP_TRY_ALLOC(lay_settings(self, below, given->settings, &added->settings), err);
    const int64_t now = lp_clock_now_ms();
    const int64_t early = LP_MIN((given->expires_ms - now) / 2, RENEW_EARLY_MS);
    added->renew_at_ms = LP_MAX(given->expires_ms - early, now + 1000);
    withdraw(self, given->prefix);
    added->older = self->newest;
    self->newest = added;
    return LP_OK;
}

/* If renewing fails, the old settings serve until they expire. */
static lp_status renew_if_due(router *self, scope *old, lp_error *err)
{
    if (!old->given.renew || old->given.expires_ms == 0 || lp_clock_now_ms() < old->renew_at_ms) {
        return LP_OK;
    }
    lp_properties settings = {0};
    lp_store_scope next = old->given;
    next.settings = &settings;
    const lp_status status =
        next.renew(next.argument, &self->arena, &settings, &next.expires_ms, err);
    if (status == LP_OK) {
        return add_scope(self, &next, &old->settings, err);
    }
    const int64_t now = lp_clock_now_ms();
    old->renew_at_ms = LP_MIN(now + RENEW_AGAIN_MS, old->given.expires_ms);
    return now < old->given.expires_ms ? LP_OK : status;
}

static lp_status open_backend(router *self, const route *way, const char *location, lp_store **out,
                              lp_error *err)
{
    LP_TRY_NOTE(renew_if_due(self, find_scope(self, location), err), err,
                "renewing the credentials for %s", location);
    scope *found = find_scope(self, location);
    lp_store **backend = &found->backends[way - routes];
    if (!*backend) {
        lp_store *opened;
        LP_TRY_NOTE(way->open(self->context, &found->settings, &opened, err), err, "opening %s",
                    location);
        *backend = opened;
    }
    *out = *backend;
    return LP_OK;
}

static lp_status find_backend(lp_store *store, const char *location, lp_store **out, lp_error *err)
{
    router *self = (router *)store;
    const route *way = find_route(location);
    if (!way) {
        return lp_fail(err, LP_REFUSED, "%.*s: locations are not supported (%s)",
                       (int)lp_location_scheme(location).len, location, location);
    }
    pthread_mutex_lock(&self->lock);
    const lp_status status = open_backend(self, way, location, out, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static lp_status route_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->get(to, location, out, err);
}

static lp_status route_read(lp_store *store, const char *location, int64_t offset, size_t length,
                            lp_buffer *out, int64_t *object_size, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->read(to, location, offset, length, out, object_size, err);
}

static lp_status route_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->stat(to, location, out, err);
}

static lp_status route_list(lp_store *store, const char *folder, bool recursive,
                            lp_object_visitor visit, void *argument, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, folder, &to, err));
    return to->ops->list(to, folder, recursive, visit, argument, err);
}

static lp_status route_create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->create(to, location, body, err);
}

static lp_status route_replace(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->replace(to, location, body, err);
}

static lp_status route_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->upload(to, location, out, err);
}

/* Neighbours of one backend go to it together, so that it can delete them in bulk. */
static lp_status remove_neighbours(lp_store *store, const char *const *locations, size_t count,
                                   bool *removed, size_t *tried, lp_error *err)
{
    lp_store *to;
    lp_store *next;
    *tried = 1;
    LP_TRY(find_backend(store, locations[0], &to, err));
    while (*tried < count && find_backend(store, locations[*tried], &next, err) == LP_OK &&
           next == to) {
        ++*tried;
    }
    return to->ops->remove(to, locations, *tried, removed, err);
}

static lp_status route_remove(lp_store *store, const char *const *locations, size_t count,
                              bool *removed, lp_error *err)
{
    lp_status first_failure = LP_OK;
    lp_error later_error;
    if (removed) {
        memset(removed, 0, count * sizeof *removed);
    }
    for (size_t start = 0, tried = 0; start < count; start += tried) {
        const lp_status status = remove_neighbours(store, locations + start, count - start,
                                                   removed ? removed + start : NULL, &tried,
                                                   first_failure == LP_OK ? err : &later_error);
        first_failure = first_failure == LP_OK ? status : first_failure;
    }
    return first_failure;
}

/* For a call on two locations. */
static lp_status find_shared_backend(lp_store *store, const char *one, const char *other,
                                     lp_store **out, lp_error *err)
{
    lp_store *second;
    LP_TRY(find_backend(store, one, out, err));
    LP_TRY(find_backend(store, other, &second, err));
    return *out == second ? LP_OK
                          : lp_fail(err, LP_REFUSED, "%s and %s are not in one store", one, other);
}

static lp_status route_copy(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    lp_store *both;
    LP_TRY(find_shared_backend(store, from->location, to, &both, err));
    return both->ops->copy(both, from, to, err);
}

static lp_status route_remove_unchanged(lp_store *store, const lp_object *listed, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, listed->location, &to, err));
    return to->ops->remove_unchanged
               ? to->ops->remove_unchanged(to, listed, err)
               : lp_fail(err, LP_REFUSED, "%s cannot be deleted on condition", listed->location);
}

static lp_status route_move(lp_store *store, const char *from, const char *to, lp_error *err)
{
    lp_store *both;
    LP_TRY(find_shared_backend(store, from, to, &both, err));
    return both->ops->move(both, from, to, err);
}

static lp_status route_exchange(lp_store *store, const char *one, const char *other, lp_error *err)
{
    lp_store *both;
    LP_TRY(find_shared_backend(store, one, other, &both, err));
    return both->ops->exchange
               ? both->ops->exchange(both, one, other, err)
               : lp_fail(err, LP_REFUSED, "the store of %s cannot exchange folders", one);
}

static lp_status route_resolve(lp_store *store, const char *location, lp_arena *arena,
                               const char **out, lp_error *err)
{
    lp_store *to;
    LP_TRY(find_backend(store, location, &to, err));
    return to->ops->resolve(to, location, arena, out, err);
}

static bool route_is_remote(lp_store *store, const char *location)
{
    lp_store *to;
    lp_error ignored;
    return find_backend(store, location, &to, &ignored) == LP_OK &&
           to->ops->is_remote(to, location);
}

static lp_status configure(lp_store *store, const lp_store_scope *given, lp_error *err)
{
    router *self = (router *)store;
    lp_status status = LP_OK;
    pthread_mutex_lock(&self->lock);
    if (!given->extends) {
        withdraw(self, given->prefix);
    }
    if (given->settings) {
        const scope *below = find_scope(self, given->prefix);
        lp_store_scope added = given->pins ? below->given : *given;
        added.prefix = given->prefix;
        added.settings = given->settings;
        status = add_scope(self, &added, &below->settings, err);
    }
    pthread_mutex_unlock(&self->lock);
    return status;
}

static const char *find_setting(lp_store *store, const char *location, const char *key)
{
    router *self = (router *)store;
    pthread_mutex_lock(&self->lock);
    const char *value = lp_properties_get(&find_scope(self, location)->settings, key);
    pthread_mutex_unlock(&self->lock);
    return value;
}

static void close_backends(const scope *owner)
{
    for (size_t i = 0; i < LP_COUNT(routes); i++) {
        if (owner->backends[i]) {
            owner->backends[i]->ops->destroy(owner->backends[i]);
        }
    }
}

static void destroy_router(lp_store *store)
{
    router *self = (router *)store;
    for (const scope *s = self->newest; s; s = s->older) {
        close_backends(s);
    }
    close_backends(&self->opened_with);
    pthread_mutex_destroy(&self->lock);
    lp_arena_release(&self->arena);
    lp_free(self);
}

lp_status lp_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                        lp_error *err)
{
    static const lp_store_ops ops = {
        .get = route_get,
        .read = route_read,
        .stat = route_stat,
        .list = route_list,
        .create = route_create,
        .replace = route_replace,
        .upload = route_upload,
        .remove = route_remove,
        .remove_unchanged = route_remove_unchanged,
        .copy = route_copy,
        .move = route_move,
        .exchange = route_exchange,
        .resolve = route_resolve,
        .is_remote = route_is_remote,
        .configure = configure,
        .setting = find_setting,
        .destroy = destroy_router,
    };
    router *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->base.ops = &ops;
    self->context = context ? context : &self->own_context;
    pthread_mutex_init(&self->lock, NULL);
    if (!copy_settings(self, settings, &self->opened_with.settings)) {
        destroy_router(&self->base);
        return lp_no_memory(err);
    }
    *out = &self->base;
    return LP_OK;
}
