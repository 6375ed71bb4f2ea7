#include "ops/repair.h"

#include "ops/confirm.h"
#include "ops/result.h"
#include "ops/versions.h"

static lp_json *report_loss(lp_call *call, const lp_file_list *missing)
{
    lp_arena *arena = call->arena;
    lp_json *report = lp_json_set(arena, call->result, "repair", lp_json_object(arena));
    lp_json *files = lp_json_set(arena, report, "files", lp_json_array(arena));
    lp_live_rows total = {0};
    for (size_t i = 0; i < missing->count; i++) {
        const lp_data_file *file = missing->items[i];
        lp_live_rows live = {0};
        lp_live_rows_add(&live, file);
        lp_live_rows_add(&total, file);
        lp_json *item = lp_json_push(arena, files, lp_json_object(arena));
        lp_json_set_text(arena, item, "location", file->location);
        lp_result_set_partition(arena, item, file->partition);
        lp_result_set_known(arena, item, "size", file->size);
        lp_result_set_known(arena, item, "rows_lost", live.rows);
    }
    lp_json_set_integer(arena, report, "file_count", (int64_t)missing->count);
    lp_result_set_known(arena, report, "rows_lost", total.rows);
    lp_json_set_boolean(arena, report, "rows_lost_is_upper_bound", total.may_be_fewer);
    lp_json_set_boolean(arena, report, "changed", false);
    lp_result_set_known(arena, report, "version_after", call->table->version);
    return report;
}

typedef struct {
    lp_table *table;
    const lp_file_list *missing;
} second_look;

/* The user may have put a file back on seeing the preview. */
static lp_status check_still_missing(void *argument, size_t index, lp_error *err)
{
    const second_look *look = argument;
    lp_store *store = look->table->store;
    const char *location = look->missing->items[index]->location;
    LP_TRY(lp_check_cancelled(look->table->context, err));
    lp_object object;
    const lp_status status = store->ops->stat(store, location, &object, err);
    if (status == LP_OK) {
        return lp_fail(err, LP_CONFLICT, "%s is there after all, so nothing was dropped", location);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status drop(lp_call *call, const lp_file_list *missing, lp_json *report, lp_error *err)
{
    lp_table *table = call->table;
    second_look look = {table, missing};
    lp_call_begin_phase(call, "committing", 0);
    LP_TRY(lp_parallel_for(lp_store_pool(table->store, table->location, table->context),
                           missing->count, check_still_missing, &look, err));
    const lp_task_result nothing_instead = {.replaced = *missing};
    lp_replacement replacement = {.result = &nothing_instead};
    lp_change change = {
        .kind = LP_CHANGE_DROP, .replacements = &replacement, .replacement_count = 1};
    LP_TRY_ALLOC(lp_properties_set(&change.parameters, &call->scratch, "repair", "true"), err);
    lp_commit_result committed;
    const lp_status status = table->ops->commit(table, &change, &committed, err);
    if (status == LP_OUTCOME_UNKNOWN) {
        lp_json_set(call->arena, report, "changed", lp_json_null(call->arena));
        lp_json_set(call->arena, report, "version_after", lp_json_null(call->arena));
    }
    LP_TRY(status);
    lp_json_set_boolean(call->arena, report, "changed", committed.changed);
    lp_result_set_known(call->arena, report, "version_after", committed.version);
    return LP_OK;
}

lp_status lp_repair(lp_call *call, const lp_file_list *missing, size_t file_count, bool dry_run,
                    lp_error *err)
{
    lp_table *table = call->table;
    if (missing->count > 0) {
        LP_TRY(table->ops->check_writable(table, err));
    }
    if (missing->count > 0 && table->append_only) {
        return lp_fail(err, LP_REFUSED, "%s", table->append_only);
    }
    lp_json *report = report_loss(call, missing);
    LP_TRY(lp_json_check(call->result, err));
    lp_json_set_boolean(call->arena, report, "empties_table",
                        missing->count > 0 && missing->count == file_count);
    if (missing->count == 0 || dry_run) {
        return LP_OK;
    }
    LP_TRY(lp_call_confirm(call, "Drop these files from the table?", err));
    return drop(call, missing, report, err);
}
