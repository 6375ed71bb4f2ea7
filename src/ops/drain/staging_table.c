/*
 * staging_table.c: an Iceberg or Delta table as a staging area. Its files never change, so a
 * location identifies one; and it is emptied by one commit, which stamps it with the receipt.
 */
#include "ops/drain/unmix.h"

enum { MOST_ATTEMPTS = 8 };

static lp_status reopen(lp_staging *staging, lp_error *err)
{
    lp_table *newest;
    LP_TRY(staging->table->ops->reopen(staging->table, LP_VERSION_HEAD, &newest, err));
    lp_staging_replace_table(staging, newest);
    return LP_OK;
}

static lp_status survey(lp_staging *staging, bool dry_run, lp_error *err)
{
    LP_TRY(reopen(staging, err));
    lp_table *table = staging->table;
    LP_TRY(table->ops->check_writable(table, err));
    if (table->append_only) {
        return lp_fail(err, LP_REFUSED, "%s could not be emptied: %s", table->location,
                       table->append_only);
    }
    LP_TRY(dry_run ? LP_OK : lp_table_check_commits(table, err));
    return lp_staging_list(staging, err);
}

static lp_status itemize(lp_staging *staging, const lp_file_list *taken, lp_arena *arena,
                         lp_receipt *receipt, lp_error *err)
{
    for (size_t i = 0; i < taken->count; i++) {
        const char *path = lp_staged_path(staging->table, taken->items[i]);
        const lp_taken_file file = {.path = lp_arena_text(arena, path),
                                    .size = taken->items[i]->size};
        LP_TRY_ALLOC(file.path && LP_PUSH(arena, &receipt->files, file), err);
    }
    return LP_OK;
}

static lp_status compare_with(lp_table *newest, const lp_file_list *files, lp_arena *scratch,
                              lp_map *live, lp_error *err)
{
    lp_file_list now;
    LP_TRY(lp_table_list_files(newest, scratch, &now, err));
    LP_TRY(lp_files_index(&now, live, err));
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = lp_map_get(live, files->items[i]->location);
        if (!file || !lp_files_have_same_deletes(file, files->items[i])) {
            return lp_fail(err, LP_CONFLICT, "another writer %s %s meanwhile",
                           file ? "deleted rows from" : "removed", files->items[i]->location);
        }
    }
    return LP_OK;
}

static lp_status check_unchanged(lp_staging *staging, const lp_file_list *files, lp_error *err)
{
    lp_table *newest;
    LP_TRY(staging->table->ops->reopen(staging->table, LP_VERSION_HEAD, &newest, err));
    lp_arena scratch = {0};
    lp_map live = {0};
    const lp_status status = compare_with(newest, files, &scratch, &live, err);
    lp_map_release(&live);
    lp_arena_release(&scratch);
    lp_table_close(newest);
    return status;
}

static lp_status commit(lp_table *table, lp_change *change, const char *step, lp_arena *arena,
                        lp_error *err)
{
    lp_commit_result result;
    LP_TRY_ALLOC(lp_properties_set(&change->parameters, arena, "drain", step), err);
    return table->ops->commit(table, change, &result, err);
}

static lp_status fence(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    lp_change change = {.kind = LP_CHANGE_APPEND, .stamp = {LP_STAMP_TAKEN, receipt->number}};
    return commit(staging->table, &change, "taking", &staging->arena, err);
}

static lp_status drop(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    lp_task_result exchange;
    LP_TRY(lp_unmix(staging, receipt, &exchange, err));
    if (exchange.replaced.count == 0) {
        return LP_OK;
    }
    lp_replacement replacement = {.result = &exchange};
    lp_change change = {.kind = LP_CHANGE_DROP,
                        .replacements = &replacement,
                        .replacement_count = 1,
                        .stamp = {LP_STAMP_EMPTIED, receipt->number}};
    const lp_status status = commit(staging->table, &change, "emptying", &staging->arena, err);
    if (status == LP_OK) {
        staging->files_removed += (int64_t)exchange.replaced.count;
    } else if (status != LP_OUTCOME_UNKNOWN) {
        lp_rewrite_discard(staging->table->store, &exchange);
    }
    return status;
}

/* The receipt is looked for after the table is opened, so no later one has stamped this version. */
static lp_status empty_once(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    int64_t emptied;
    bool is_open;
    LP_TRY(reopen(staging, err));
    lp_table *table = staging->table;
    LP_TRY(table->ops->read_stamp(table, LP_STAMP_EMPTIED, &emptied, err));
    LP_TRY(lp_receipt_is_open(table->store, staging->root, receipt->number, &is_open, err));
    const bool was_made_anew =
        receipt->staging_id && table->id && strcmp(receipt->staging_id, table->id) != 0;
    if (emptied == receipt->number || !is_open || was_made_anew) {
        return LP_OK;
    }
    return drop(staging, receipt, err);
}

static lp_status empty(lp_staging *staging, const lp_receipt *receipt, lp_error *err)
{
    lp_status status = LP_CONFLICT;
    for (int attempt = 0; status == LP_CONFLICT && attempt < MOST_ATTEMPTS; attempt++) {
        status = empty_once(staging, receipt, err);
    }
    return status;
}

const lp_staging_ops lp_staging_table_ops = {
    .survey = survey,
    .itemize = itemize,
    .check_unchanged = check_unchanged,
    .fence = fence,
    .empty = empty,
};
