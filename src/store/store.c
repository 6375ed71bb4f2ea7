/*
 * store.c: the store that hands each call to the backend for its location's scheme.
 */
#include "store/store.h"

#include "base/ascii.h"
#include "store/local.h"
#include "store/location.h"

typedef struct {
    const char *schemes[4]; /* the empty one stands for a bare path */
    lp_status (*open)(lp_store **out, lp_error *err);
} route;

/* Opening a backend must be cheap: it connects when it is first used. */
static const route routes[] = {
    {{"", "file"}, lp_local_store_open},
};

typedef struct {
    lp_store base;
    lp_store *backends[LP_COUNT(routes)];
} router;

static lp_store *find_backend(lp_store *store, const char *location)
{
    const lp_cursor scheme = lp_location_scheme(location);
    for (size_t i = 0; i < LP_COUNT(routes); i++) {
        for (size_t j = 0; j < LP_COUNT(routes[i].schemes) && routes[i].schemes[j]; j++) {
            if (lp_cursor_is_word(scheme, routes[i].schemes[j])) {
                return ((router *)store)->backends[i];
            }
        }
    }
    return NULL;
}

static lp_status refuse_scheme(const char *location, lp_error *err)
{
    return lp_fail(err, LP_REFUSED, "%.*s: locations are not supported (%s)",
                   (int)lp_location_scheme(location).len, location, location);
}

static lp_status route_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->get(to, location, out, err) : refuse_scheme(location, err);
}

static lp_status route_read(lp_store *store, const char *location, int64_t offset, size_t length,
                            lp_buffer *out, int64_t *object_size, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->read(to, location, offset, length, out, object_size, err)
              : refuse_scheme(location, err);
}

static lp_status route_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->stat(to, location, out, err) : refuse_scheme(location, err);
}

static lp_status route_list(lp_store *store, const char *folder, bool recursive,
                            lp_object_visitor visit, void *argument, lp_error *err)
{
    lp_store *to = find_backend(store, folder);
    return to ? to->ops->list(to, folder, recursive, visit, argument, err)
              : refuse_scheme(folder, err);
}

static lp_status route_create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->create(to, location, body, err) : refuse_scheme(location, err);
}

static lp_status route_replace(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->replace(to, location, body, err) : refuse_scheme(location, err);
}

static lp_status route_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->upload(to, location, out, err) : refuse_scheme(location, err);
}

/* Neighbours of one backend go to it together, so that it can delete them in bulk. */
static lp_status route_remove(lp_store *store, const char *const *locations, size_t count,
                              bool *removed, lp_error *err)
{
    lp_status first_failure = LP_OK;
    lp_error later_error;
    if (removed) {
        memset(removed, 0, count * sizeof *removed);
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        lp_store *to = find_backend(store, locations[start]);
        for (end = start + 1; end < count && find_backend(store, locations[end]) == to; end++) {
        }
        lp_error *report = first_failure == LP_OK ? err : &later_error;
        const lp_status status = to ? to->ops->remove(to, locations + start, end - start,
                                                      removed ? removed + start : NULL, report)
                                    : refuse_scheme(locations[start], report);
        first_failure = first_failure == LP_OK ? status : first_failure;
    }
    return first_failure;
}

static lp_status route_resolve(lp_store *store, const char *location, lp_arena *arena,
                               const char **out, lp_error *err)
{
    lp_store *to = find_backend(store, location);
    return to ? to->ops->resolve(to, location, arena, out, err) : refuse_scheme(location, err);
}

static bool route_is_remote(lp_store *store, const char *location)
{
    lp_store *to = find_backend(store, location);
    return to && to->ops->is_remote(to, location);
}

static void destroy_router(lp_store *store)
{
    router *self = (router *)store;
    for (size_t i = 0; i < LP_COUNT(routes); i++) {
        if (self->backends[i]) {
            self->backends[i]->ops->destroy(self->backends[i]);
        }
    }
    lp_free(self);
}

lp_status lp_store_open(lp_store **out, lp_error *err)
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
        .resolve = route_resolve,
        .is_remote = route_is_remote,
        .destroy = destroy_router,
    };
    router *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->base.ops = &ops;
    for (size_t i = 0; i < LP_COUNT(routes); i++) {
        const lp_status status = routes[i].open(&self->backends[i], err);
        if (status != LP_OK) {
            destroy_router(&self->base);
            return status;
        }
    }
    *out = &self->base;
    return LP_OK;
}
