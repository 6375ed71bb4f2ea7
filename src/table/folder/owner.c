#include "table/folder/owner.h"

#include "catalog/metadata_file.h"
#include "store/location.h"

typedef struct {
    const char *folder; /* at the owner's root */
    const char *what;
} marker;

enum { ICEBERG };

static const marker MARKERS[] = {
    [ICEBERG] = {"metadata", "an Iceberg table"},
    {"_delta_log", "a Delta table"},
    {".hoodie", "a Hudi table"},
    {"_spark_metadata", "the output of a Spark stream"},
};

static lp_status refuse(const char *root, const marker *found, lp_cursor owner, lp_error *err)
{
    if (lp_cursor_is(owner, root)) {
        return lp_fail(err, LP_REFUSED,
                       "%s is not a plain folder but %s: its %s says which files count", root,
                       found->what, found->folder);
    }
    return lp_fail(err, LP_REFUSED, "%s is not a table, but it holds one: %.*s is %s", root,
                   (int)owner.len, (const char *)owner.data, found->what);
}

lp_status lp_folder_check_member(const char *root, const char *location, size_t offset,
                                 size_t length, lp_error *err)
{
    static const char METADATA[] = "/metadata/";
    const size_t metadata_length = sizeof METADATA - 1;
    for (size_t i = ICEBERG + 1; i < LP_COUNT(MARKERS); i++) {
        if (lp_cursor_is(lp_cursor_of(location + offset, length), MARKERS[i].folder)) {
            return refuse(root, &MARKERS[i], lp_cursor_of(location, offset - 1), err);
        }
    }
    if (offset >= metadata_length &&
        memcmp(location + offset - metadata_length, METADATA, metadata_length) == 0 &&
        lp_is_metadata_file(location)) {
        return refuse(root, &MARKERS[ICEBERG], lp_cursor_of(location, offset - metadata_length),
                      err);
    }
    return LP_OK;
}

/* A look for one marker in one folder. */
typedef struct {
    lp_store *store;
    const marker *marker;
    const char *owner;
    const char *location;
    bool is_found;
    bool has_failed;
    lp_error failure;
} probe;

static lp_status stop_at_proof(void *argument, const lp_object *object, lp_error *err)
{
    probe *self = argument;
    /* Any folder may be called "metadata"; the other names are proof enough. */
    self->is_found = self->marker != &MARKERS[ICEBERG] || lp_is_metadata_file(object->location);
    return self->is_found ? lp_fail(err, LP_CANCELLED, "found") : LP_OK;
}

static lp_status run_probe(void *argument, size_t index, lp_error *err)
{
    (void)err;
    probe *self = (probe *)argument + index;
    const lp_status status = self->store->ops->list(self->store, self->location, false,
                                                    stop_at_proof, self, &self->failure);
    self->has_failed = status != LP_OK && !self->is_found;
    return LP_OK;
}

typedef LP_LIST(probe) probe_list;

static lp_status add_probes(lp_store *store, const char *folder, lp_arena *arena,
                            probe_list *probes, lp_error *err)
{
    for (size_t i = 0; i < LP_COUNT(MARKERS); i++) {
        const probe next = {.store = store,
                            .marker = &MARKERS[i],
                            .owner = folder,
                            .location = lp_location_join(arena, folder, MARKERS[i].folder)};
        LP_TRY_ALLOC(next.location && LP_PUSH(arena, probes, next), err);
    }
    return LP_OK;
}

static lp_status check_parents(lp_context *context, lp_store *store, const char *root,
                               bool with_root, lp_arena *scratch, lp_error *doubt, lp_error *err)
{
    probe_list probes = {0};
    LP_TRY(with_root ? add_probes(store, root, scratch, &probes, err) : LP_OK);
    for (const char *inner = root, *parent;; inner = parent) {
        LP_TRY_ALLOC(parent = lp_location_parent(scratch, inner), err);
        if (strlen(parent) >= strlen(inner) || lp_ends_with(parent, ":/") ||
            lp_ends_with(parent, "://")) {
            break;
        }
        LP_TRY(add_probes(store, parent, scratch, &probes, err));
    }
    lp_pool *pool = store->ops->is_remote(store, root) ? context->io : NULL;
    LP_TRY(lp_parallel_for(pool, probes.count, run_probe, probes.items, err));
    for (size_t i = 0; i < probes.count; i++) {
        const probe *done = &probes.items[i];
        if (done->is_found && done->owner == root) {
            return refuse(root, done->marker, lp_cursor_of_text(root), err);
        }
        if (done->is_found) {
            return lp_fail(err, LP_REFUSED,
                           "%s is inside a table; name the table itself: %s is %s, and owns these "
                           "files",
                           root, done->owner, done->marker->what);
        }
        if (done->has_failed && !doubt->message[0]) {
            *doubt = done->failure;
        }
    }
    return lp_check_cancelled(context, err);
}

lp_status lp_folder_check_surroundings(lp_context *context, lp_store *store, const char *root,
                                       bool with_root, lp_arena *arena, const char **doubt,
                                       lp_error *err)
{
    lp_arena scratch = {0};
    lp_error failure = {0};
    const lp_status status =
        check_parents(context, store, root, with_root, &scratch, &failure, err);
    lp_arena_release(&scratch);
    LP_TRY(status);
    *doubt = NULL;
    if (failure.message[0]) {
        LP_TRY_ALLOC(*doubt = lp_arena_text(arena, failure.message), err);
    }
    return LP_OK;
}
