#include "table/folder/claim.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/version.h"
#include "store/folders.h"
#include "table/folder/contents.h"
#include "table/folder/overlap.h"

enum { SWAPS_IN_FLIGHT = 16 };

typedef struct {
    lp_claim *claim;
    const lp_journal_entry *entry;
    lp_swap_fate *fates;
    size_t first; /* of the swaps at hand */
    bool is_recovery;

    pthread_mutex_t lock; /* guards the arena */
    lp_arena *arena;
} transaction;

/* ---- Running an entry ---- */

size_t lp_swap_depth(const lp_swap *swap)
{
    size_t depth = swap->folder[0] != '\0';
    for (const char *at = swap->folder; *at; at++) {
        depth += *at == '/';
    }
    return depth;
}

static lp_status run_swap(void *argument, size_t offset, lp_error *err)
{
    transaction *self = argument;
    lp_claim *claim = self->claim;
    const lp_swap_job job = {claim->context, &claim->place,        claim->lock,
                             self->entry,    self->first + offset, self->is_recovery};
    lp_swap_fate *fate = &self->fates[job.index];
    if (!self->is_recovery) {
        fate->status = lp_swap_run(&job, &fate->was_atomic, err);
        fate->happened = fate->status == LP_OK;
        if (fate->happened) {
            return LP_OK;
        }
        pthread_mutex_lock(&self->lock);
        const char *copy = lp_arena_text(self->arena, err->message);
        pthread_mutex_unlock(&self->lock);
        fate->failure = copy ? copy : "out of memory";
    }
    return lp_swap_settle(&job, &fate->happened, err);
}

/* A stand-in takes in all that is below its folder, so only folders of one depth go together. */
static lp_status run_swaps(transaction *self, lp_error *err)
{
    const lp_swap *swaps = self->entry->swaps.items;
    for (size_t end = 0; end < self->entry->swaps.count;) {
        self->first = end;
        while (end < self->entry->swaps.count &&
               lp_swap_depth(&swaps[end]) == lp_swap_depth(&swaps[self->first])) {
            end++;
        }
        lp_batch batch;
        lp_batch_start(&batch, self->claim->context->io, end - self->first, SWAPS_IN_FLIGHT,
                       run_swap, self);
        LP_TRY(lp_batch_wait(&batch, err));
    }
    return LP_OK;
}

static lp_status record(transaction *self, lp_error *err)
{
    lp_claim *claim = self->claim;
    lp_journal_entry done = *self->entry;
    done.swaps.count = 0;
    LP_TRY_ALLOC(done.swaps.items = LP_NEW(self->arena, lp_swap, self->entry->swaps.count), err);
    for (size_t i = 0; i < self->entry->swaps.count; i++) {
        if (self->fates[i].happened) {
            done.swaps.items[done.swaps.count++] = self->entry->swaps.items[i];
        }
    }
    if (done.swaps.count == 0) {
        return LP_OK;
    }
    const char *location = lp_journal_location(&claim->place, done.version, self->arena);
    LP_TRY_ALLOC(location, err);
    LP_TRY(lp_lock_check(claim->lock, err));
    LP_TRY(lp_journal_write(&claim->place, location, &done, err));
    claim->version = done.version;
    return LP_OK;
}

/* The marks go last: without them, a pending entry would be undone. */
static lp_status end_pending(lp_claim *claim, lp_error *err)
{
    lp_store *store = claim->place.store;
    LP_TRY(store->ops->remove(store, &claim->place.pending, 1, NULL, err));
    LP_TRY(lp_store_sync_folder(claim->place.root, err));
    claim->is_pending = false;
    return LP_OK;
}

static lp_status clear_staging(lp_claim *claim, lp_error *err)
{
    lp_store *store = claim->place.store;
    lp_folder_contents left = {0};
    lp_status status = lp_folder_contents_load(&left, store, claim->place.staging, false, err);
    const char **locations = LP_NEW(&left.arena, const char *, left.files.count);
    if (status == LP_OK && left.files.count > 0) {
        for (size_t i = 0; locations && i < left.files.count; i++) {
            locations[i] = ((const lp_object *)left.files.entries[i].value)->location;
        }
        status = locations ? store->ops->remove(store, locations, left.files.count, NULL, err)
                           : lp_no_memory(err);
    }
    lp_folder_contents_release(&left);
    return status;
}

lp_status lp_claim_commit(lp_claim *claim, lp_journal_entry *entry, lp_arena *arena,
                          lp_swap_fate *fates, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    entry->version = claim->version + 1;
    entry->time_ms = lp_clock_now_ms();
    entry->engine = lp_version_long();
    LP_TRY_ALLOC(entry->id = lp_arena_text(arena, lp_uuid_new(id)), err);
    LP_TRY(lp_lock_check(claim->lock, err));
    if (claim->is_pending) {
        return lp_fail(err, LP_IO, "%s could not be removed", claim->place.pending);
    }
    claim->is_pending = true;
    LP_TRY(lp_journal_write(&claim->place, claim->place.pending, entry, err));
    const lp_status overlap =
        lp_overlap_check(claim->place.store, claim->place.dataset, LP_LOOKER_SWAP, err);
    if (overlap != LP_OK) {
        (void)end_pending(claim, &(lp_error){0});
        return overlap;
    }

    transaction self = {claim, entry, fates, .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena};
    LP_TRY(run_swaps(&self, err));
    LP_TRY(record(&self, err));
    /* The commit has landed. What these two leave, the next run removes. */
    if (end_pending(claim, err) == LP_OK) {
        (void)clear_staging(claim, err);
    }
    return LP_OK;
}

