/*
 * Comparing a file and then deleting its name would lose one that took the name in between. So:
 *
 * 1. On local disk the file is first held: renamed, within its directory, to a hidden name that no
 *    writer knows. What is held is compared, and then deleted or put back.
 * 2. A receipt closes only after a listing, begun when none of its files had its name any more,
 *    shows none of them held. So a file that is held for a closed receipt was never taken by it.
 * 3. Elsewhere the store is asked to delete it on condition; failing that, the two steps are as
 *    close together as they can be.
 */
#include "ops/drain/landed.h"

#include <stdio.h>
#include <stdlib.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "base/ascii.h"
#include "base/random.h"
#include "store/location.h"

static const char HELD_PREFIX[] = ".lakepack-held-";

/* ---- Comparing ---- */

static lp_status hash_bytes(lp_store *store, const char *location, lp_buffer *piece,
                            XXH128_hash_t *out, lp_error *err)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    const size_t most = store->ops->is_remote(store, location) ? 4 * LP_MB : 512 * LP_KB;
    int64_t size;
    int64_t offset = 0;
    do {
        piece->len = 0;
        LP_TRY(store->ops->read(store, location, offset, most, piece, &size, err));
        XXH3_128bits_update(&state, piece->data, piece->len);
        offset += (int64_t)piece->len;
    } while (piece->len > 0 && offset < size);
    *out = XXH3_128bits_digest(&state);
    return LP_OK;
}

