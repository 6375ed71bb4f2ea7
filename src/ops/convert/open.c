/*
 * open.c: the folder as a conversion needs it: at rest, and held against other runs.
 */
#include "ops/convert/run.h"

#include "store/location.h"
#include "table/delta/unborn_log.h"
#include "table/folder/overlap.h"

static lp_status refuse_pending(const char *folder, lp_error *err)
{
    return lp_fail(err, LP_REFUSED,
                   "a compaction of %s is under way or was interrupted, so rows may be there "
                   "twice; run optimize, which finishes or undoes it, and then convert",
                   folder);
}

/* Compaction and other conversions take the same lock. A dry run only looks. */
static lp_status claim(lp_convert_run *run, const char *root, lp_error *err)
{
    const lp_session *session = run->call->session;
    LP_TRY(lp_claim_open(session->context, session->store, root, NULL, &run->claim, err));
    if (run->claim->is_pending) {
        return refuse_pending(root, err);
    }
    if (run->is_dry || !run->claim->place.root) {
        return LP_OK;
    }
    const char *recovery;
    const lp_status status = lp_claim_lock(run->claim, &recovery, err);
    /* Where nothing can be written beside the folder, no compaction has its journal there. */
    return status == LP_IO && !run->claim->lock && run->claim->version == 0 ? LP_OK : status;
}

static lp_status open_past_remains(lp_convert_run *run, const char *given, lp_error *err)
{
    lp_call *call = run->call;
    lp_store *store = call->session->store;
    const lp_status status = lp_call_open_newest(call, err);
    if (status != LP_NOT_FOUND || run->is_dry || !lp_delta_has_unborn_log(store, given)) {
        return status;
    }
    LP_TRY(claim(run, given, err));
    lp_delta_clear_unborn_log(store, given);
    return lp_call_open_newest(call, err);
}

bool lp_convert_is_leftover(const lp_folder *folder, const char *location)
{
    const char *path = lp_location_below(folder->base.location, location);
    return path && lp_starts_with(path, "metadata/") && lp_ends_with(path, ".avro");
}

static lp_status refuse_data(void *argument, const lp_folder_file *found, lp_error *err)
{
    const lp_folder *folder = argument;
    return lp_convert_is_leftover(folder, found->file.location)
               ? LP_OK
               : lp_fail(err, LP_REFUSED,
                         "only Parquet folders can be converted, and %s holds %s files",
                         folder->base.location, folder->base.format_version);
}

/*
 * Only a listing made under the lock is sure to have each row once. Footers are not read again,
 * unless the manifests of a killed run made the folder pass for an Avro one.
 */
static lp_status list_again(lp_call *call, lp_error *err)
{
    static const lp_file_format parquet = LP_FILE_PARQUET;
    lp_folder *folder = lp_folder_of(call->table);
    const lp_gather_options options = {.declaration = folder->declaration,
                                       .previous = &folder->inventory,
                                       .format =
                                           folder->inventory.format != parquet ? &parquet : NULL};
    lp_table *reopened;
    LP_TRY(lp_folder_open(folder->base.context, folder->base.store, folder->base.location, &options,
                          &reopened, err));
    lp_table_close(call->table);
    call->table = reopened;
    return LP_OK;
}

lp_status lp_convert_open(lp_convert_run *run, const char *given, lp_error *err)
{
    lp_call *call = run->call;
    LP_TRY(open_past_remains(run, given, err));
    lp_folder *folder = lp_folder_of(call->table);
    if (!folder) {
        return LP_OK;
    }
    if (folder->is_transactional) {
        return lp_fail(err, LP_REFUSED,
                       "%s is a transactional Hive table, whose files are not its rows",
                       folder->base.location);
    }
    if (folder->declaration && folder->declaration->remaps_columns) {
        return lp_fail(err, LP_REFUSED,
                       "Hive reads the columns of %s by position, and a table would read them by "
                       "name",
                       folder->base.location);
    }
    if (folder->declaration && folder->declaration->mixes_formats) {
        return lp_fail(err, LP_REFUSED,
                       "%s has partitions of several formats, and a table would lack the rows of "
                       "those that are not Parquet",
                       folder->base.location);
    }
    if (folder->inventory.format != LP_FILE_PARQUET) {
        LP_TRY(lp_folder_scan(folder, &(lp_scan_options){0}, refuse_data, folder, err));
    }
    LP_TRY(run->claim ? LP_OK : claim(run, folder->base.location, err));
    const lp_status status = list_again(call, err);
    if (status == LP_REFUSED) {
        lp_table_close(call->table); /* another run has just made it a table */
        return lp_call_open_newest(call, err) == LP_OK && !lp_folder_of(call->table) ? LP_OK
                                                                                     : status;
    }
    LP_TRY(status);
    run->folder = lp_folder_of(call->table);
    return lp_overlap_check_at_rest(call->session->store, call->table->location, err);
}
