/*
 * staging_folder.c: a plain folder as a staging area. Each file is identified before it is read and
 * again before the commit, so the receipt describes the very bytes whose rows were written.
 */
#include "base/utf8.h"
#include "ops/drain/landed.h"
#include "store/location.h"
#include "table/folder/claim.h"
#include "table/folder/folder.h"
#include "table/folder/overlap.h"

/* ---- Surveying ---- */

/* Files of other formats are foreign here, however many they are. */
static lp_status reopen(lp_staging *staging, lp_error *err)
{
    const lp_folder *folder = lp_folder_of(staging->table);
    const lp_file_format parquet = LP_FILE_PARQUET;
    const lp_gather_options options = {
        .declaration = folder->declaration,
        .format = folder->declaration ? NULL : &parquet,
        .may_be_empty = true,
        .previous = folder->inventory.format == parquet ? &folder->inventory : NULL,
    };
    lp_table *newest;
    LP_TRY(lp_folder_open(folder->base.context, folder->base.store, staging->root, &options,
                          &newest, err));
    lp_staging_replace_table(staging, newest);
    return LP_OK;
}

/* Until then, a killed compaction may have left both its inputs and its outputs in the folder. */
static lp_status settle_swap(lp_staging *staging, lp_error *err)
{
    lp_claim *claim;
    const char *recovery = NULL;
    LP_TRY(lp_claim_open(staging->table->context, staging->table->store, staging->root, NULL,
                         &claim, err));
    const lp_status status = claim->is_pending ? lp_claim_lock(claim, &recovery, err) : LP_OK;
    if (recovery) {
        lp_call_warn(staging->call, "%s", recovery);
    }
    lp_claim_release(claim);
    return status;
}

static lp_status leave(lp_staging *staging, const char *location, const char *reason, lp_error *err)
{
    lp_arena *arena = &staging->arena;
    lp_data_file *file = LP_NEW(arena, lp_data_file, 1);
    const lp_kept_file left = {file, lp_arena_text(arena, reason)};
    LP_TRY_ALLOC(file && left.reason && LP_PUSH(arena, &staging->left, left), err);
    LP_TRY_ALLOC(file->location = lp_arena_text(arena, location), err);
    return LP_OK;
}

static lp_status leave_skipped(void *argument, const lp_folder_file *file, lp_error *err)
{
    return file->kind == LP_ENTRY_IGNORED ? LP_OK
                                          : leave(argument, file->file.location, file->reason, err);
}

static const char *obstacle_of(const lp_staging *staging, const lp_data_file *file,
                               const lp_object *listed)
{
    const char *path = lp_location_below(staging->root, file->location);
    if (!path) {
        return "its partition lies outside the staging folder";
    }
    if (!lp_utf8_is_valid(lp_cursor_of_text(path))) {
        return "its name is not UTF-8, so a receipt cannot hold it";
    }
    if (lp_partition_find_bad_text(file->partition)) {
        return "its path spells a value that is not UTF-8";
    }
    if (listed && listed->is_link) {
        return "it is a symbolic link";
    }
    const bool is_same =
        listed && listed->size == file->size && listed->modified_ms == file->arrival;
    return is_same ? NULL : "it changed while it was looked at";
}

typedef struct {
    lp_taken_file taken;
    const lp_object *listed; /* only during the survey */
    char fingerprint[LP_FINGERPRINT_SIZE];
} identity;

static lp_status identify(lp_staging *staging, const lp_map *listed, lp_error *err)
{
    lp_file_list *files = &staging->files;
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        const lp_object *object = lp_map_get(listed, file->location);
        const char *obstacle = obstacle_of(staging, file, object);
        if (obstacle) {
            LP_TRY(leave(staging, file->location, obstacle, err));
            continue;
        }
        identity *it = LP_NEW(&staging->arena, identity, 1);
        lp_map_entry *entry =
            lp_map_insert(&staging->identities, lp_cursor_of_text(file->location));
        LP_TRY_ALLOC(it && entry, err);
        it->taken = (lp_taken_file){lp_staged_path(staging->table, file), file->size, file->arrival,
                                    it->fingerprint};
        it->listed = object;
        entry->value = it;
        files->items[count++] = file;
    }
    files->count = count;
    return LP_OK;
}

static lp_status take_fingerprint(void *argument, size_t index, lp_error *err)
{
    const lp_staging *staging = argument;
    identity *it = staging->identities.entries[index].value;
    LP_TRY(lp_check_cancelled(staging->table->context, err));
    const lp_status status =
        lp_landed_fingerprint(staging->table->store, it->listed, it->fingerprint, err);
    return status == LP_NOT_FOUND ? LP_CONFLICT : status;
}

