/*
 * store.h: immutable objects addressed by location: a URL, or a local path.
 *
 * A backend embeds lp_store as its first member. Every operation except destroy may run
 * concurrently. Arguments are borrowed for the call. Every error names the location, and
 * LP_NOT_FOUND means that the object is absent. Locations are never percent-decoded here.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/context.h"
#include "model/properties.h"

typedef struct lp_store lp_store;
typedef struct lp_upload lp_upload;

/* As the offset of a read: the object's last bytes. */
enum { LP_FROM_END = -1 };

typedef struct {
    const char *location;
    int64_t size;
    int64_t modified_ms;
    uint32_t stamp; /* in a listing, tells writes of one size and time apart; zero if it cannot */
    bool is_folder; /* only from stat, and from a listing that is not recursive */
    bool is_link;   /* a symbolic link, which listings do not follow */
} lp_object;

/* `object` is valid for the call. Calls do not overlap, and come in no particular order. */
typedef lp_status (*lp_object_visitor)(void *argument, const lp_object *object, lp_error *err);

/* An object being written as a stream, by one thread at a time. */
struct lp_upload {
    lp_status (*write)(lp_upload *upload, const lp_cursor *parts, size_t count, lp_error *err);

    /* Makes the object whole and durable. */
    lp_status (*finish)(lp_upload *upload, lp_error *err);

    /* Frees the upload, and discards what it wrote unless `finish` succeeded. */
    void (*close)(lp_upload *upload);
};

/* Settings for the locations below one prefix: a catalog's, or credentials that it vends. */
typedef struct {
    const char *prefix;            /* a folder in any of its schemes; empty for every location */
    const lp_properties *settings; /* NULL withdraws the prefix's */
    bool extends; /* keeps the prefix's earlier settings underneath, in place of withdrawing them */
    bool pins;    /* keeps what holds at the prefix now, and its renewal; `settings` is empty */

    /*
     * Optional, for settings that expire. Shortly before, one thread calls `renew`, which adds
     * their successors to an empty list. It must not use the store, and `argument` must last
     * until the prefix is configured again or withdrawn.
     */
    int64_t expires_ms;
    lp_status (*renew)(void *argument, lp_arena *arena, lp_properties *settings,
                       int64_t *expires_ms, lp_error *err);
    void *argument;
} lp_store_scope;

typedef struct {
    /* Appends the whole object to `out`. */
    lp_status (*get)(lp_store *store, const char *location, lp_buffer *out, lp_error *err);

    /*
     * Appends `length` bytes from `offset` or LP_FROM_END, and tells the object's size.
     * Fewer bytes come only when the object has no more.
     */
    lp_status (*read)(lp_store *store, const char *location, int64_t offset, size_t length,
                      lp_buffer *out, int64_t *object_size, lp_error *err);

    lp_status (*stat)(lp_store *store, const char *location, lp_object *out, lp_error *err);

    /*
     * Visits what lies in a folder; an absent one is empty. A location starts with `folder` as it
     * was given, and one slash.
     */
    lp_status (*list)(lp_store *store, const char *folder, bool recursive, lp_object_visitor visit,
                      void *argument, lp_error *err);

    /*
     * Writes an object durably and atomically, only if it is absent; commits depend on this.
     * LP_CONFLICT: it exists. After a retry inside the store, that may be our own write.
     * LP_OUTCOME_UNKNOWN: the write may have landed, or still may. Keep every file it references.
     * Any other failure: nothing was written.
     */
    lp_status (*create)(lp_store *store, const char *location, lp_cursor body, lp_error *err);

    /* Writes an object atomically over any other. For hints, which readers may find stale. */
    lp_status (*replace)(lp_store *store, const char *location, lp_cursor body, lp_error *err);

    /* Starts an object under a fresh name, which nothing references until it is finished. */
    lp_status (*upload)(lp_store *store, const char *location, lp_upload **out, lp_error *err);

    /*
     * Tries to delete every object, and reports the first failure. An absent one is no failure.
     * `removed`, unless NULL, is told which of them are gone.
     */
    lp_status (*remove)(lp_store *store, const char *const *locations, size_t count, bool *removed,
                        lp_error *err);

    /*
     * Deletes an object only if it is still the one that a listing showed; else LP_CONFLICT.
     * LP_REFUSED where the store has no such condition.
     */
    lp_status (*remove_unchanged)(lp_store *store, const lp_object *listed, lp_error *err);

    /*
     * Gives an object a second name within its store, atomically, without its bytes passing through
     * us. `to` must be absent. On local disk the two names share the file, and the new one is not
     * yet durable. LP_REFUSED if the store cannot: see lp_store_copy.
     */
    lp_status (*copy)(lp_store *store, const lp_object *from, const char *to, lp_error *err);

    /*
     * Each is one atomic step, which is not yet durable, and LP_REFUSED where the store lacks it.
     * Moving is LP_CONFLICT if `to` exists. Exchanging gives each of two folders the other's name.
     */
    lp_status (*move)(lp_store *store, const char *from, const char *to, lp_error *err);
    lp_status (*exchange)(lp_store *store, const char *one, const char *other, lp_error *err);

    /* The one spelling of a location: for a local one, the absolute path with links resolved. */
    lp_status (*resolve)(lp_store *store, const char *location, lp_arena *arena, const char **out,
                         lp_error *err);

    /* Whether calls for this location wait on a network. */
    bool (*is_remote)(lp_store *store, const char *location);

    /*
     * Lays a scope's settings over those that hold at its prefix now; the longest prefix wins.
     * This and `setting` belong to lp_store_open's store: backends leave them out.
     */
    lp_status (*configure)(lp_store *store, const lp_store_scope *scope, lp_error *err);

    /* A setting's value at a location, which lasts as long as the store; or NULL. */
    const char *(*setting)(lp_store *store, const char *location, const char *key);

    void (*destroy)(lp_store *store);
} lp_store_ops;

struct lp_store {
    const lp_store_ops *ops;
};

/*
 * A store for every kind of location. It refuses, by name, a scheme that it has no backend for.
 * The settings have pyiceberg's keys, and are copied. The context lends its I/O threads and its
 * cancellation, and must outlive the store. Either may be NULL.
 */
lp_status lp_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                        lp_error *err);

/* Where to run calls for a location, so that waiting never holds a compute thread. */
static inline lp_pool *lp_store_pool(lp_store *store, const char *location, lp_context *context)
{
    return store->ops->is_remote(store, location) ? context->io : context->compute;
}
