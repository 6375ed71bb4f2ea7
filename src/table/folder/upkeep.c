/*
 * upkeep.c: whether a folder may be changed, and taking hold of it.
 */
#include "base/ascii.h"
#include "store/location.h"
#include "table/folder/folder.h"
#include "table/folder/names.h"
#include "table/folder/overlap.h"
#include "table/folder/owner.h"

void lp_upkeep_release(lp_upkeep *upkeep)
{
    lp_route_release(&upkeep->route);
    lp_map_release(&upkeep->link_targets);
    lp_folder_contents_release(&upkeep->baseline);
    lp_claim_release(upkeep->claim);
    upkeep->claim = NULL;
}

/* ---- Claiming ---- */

static void adopt_claim(lp_table *table, lp_claim *claim)
{
    lp_upkeep *upkeep = &lp_folder_of(table)->upkeep;
    lp_claim_release(upkeep->claim);
    upkeep->claim = claim;
    table->version = claim->version;
    table->replaced_location = claim->place.replaced;
    table->has_swap_window = table->store->ops->is_remote(table->store, table->location);
}

void lp_folder_share_claim(lp_table *from, lp_table *to)
{
    lp_claim *claim = lp_folder_of(from)->upkeep.claim;
    if (claim) {
        claim->users++;
        adopt_claim(to, claim);
        to->has_swap_window |= from->has_swap_window;
    }
}

static lp_status open_claim(lp_table *table, const char *work_dir, lp_claim **out, lp_error *err)
{
    LP_TRY(lp_claim_open(table->context, table->store, table->location, work_dir, out, err));
    adopt_claim(table, *out);
    return LP_OK;
}

lp_status lp_folder_need_claim(lp_table *table, lp_claim **out, lp_error *err)
{
    *out = lp_folder_of(table)->upkeep.claim;
    return *out ? LP_OK : open_claim(table, NULL, out, err);
}

static lp_status refuse_occupant(void *argument, const lp_object *object, lp_error *err)
{
    return lp_fail(err, LP_REFUSED, "the folder for the copy, %s, is not empty: it holds %s",
                   (const char *)argument, lp_location_name(object->location));
}

static lp_status choose_output(lp_table *table, lp_claim *claim, const char *given, lp_error *err)
{
    lp_store *store = table->store;
    const char *output;
    lp_object found;
    if (!given[0]) {
        return lp_fail(err, LP_USAGE, "the name of the folder for the copy is empty");
    }
    LP_TRY(store->ops->resolve(store, given, &claim->arena, &output, err));
    if (lp_folder_path_is_within(table->location, output)) {
        return lp_fail(err, LP_USAGE,
                       "the copy %s would lie within %s, whose readers would see each row twice",
                       given, table->location);
    }
    if (store->ops->stat(store, output, &found, err) == LP_OK && !found.is_folder) {
        return lp_fail(err, LP_REFUSED, "%s is a file, and the copy needs a folder", given);
    }
    LP_TRY(store->ops->list(store, output, true, refuse_occupant, (void *)given, err));
    if (claim->is_pending) {
        return lp_fail(err, LP_REFUSED,
                       "a swap in %s is under way or was interrupted, so a copy might hold rows "
                       "twice; optimize the folder itself first",
                       table->location);
    }
    LP_TRY(lp_overlap_check_at_rest(store, table->location, err));
    claim->output = output;
    return LP_OK;
}

lp_status lp_folder_claim(lp_table *table, const lp_claim_request *request, lp_arena *arena,
                          lp_texts *notes, lp_error *err)
{
    const char *doubt = lp_folder_of(table)->unseen_surroundings;
    const char *note = NULL;
    lp_claim *claim;
    LP_TRY(open_claim(table, request->work_dir, &claim, err));
    if (request->output) {
        return choose_output(table, claim, request->output, err);
    }
    if (request->changes) {
        LP_TRY(lp_claim_lock(claim, &note, err));
        LP_TRY(request->work_dir ? lp_workplace_remember(&claim->place, err) : LP_OK);
        table->version = claim->version;
    } else if (claim->is_pending) {
        note = "a swap is under way or was interrupted, and readers may see its rows twice until "
               "the next optimize, restore or vacuum settles it";
    }
    LP_TRY_ALLOC(!note || LP_PUSH(arena, notes, note), err);
    if (doubt && request->changes) {
        note =
            lp_arena_format(arena, "cannot tell whether a table lies around the folder: %s", doubt);
        LP_TRY_ALLOC(note && LP_PUSH(arena, notes, note), err);
    }
    return LP_OK;
}

/* ---- Rewriting ---- */

