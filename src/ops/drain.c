/*
 * drain: move the rows of a staging folder or table into the main table. drain/transfer.c does it.
 */
#include <math.h>

#include "base/clock.h"
#include "ops/drain/transfer.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "store/identity.h"
#include "store/location.h"
#include "table/folder/folder.h"
#include "table/folder/workplace.h"

enum { STAGING, TABLE, TARGET_SIZE, VERIFY, ABANDON, DRY_RUN };

static const lp_parameter parameters[] = {
    [STAGING] = {"staging", LP_PARAMETER_TEXT, "STAGING",
                 "The folder or table to empty: a path or URL, or [catalog.]namespace.table",
                 .positional = true, .required = true, .remote = true},
    [TABLE] = LP_TABLE_PARAMETER,
    [TARGET_SIZE] = {"target_size", LP_PARAMETER_SIZE, "SIZE", "The size that new files aim at",
                     .default_rule = "the table's, else 256MB", .minimum = LP_KB, .remote = true},
    [VERIFY] = {"verify", LP_PARAMETER_FLAG,
                .help = "Read the new files back and compare every row, before committing",
                .remote = true},
    [ABANDON] = {"abandon", LP_PARAMETER_FLAG,
                 .help = "Close a receipt that cannot be settled; its rows may then arrive twice"},
    [DRY_RUN] = {"dry_run", LP_PARAMETER_FLAG,
                 .help = "Check the schemas, show what would move, and change nothing",
                 .remote = true},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"staging", LP_COLUMN_TEXT, "The root of the staging folder or table"},
    {"staging_format", LP_COLUMN_TEXT, "iceberg, delta or folder"},
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether the figures are only those of a plan"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether this run committed staged files to the table"},
    {"version_before", LP_COLUMN_INTEGER, "The table's version at the start"},
    {"version_after", LP_COLUMN_INTEGER, "And after our commit"},
    {"receipt", LP_COLUMN_INTEGER, "The number of the receipt that was committed"},
    {"files_taken", LP_COLUMN_INTEGER, "Staged files whose rows went into the table"},
    {"bytes_taken", LP_COLUMN_INTEGER, "Their size"},
    {"rows_written", LP_COLUMN_INTEGER, "Rows added to the table"},
    {"files_added", LP_COLUMN_INTEGER, "The table's new files"},
    {"bytes_added", LP_COLUMN_INTEGER, "Their size"},
    {"files_removed", LP_COLUMN_INTEGER, "Files removed from staging, for earlier runs too"},
    {"receipts_finished", LP_COLUMN_INTEGER, "Committed receipts that other runs had left open"},
    {"verified", LP_COLUMN_BOOLEAN, "Whether every row written was compared"},
    {"kept_count", LP_COLUMN_INTEGER, "Staged files that could not be taken"},
    {"kept", LP_COLUMN_LIST, "The first 1,000 of them, and why"},
    {"seconds", LP_COLUMN_REAL, "The time taken"},
    {0},
};

static lp_status pin(lp_call *call, const char *prefix, lp_texts *pinned, lp_error *err)
{
    lp_store *store = call->session->store;
    LP_TRY_ALLOC(prefix, err);
    if (!store->ops->is_remote(store, prefix)) {
        return LP_OK;
    }
    LP_TRY_ALLOC(LP_PUSH(&call->scratch, pinned, prefix), err);
    const lp_store_scope as_now = {.prefix = prefix, .settings = &(lp_properties){0}, .pins = true};
    return store->ops->configure(store, &as_now, err);
}

/*
 * A catalog's storage settings hold for every location while its target is open. Unless one catalog
 * was chosen for both, staging keeps those that it has now, and the table starts afresh.
 */
