#include "table/folder/overlap.h"

#include "base/ascii.h"
#include "store/location.h"
#include "table/folder/workplace.h"
#include "table/receipt.h"

typedef struct {
    lp_store *store;
    const char *root;
    lp_looker looker;
    lp_arena arena;
} lookout;

static lp_status report_swap(const char *pending, lp_error *err)
{
    return lp_fail(err, LP_CONFLICT,
                   "a compaction is under way or was interrupted (%s), so rows may be there "
                   "twice; wait for it, or run optimize on its folder to settle it",
                   pending);
}

static lp_status look_at(void *argument, const lp_object *object, lp_error *err)
{
    const lookout *self = argument;
    const char *path = lp_location_below(self->root, object->location);
    const bool is_own =
        self->looker == LP_LOOKER_DRAIN && path && lp_starts_with(path, LP_RECEIPT_FOLDER "/");
    if (lp_is_receipt(object->location) && !is_own) {
        return lp_fail(err, LP_CONFLICT,
                       "a drain has a receipt open (%s); wait for it, or run it again to finish it",
                       object->location);
    }
    return lp_ends_with(object->location, ".lakepack/pending.json")
               ? report_swap(object->location, err)
               : LP_OK;
}

static lp_status check_no_swap(lookout *self, const char *folder, lp_error *err)
{
    lp_workplace place;
    bool is_pending;
    LP_TRY(lp_workplace_find(self->store, folder, NULL, &self->arena, &place, err));
    LP_TRY(lp_workplace_is_pending(&place, &is_pending, err));
    return is_pending ? report_swap(place.pending, err) : LP_OK;
}

/* We may have no right to see the folders around ours, so there only a finding counts. */
static lp_status look_around(lookout *self, lp_error *err)
{
    for (const char *folder = self->root;;) {
        const char *parent = lp_location_parent(&self->arena, folder);
        const char *receipts =
            parent ? lp_location_join(&self->arena, parent, LP_RECEIPT_FOLDER) : NULL;
        LP_TRY_ALLOC(receipts, err);
        if (strlen(parent) >= strlen(folder)) {
            return LP_OK;
        }
        if (self->store->ops->list(self->store, receipts, false, look_at, self, err) ==
                LP_CONFLICT ||
            check_no_swap(self, parent, err) == LP_CONFLICT) {
            return LP_CONFLICT;
        }
        folder = parent;
    }
}

lp_status lp_overlap_check(lp_store *store, const char *root, lp_looker looker, lp_error *err)
{
    lookout self = {.store = store, .root = root, .looker = looker};
    lp_status status = looker == LP_LOOKER_SWAP ? LP_OK : check_no_swap(&self, root, err);
    if (status == LP_OK) {
        status = store->ops->list(store, root, true, look_at, &self, err);
    }
    if (status == LP_OK) {
        status = look_around(&self, err);
    }
    lp_arena_release(&self.arena);
    return status;
}

lp_status lp_overlap_check_at_rest(lp_store *store, const char *root, lp_error *err)
{
    const lp_status status = lp_overlap_check(store, root, LP_LOOKER_READER, err);
    return status == LP_CONFLICT ? LP_REFUSED : status;
}