/* Spark ends a bucket's files so: "_00003.c000.snappy.parquet". */
static bool names_a_bucket(const char *name)
{
    enum { DIGITS = 5 };
    const char *mark = strrchr(name, '_');
    return lp_starts_with(name, "part-") && mark && strspn(mark + 1, "0123456789") == DIGITS &&
           lp_starts_with(mark + 1 + DIGITS, ".c") && lp_is_digit(mark[DIGITS + 3]);
}

static lp_status refuse_bucket(void *argument, const lp_folder_file *found, lp_error *err)
{
    const lp_table *table = argument;
    if (!names_a_bucket(lp_location_name(found->file.location))) {
        return LP_OK;
    }
    return lp_fail(err, LP_REFUSED,
                   "%s is a bucketed table: readers find rows by file names such as %s",
                   table->location, lp_location_name(found->file.location));
}

static lp_status check_kind(lp_folder *folder, lp_error *err)
{
    lp_table *table = &folder->base;
    const char *name = lp_location_name(table->location);
    if (folder->is_transactional || lp_name_is_transactional(lp_cursor_of_text(name))) {
        return lp_fail(
            err, LP_REFUSED,
            "%s belongs to a transactional Hive table, whose files only Hive may compact",
            table->location);
    }
    if (folder->is_bucketed) {
        return lp_fail(err, LP_REFUSED,
                       "%s is a bucketed Hive table: readers find rows by the names of its files",
                       table->location);
    }
    if (folder->inventory.format != LP_FILE_PARQUET) {
        return lp_fail(err, LP_REFUSED, "%s holds %s files, and only Parquet files are rewritten",
                       table->location, lp_format_title(folder->inventory.format));
    }
    return lp_folder_scan(folder, &(lp_scan_options){0}, refuse_bucket, table, err);
}

/* Only a metastore's partitions were listed, and a table may lie between them and the root. */
static lp_status check_members(const char *root, const char *location, lp_error *err)
{
    for (lp_cursor rest = lp_cursor_of_text(lp_location_below(root, location)); rest.len > 0;) {
        const lp_cursor name = lp_path_take_name(&rest);
        const size_t offset = (size_t)((const char *)name.data - location);
        LP_TRY(lp_folder_check_member(root, location, offset, name.len, err));
        rest.len = lp_name_is_hidden(name) ? 0 : rest.len;
    }
    return LP_OK;
}

static lp_status take_baseline(lp_table *table, lp_upkeep *upkeep, lp_error *err)
{
    lp_store *store = table->store;
    lp_folder_contents *baseline = &upkeep->baseline;
    lp_map_release(&upkeep->link_targets);
    LP_TRY(lp_folder_contents_load(baseline, store, table->location, true, err));
    for (size_t i = 0; i < baseline->files.count; i++) {
        const lp_object *file = baseline->files.entries[i].value;
        const char *target;
        LP_TRY(lp_folder_of(table)->declaration
                   ? check_members(table->location, file->location, err)
                   : LP_OK);
        if (file->is_link &&
            store->ops->resolve(store, file->location, &baseline->arena, &target, err) == LP_OK) {
            LP_TRY_ALLOC(lp_map_insert(&upkeep->link_targets, lp_cursor_of_text(target)), err);
        }
    }
    return LP_OK;
}

lp_status lp_folder_check_writable(lp_table *table, lp_error *err)
{
    lp_folder *folder = lp_folder_of(table);
    LP_TRY(check_kind(folder, err));
    return folder->upkeep.claim ? take_baseline(table, &folder->upkeep, err) : LP_OK;
}

const char *lp_folder_obstacle(lp_table *table, const char *location, bool is_link)
{
    if (is_link) {
        return "it is a symbolic link";
    }
    if (lp_map_find(&lp_folder_of(table)->upkeep.link_targets, lp_cursor_of_text(location))) {
        return "a symbolic link leads to it";
    }
    return lp_location_below(table->location, location)
               ? NULL
               : "its partition lies outside the table's folder; optimize it by its own path";
}

void lp_folder_adapt_spec(lp_table *table, lp_write_spec *spec)
{
    const lp_folder *folder = lp_folder_of(table);
    const lp_claim *claim = folder->upkeep.claim;
    if (!claim) {
        return;
    }
    spec->keeps_stored_form = true;
    spec->schema = folder->data_schema;
    if (claim->output) {
        spec->data_location = claim->output;
        spec->mirrored_root = table->location;
    } else if (claim->lock) {
        spec->data_location = claim->place.staging;
        spec->name_suffix = LP_STAGED_SUFFIX;
    }
}