static lp_status pin_settings(const lp_staging *staging, lp_target *target, lp_texts *pinned,
                              lp_error *err)
{
    lp_call *call = staging->call;
    lp_store *store = call->session->store;
    if (call->session->catalog) {
        return LP_OK;
    }
    if (lp_folder_of(staging->table)) {
        lp_workplace place;
        LP_TRY(lp_workplace_find(store, staging->root, NULL, &call->scratch, &place, err));
        LP_TRY(pin(call, staging->root, pinned, err));
        LP_TRY(place.root ? pin(call, place.root, pinned, err) : LP_OK);
    } else {
        /* The slash keeps it from replacing the credentials that a catalog vends for the root. */
        LP_TRY(pin(call, lp_arena_format(&call->scratch, "%s/", staging->root), pinned, err));
    }
    if (!target->has_configured_store) {
        return LP_OK;
    }
    target->has_configured_store = false;
    return store->ops->configure(store, &(lp_store_scope){.prefix = ""}, err);
}

/* A folder without data files is no table to other commands, but is what a drain leaves. */
static lp_status open_if_empty(lp_call *call, const lp_target *target, lp_table **out)
{
    const lp_session *session = call->session;
    lp_catalog *catalog = target->catalog;
    const char *location = catalog ? NULL : target->name;
    lp_error ignored;
    if (catalog && catalog->ops->locate) {
        LP_TRY(catalog->ops->locate(catalog, target->name, &call->scratch, &location, &ignored));
    }
    if (!location) {
        return LP_NOT_FOUND;
    }
    LP_TRY(lp_table_open_versioned(session->context, session->store, location, out, &ignored));
    const lp_gather_options options = {.may_be_empty = true};
    return *out ? LP_OK
                : lp_folder_open(session->context, session->store, location, &options, out,
                                 &ignored);
}

static lp_status open_staging(lp_staging *staging, lp_target *target, lp_error *err)
{
    lp_call *call = staging->call;
    const char *name = call->arguments[STAGING].text;
    if (lp_target_is_pattern(call->session, name)) {
        return lp_fail(err, LP_USAGE, "drain takes one staging area, and '%s' is a pattern", name);
    }
    lp_table *table;
    LP_TRY(lp_target_open(call->session, name, target, err));
    const lp_status status = lp_target_open_table(call->session, target, &table, err);
    if (status != LP_OK &&
        (status != LP_NOT_FOUND || open_if_empty(call, target, &table) != LP_OK)) {
        return status;
    }
    staging->table = table;
    const lp_folder *folder = lp_folder_of(table);
    staging->ops = folder ? &lp_staging_folder_ops : &lp_staging_table_ops;
    LP_TRY_ALLOC(staging->root = lp_arena_text(&call->scratch, table->location), err);
    if (folder && folder->unseen_surroundings) {
        lp_call_warn(call, "could not see whether %s lies in a table: %s", table->location,
                     folder->unseen_surroundings);
    }
    lp_json_set_text(call->arena, call->result, "staging", table->location);
    lp_json_set_text(call->arena, call->result, "staging_format", table->format);
    return LP_OK;
}

static lp_status check_apart(const lp_staging *staging, lp_identifier *keys, lp_error *err)
{
    const lp_table *table = staging->call->table;
    const char *key;
    LP_TRY(lp_identifier_open(keys, table->store, staging->root, err));
    LP_TRY(lp_identify_folder(keys, table->location, &key, err));
    if (strcmp(key, keys->root) == 0) {
        return lp_fail(err, LP_USAGE, "staging and the table are one and the same: %s", key);
    }
    if (!table->ops->read_stamp) {
        return lp_fail(err, LP_REFUSED,
                       "%s is a plain folder, which has no commits; make it a table with convert",
                       table->location);
    }
    if (lp_folder_of(staging->table) &&
        (lp_location_below(keys->root, key) || lp_location_below(key, keys->root))) {
        return lp_fail(err, LP_REFUSED,
                       "%s and %s lie one within the other, so their files could be confused",
                       staging->root, table->location);
    }
    return LP_OK;
}