static lp_pool *pool_of(const lp_staging *staging)
{
    return lp_store_pool(staging->table->store, staging->root, staging->table->context);
}

static lp_status check_drainable(const lp_folder *folder, lp_error *err)
{
    if (folder->is_transactional) {
        return lp_fail(err, LP_REFUSED,
                       "%s is a transactional Hive table, whose files are not simply its rows",
                       folder->base.location);
    }
    if (folder->merged.conflicts.count > 0) {
        return lp_fail(err, LP_REFUSED, "the files of %s disagree: the column %s",
                       folder->base.location, folder->merged.conflicts.items[0]);
    }
    return LP_OK;
}

static lp_status survey_listed(lp_staging *staging, bool dry_run, lp_arena *scratch, lp_map *listed,
                               lp_error *err)
{
    bool has_recovered = false;
    LP_TRY(dry_run ? lp_overlap_check(staging->table->store, staging->root, LP_LOOKER_DRAIN, err)
                   : settle_swap(staging, err));
    LP_TRY(reopen(staging, err));
    LP_TRY(lp_landed_list(staging, scratch, listed, err));
    LP_TRY(dry_run ? LP_OK : lp_landed_recover(staging, listed, &has_recovered, err));
    if (has_recovered) {
        return lp_fail(err, LP_CONFLICT, "other drains keep leaving files held in %s",
                       staging->root);
    }
    lp_folder *folder = lp_folder_of(staging->table);
    LP_TRY(check_drainable(folder, err));
    LP_TRY(lp_staging_list(staging, err));
    LP_TRY(lp_folder_scan_skipped(folder, leave_skipped, staging, err));
    LP_TRY(identify(staging, listed, err));
    const size_t count = dry_run ? 0 : staging->identities.count;
    return lp_parallel_for(pool_of(staging), count, take_fingerprint, staging, err);
}

static lp_status survey(lp_staging *staging, bool dry_run, lp_error *err)
{
    lp_arena scratch = {0};
    lp_map listed = {0};
    const lp_status status = survey_listed(staging, dry_run, &scratch, &listed, err);
    lp_map_release(&listed);
    lp_arena_release(&scratch);
    return status;
}

/* ---- Before the commit ---- */

static const lp_taken_file *identity_of(const lp_staging *staging, const lp_data_file *file)
{
    return &((const identity *)lp_map_get(&staging->identities, file->location))->taken;
}

static lp_status itemize(lp_staging *staging, const lp_file_list *taken, lp_arena *arena,
                         lp_receipt *receipt, lp_error *err)
{
    for (size_t i = 0; i < taken->count; i++) {
        lp_taken_file file = *identity_of(staging, taken->items[i]);
        file.path = lp_arena_text(arena, file.path);
        file.fingerprint = lp_arena_text(arena, file.fingerprint);
        LP_TRY_ALLOC(file.path && file.fingerprint && LP_PUSH(arena, &receipt->files, file), err);
    }
    return LP_OK;
}

typedef struct {
    const lp_staging *staging;
    const lp_file_list *files;
    lp_map listed;
} second_look;

static lp_status compare_file(void *argument, size_t index, lp_error *err)
{
    const second_look *look = argument;
    const lp_data_file *file = look->files->items[index];
    const lp_object *found = lp_map_get(&look->listed, file->location);
    bool same;
    LP_TRY(lp_landed_is_same(look->staging->table->store, identity_of(look->staging, file), found,
                             &same, err));
    return same ? LP_OK
                : lp_fail(err, LP_CONFLICT, "%s was %s while it was being read", file->location,
                          found ? "written again" : "removed");
}

static lp_status check_unchanged(lp_staging *staging, const lp_file_list *files, lp_error *err)
{
    lp_arena scratch = {0};
    second_look look = {.staging = staging, .files = files};
    lp_status status = lp_landed_list(staging, &scratch, &look.listed, err);
    if (status == LP_OK) {
        status = lp_parallel_for(pool_of(staging), files->count, compare_file, &look, err);
    }
    lp_map_release(&look.listed);
    lp_arena_release(&scratch);
    return status;
}

static lp_status fence(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    (void)receipt;
    return lp_overlap_check(staging->table->store, staging->root, LP_LOOKER_DRAIN, err);
}

const lp_staging_ops lp_staging_folder_ops = {
    .survey = survey,
    .itemize = itemize,
    .check_unchanged = check_unchanged,
    .fence = fence,
    .empty = lp_landed_remove,
};