/* A local stamp would miss a rewrite in place that keeps the time, and would not outlast a copy. */
lp_status lp_landed_fingerprint(lp_store *store, const lp_object *file,
                                char text[LP_FINGERPRINT_SIZE], lp_error *err)
{
    if (file->stamp != 0 && store->ops->is_remote(store, file->location)) {
        snprintf(text, LP_FINGERPRINT_SIZE, "etag:%08" PRIx32, file->stamp);
        return LP_OK;
    }
    lp_buffer piece = {0};
    XXH128_hash_t hash = {0};
    const lp_status status = hash_bytes(store, file->location, &piece, &hash, err);
    lp_buffer_release(&piece);
    snprintf(text, LP_FINGERPRINT_SIZE, "xxh3:%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return status;
}

static bool looks_same(const lp_taken_file *taken, const lp_object *found)
{
    return found && !found->is_folder && found->size == taken->size &&
           found->modified_ms == taken->modified_ms && taken->fingerprint;
}

lp_status lp_landed_is_same(lp_store *store, const lp_taken_file *taken, const lp_object *found,
                            bool *same, lp_error *err)
{
    *same = false;
    if (!looks_same(taken, found)) {
        return LP_OK;
    }
    char fingerprint[LP_FINGERPRINT_SIZE];
    lp_object file = *found;
    file.stamp = lp_starts_with(taken->fingerprint, "etag:") ? file.stamp : 0;
    const lp_status status = lp_landed_fingerprint(store, &file, fingerprint, err);
    *same = status == LP_OK && strcmp(fingerprint, taken->fingerprint) == 0;
    return status == LP_NOT_FOUND ? LP_OK : status;
}

typedef struct {
    lp_arena *arena;
    lp_map *objects;
} lister;

static lp_status keep_object(void *argument, const lp_object *object, lp_error *err)
{
    const lister *self = argument;
    lp_object *copy = LP_NEW(self->arena, lp_object, 1);
    LP_TRY_ALLOC(copy, err);
    *copy = *object;
    LP_TRY_ALLOC(copy->location = lp_arena_text(self->arena, object->location), err);
    lp_map_entry *entry = lp_map_insert(self->objects, lp_cursor_of_text(copy->location));
    LP_TRY_ALLOC(entry, err);
    entry->value = copy;
    return LP_OK;
}

lp_status lp_landed_list(const lp_staging *staging, lp_arena *arena, lp_map *out, lp_error *err)
{
    lp_store *store = staging->table->store;
    return store->ops->list(store, staging->root, true, keep_object, &(lister){arena, out}, err);
}

/* ---- Held files ---- */

/* The number of the receipt that it is held for, or zero if it is not held. */
static int64_t holder_of(const lp_object *file)
{
    const char *name = lp_location_name(file->location);
    return lp_starts_with(name, HELD_PREFIX) ? strtoll(name + strlen(HELD_PREFIX), NULL, 10) : 0;
}

static int directory_length(const char *location)
{
    return (int)(lp_location_name(location) - location);
}

/* `former` may be NULL. The file may have gone, if another run has dealt with it. */
static lp_status put_back(lp_store *store, const char *held, const char *former, lp_arena *scratch,
                          lp_error *err)
{
    lp_status status = former ? store->ops->move(store, held, former, err) : LP_CONFLICT;
    if (status == LP_CONFLICT) {
        char uuid[LP_UUID_TEXT_SIZE];
        const char *fresh = lp_arena_format(scratch, "%.*srecovered-%s.parquet",
                                            directory_length(held), held, lp_uuid_new(uuid));
        status = fresh ? store->ops->move(store, held, fresh, err) : lp_no_memory(err);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status put_back_if_closed(const lp_staging *staging, const lp_object *held, bool *is_open,
                                    lp_arena *scratch, lp_error *err)
{
    lp_store *store = staging->table->store;
    LP_TRY(lp_receipt_is_open(store, staging->root, holder_of(held), is_open, err));
    return *is_open ? LP_OK : put_back(store, held->location, NULL, scratch, err);
}

lp_status lp_landed_recover(const lp_staging *staging, const lp_map *listed, bool *any,
                            lp_error *err)
{
    lp_arena scratch = {0};
    lp_status status = LP_OK;
    *any = false;
    for (size_t i = 0; status == LP_OK && i < listed->count; i++) {
        bool is_open = true;
        if (holder_of(listed->entries[i].value) != 0) {
            status = put_back_if_closed(staging, listed->entries[i].value, &is_open, &scratch, err);
        }
        *any |= !is_open;
    }
    lp_arena_release(&scratch);
    return status;
}

/* ---- Removing ---- */

typedef enum { GONE, REMOVED, REPLACED } fate;

typedef struct {
    lp_staging *staging;
    lp_store *store;
    const lp_receipt *receipt;
    bool is_remote;
    const char **locations; /* one for each file of the receipt, as are the fates */
    fate *fates;
    lp_map listed;
    lp_arena arena;
} remover;

static lp_status remove_held(const remover *self, size_t index, const char *held, bool *same,
                             lp_error *err)
{
    lp_store *store = self->store;
    lp_object file;
    const lp_status status = store->ops->stat(store, held, &file, err);
    if (status != LP_OK) {
        *same = true;
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    LP_TRY(lp_landed_is_same(store, &self->receipt->files.items[index], &file, same, err));
    if (*same) {
        LP_TRY(store->ops->remove(store, &held, 1, NULL, err));
        self->fates[index] = REMOVED;
    }
    return LP_OK;
}

/* For a store that can neither rename nor delete on condition. */
static lp_status remove_promptly(lp_store *store, const lp_object *compared, lp_error *err)
{
    lp_object now;
    LP_TRY(store->ops->stat(store, compared->location, &now, err));
    /* A listing may tell the time more finely than a look at the one object. */
    if (now.size != compared->size || now.modified_ms / 1000 != compared->modified_ms / 1000) {
        return LP_CONFLICT;
    }
    return store->ops->remove(store, &compared->location, 1, NULL, err);
}

/* LP_CONFLICT if it is not the file that was taken. */
static lp_status remove_in_place(const remover *self, size_t index, const lp_object *file,
                                 lp_error *err)
{
    lp_store *store = self->store;
    bool same;
    LP_TRY(lp_landed_is_same(store, &self->receipt->files.items[index], file, &same, err));
    const lp_status status = same ? store->ops->remove_unchanged(store, file, err) : LP_CONFLICT;
    LP_TRY(status == LP_REFUSED ? remove_promptly(store, file, err) : status);
    self->fates[index] = REMOVED;
    return LP_OK;
}

/* Likewise. */
static lp_status remove_local(const remover *self, size_t index, lp_arena *scratch, lp_error *err)
{
    lp_store *store = self->store;
    const char *location = self->locations[index];
    lp_object file;
    LP_TRY(store->ops->stat(store, location, &file, err));
    if (!looks_same(&self->receipt->files.items[index], &file)) {
        return LP_CONFLICT;
    }
    char uuid[LP_UUID_TEXT_SIZE];
    const char *held =
        lp_arena_format(scratch, "%.*s%s%" PRId64 "-%s", directory_length(location), location,
                        HELD_PREFIX, self->receipt->number, lp_uuid_new(uuid));
    LP_TRY_ALLOC(held, err);
    const lp_status status = store->ops->move(store, location, held, err);
    if (status != LP_OK) {
        return status == LP_REFUSED ? remove_in_place(self, index, &file, err) : status;
    }
    bool same;
    LP_TRY(remove_held(self, index, held, &same, err));
    LP_TRY(same ? LP_OK : put_back(store, held, location, scratch, err));
    return same ? LP_OK : LP_CONFLICT;
}

static lp_status remove_one(void *argument, size_t index, lp_error *err)
{
    const remover *self = argument;
    LP_TRY(lp_check_cancelled(self->staging->table->context, err));
    lp_arena scratch = {0};
    const lp_object *listed = lp_map_get(&self->listed, self->locations[index]);
    lp_status status = LP_NOT_FOUND;
    if (!self->is_remote) {
        status = remove_local(self, index, &scratch, err);
    } else if (listed) {
        status = remove_in_place(self, index, listed, err);
    }
    lp_arena_release(&scratch);
    if (status == LP_CONFLICT && self->fates[index] == GONE) {
        self->fates[index] = REPLACED;
    }
    return status == LP_NOT_FOUND || status == LP_CONFLICT ? LP_OK : status;
}

static lp_status remove_by_name(remover *self, lp_error *err)
{
    lp_pool *pool = lp_store_pool(self->store, self->staging->root, self->staging->table->context);
    return lp_parallel_for(pool, self->receipt->files.count, remove_one, self, err);
}

/* Whoever holds it: a run that stalled on an older receipt may have got hold of one of our files.
 */
static lp_status settle_held(remover *self, const lp_object *held, lp_error *err)
{
    const int length = directory_length(held->location);
    for (size_t i = 0; i < self->receipt->files.count; i++) {
        bool same = false;
        if (looks_same(&self->receipt->files.items[i], held) &&
            directory_length(self->locations[i]) == length &&
            memcmp(self->locations[i], held->location, (size_t)length) == 0) {
            LP_TRY(remove_held(self, i, held->location, &same, err));
        }
        if (same) {
            return LP_OK;
        }
    }
    return holder_of(held) == self->receipt->number
               ? put_back(self->store, held->location, NULL, &self->arena, err)
               : LP_OK;
}

/* Hadoop writes one beside each file, and they would pile up. Its readers can do without. */
static lp_status remove_checksums(remover *self, lp_error *err)
{
    lp_texts doomed = {0};
    for (size_t i = 0; i < self->receipt->files.count; i++) {
        const char *location = self->locations[i];
        const char *checksum =
            lp_arena_format(&self->arena, "%.*s.%s.crc", directory_length(location), location,
                            lp_location_name(location));
        LP_TRY_ALLOC(checksum, err);
        if (self->fates[i] != REPLACED && lp_map_get(&self->listed, checksum)) {
            LP_TRY_ALLOC(LP_PUSH(&self->arena, &doomed, checksum), err);
        }
    }
    return doomed.count > 0
               ? self->store->ops->remove(self->store, doomed.items, doomed.count, NULL, err)
               : LP_OK;
}

static lp_status remove_all(remover *self, lp_error *err)
{
    const size_t count = self->receipt->files.count;
    self->locations = LP_NEW(&self->arena, const char *, count);
    self->fates = LP_NEW(&self->arena, fate, count);
    LP_TRY_ALLOC(self->locations && self->fates, err);
    for (size_t i = 0; i < count; i++) {
        self->locations[i] =
            lp_location_join(&self->arena, self->staging->root, self->receipt->files.items[i].path);
        LP_TRY_ALLOC(self->locations[i], err);
    }
    LP_TRY(self->is_remote ? LP_OK : remove_by_name(self, err));
    LP_TRY(lp_landed_list(self->staging, &self->arena, &self->listed, err));
    for (size_t i = 0; !self->is_remote && i < self->listed.count; i++) {
        const lp_object *file = self->listed.entries[i].value;
        LP_TRY(holder_of(file) != 0 ? settle_held(self, file, err) : LP_OK);
    }
    /* On local disk, for those that such a run has put back. */
    LP_TRY(remove_by_name(self, err));
    return remove_checksums(self, err);
}

lp_status lp_landed_remove(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    lp_store *store = staging->table->store;
    remover self = {.staging = staging,
                    .store = store,
                    .receipt = receipt,
                    .is_remote = store->ops->is_remote(store, staging->root)};
    const lp_status status = remove_all(&self, err);
    size_t replaced = 0;
    const char *example = NULL;
    for (size_t i = 0; self.fates && i < receipt->files.count; i++) {
        staging->files_removed += self.fates[i] == REMOVED;
        replaced += self.fates[i] == REPLACED;
        example = self.fates[i] == REPLACED ? self.locations[i] : example;
    }
    if (example) {
        lp_call_warn(staging->call,
                     "%s was written again after its rows were moved, and counts as a new file "
                     "(%zu such in all)",
                     example, replaced);
    }
    lp_map_release(&self.listed);
    lp_arena_release(&self.arena);
    return status;
}