static void report(lp_staging *staging, const lp_transfer_options *options,
                   const lp_transfer_result *moved)
{
    lp_arena *arena = staging->call->arena;
    lp_json *result = staging->call->result;
    lp_json_set_boolean(arena, result, "dry_run", options->dry_run);
    lp_json_set_boolean(arena, result, "changed", moved->changed);
    lp_result_set_known(arena, result, "version_after", moved->version);
    lp_result_set_known(arena, result, "receipt", moved->receipt);
    lp_result_set_known(arena, result, "files_taken", moved->files_taken);
    lp_result_set_known(arena, result, "bytes_taken", moved->bytes_taken);
    lp_result_set_known(arena, result, "rows_written", moved->rows);
    lp_result_set_known(arena, result, "files_added", moved->files_added);
    lp_result_set_known(arena, result, "bytes_added", moved->bytes_added);
    lp_json_set_integer(arena, result, "files_removed", staging->files_removed);
    lp_json_set_integer(arena, result, "receipts_finished", moved->receipts_finished);
    lp_json_set_boolean(arena, result, "verified", options->verify && moved->changed);
}

static lp_status drain_into_table(lp_staging *staging, lp_error *err)
{
    lp_call *call = staging->call;
    const lp_argument *arguments = call->arguments;
    LP_TRY(lp_call_open_table(call, err));
    lp_result_set_known(call->arena, call->result, "version_before", call->table->version);
    lp_identifier keys = {0};
    lp_status status = check_apart(staging, &keys, err);
    lp_identifier_close(&keys);
    LP_TRY(status);

    const lp_transfer_options options = {
        .target_size = lp_argument_if_given(&arguments[TARGET_SIZE]),
        .verify = arguments[VERIFY].number,
        .abandon = arguments[ABANDON].number,
        .dry_run = arguments[DRY_RUN].number,
    };
    lp_transfer_result moved;
    status = lp_transfer(staging, &options, &moved, err);
    report(staging, &options, &moved);
    if (status == LP_OUTCOME_UNKNOWN) {
        lp_json_set(call->arena, call->result, "changed", lp_json_null(call->arena));
    }
    return status;
}

static lp_status drain(lp_call *call, lp_error *err)
{
    const double started = lp_clock_elapsed();
    lp_store *store = call->session->store;
    lp_target target = {0};
    lp_staging staging = {.call = call};
    lp_texts pinned = {0};
    lp_call_begin_phase(call, "opening the tables", 0);
    lp_status status = open_staging(&staging, &target, err);
    if (status == LP_OK) {
        status = pin_settings(&staging, &target, &pinned, err);
    }
    if (status == LP_OK) {
        status = drain_into_table(&staging, err);
    }
    lp_staging_replace_table(&staging, NULL);
    for (size_t i = 0; i < pinned.count; i++) {
        (void)store->ops->configure(store, &(lp_store_scope){.prefix = pinned.items[i]},
                                    &(lp_error){0});
    }
    lp_target_close(call->session, &target); /* last, since its catalog renews what was pinned */
    const double seconds = round(1000 * (lp_clock_elapsed() - started)) / 1000;
    lp_json_set(call->arena, call->result, "seconds", lp_json_real(call->arena, seconds));
    return status;
}

const lp_operation lp_drain_operation = {
    .name = "drain",
    .summary = "Move the rows of a staging folder or table into a table",
    .description = "Appends the files that an ingestion tool has landed to the table, compacted "
                   "and partitioned, in one commit, and then removes them from staging. Each row "
                   "arrives exactly once, even if the run is killed, repeated or run twice at "
                   "once. The ingestion tool may go on writing.",
    .examples =
        (const lp_example[]){
            {"./landing ./orders", "Move what has landed in a folder into a table"},
            {"raw.orders sales.orders --catalog sqlite:///catalog.db --dry-run",
             "See whether a staging table fits, and what would move"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = drain,
};