/* ---- Recovering ---- */

static lp_status settle_pending(lp_claim *claim, lp_arena *arena, const char **recovery,
                                lp_error *err)
{
    lp_journal_entry entry;
    const lp_status status =
        lp_journal_read(&claim->place, claim->place.pending, arena, &entry, err);
    if (status != LP_OK) {
        claim->is_pending = status != LP_NOT_FOUND;
        return claim->is_pending ? status : LP_OK;
    }
    if (entry.version > claim->version) {
        transaction self = {claim,
                            &entry,
                            LP_NEW(arena, lp_swap_fate, entry.swaps.count),
                            .is_recovery = true,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .arena = arena};
        LP_TRY_ALLOC(self.fates, err);
        LP_TRY(run_swaps(&self, err));
        LP_TRY(record(&self, err));
        size_t finished = 0;
        for (size_t i = 0; i < entry.swaps.count; i++) {
            finished += self.fates[i].happened;
        }
        *recovery = lp_arena_format(
            &claim->arena,
            "an interrupted %s was settled: finished in %zu of its folders, and undone in %zu",
            entry.operation, finished, entry.swaps.count - finished);
        LP_TRY_ALLOC(*recovery, err);
    }
    return end_pending(claim, err);
}

/* A newer journal may mean things that we would destroy. */
static lp_status check_format(const lp_claim *claim, lp_arena *arena, lp_error *err)
{
    lp_journal_entry newest;
    return claim->version > 0
               ? lp_journal_read_version(&claim->place, claim->version, arena, &newest, err)
               : LP_OK;
}

static lp_status recover(lp_claim *claim, lp_arena *arena, const char **recovery, lp_error *err)
{
    claim->is_pending = true; /* until we know better, nothing may be cleared away */
    LP_TRY(lp_journal_head(&claim->place, &claim->version, err));
    LP_TRY(check_format(claim, arena, err));
    lp_arena_reset(arena);
    LP_TRY_NOTE(settle_pending(claim, arena, recovery, err), err, "settling an interrupted swap");
    return clear_staging(claim, err);
}

/* ---- The claim ---- */

lp_status lp_claim_open(lp_context *context, lp_store *store, const char *location,
                        const char *work_dir, lp_claim **out, lp_error *err)
{
    lp_claim *claim = lp_alloc_zeroed(1, sizeof *claim);
    LP_TRY_ALLOC(claim, err);
    claim->context = context;
    claim->users = 1;
    lp_status status =
        lp_workplace_find(store, location, work_dir, &claim->arena, &claim->place, err);
    if (status == LP_OK) {
        status = lp_journal_head(&claim->place, &claim->version, err);
    }
    if (status == LP_OK) {
        status = lp_workplace_is_pending(&claim->place, &claim->is_pending, err);
    }
    if (status != LP_OK) {
        lp_claim_release(claim);
        return status;
    }
    *out = claim;
    return LP_OK;
}

static lp_status take_lock(lp_claim *claim, lp_error *err)
{
    const lp_workplace *place = &claim->place;
    if (!place->root) {
        return lp_fail(err, LP_REFUSED,
                       "there is no room beside %s for its journal and replaced files; name a "
                       "place outside it with --work-dir",
                       place->dataset);
    }
    lp_status status = lp_store_make_folder_like(place->root, place->dataset, err);
    if (status == LP_OK) {
        status = lp_lock_take(place->store, place->root, &claim->lock, err);
    }
    if (status == LP_CONFLICT) {
        lp_error_note(err, "another run is changing %s; it is safe to run again", place->dataset);
    } else if (status == LP_IO) {
        lp_error_note(err, "--work-dir names another place for the journal and replaced files");
    }
    return status;
}

lp_status lp_claim_lock(lp_claim *claim, const char **recovery, lp_error *err)
{
    *recovery = NULL;
    LP_TRY(take_lock(claim, err));
    lp_arena arena = {0};
    const lp_status status = recover(claim, &arena, recovery, err);
    lp_arena_release(&arena);
    return status;
}

void lp_claim_release(lp_claim *claim)
{
    if (!claim || --claim->users > 0) {
        return;
    }
    if (claim->lock) {
        if (!claim->is_pending) {
            lp_store_prune_folders(claim->place.staging);
            lp_store_prune_folders(claim->place.stand_ins);
            lp_store_prune_folders(claim->place.replaced);
        }
        lp_lock_release(claim->lock);
        lp_store_remove_empty_folder(claim->place.root);
    }
    lp_arena_release(&claim->arena);
    lp_free(claim);
}
