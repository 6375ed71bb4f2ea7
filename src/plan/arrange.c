#include "plan/arrange.h"

#include "plan/mark.h"

static const char *obstacle(const lp_data_file *file, bool respects_claims)
{
    if (respects_claims && file->is_claimed) {
        return "another program clustered it; --all takes it over";
    }
    for (size_t i = 0; i < file->delete_count; i++) {
        const lp_delete_file *delete = file->deletes[i];
        if (delete->kind != LP_DELETE_VECTOR && delete->format != LP_FILE_PARQUET) {
            return "a delete file that applies to it is not a Parquet file";
        }
    }
    return NULL;
}

lp_status lp_arranger_candidates(const lp_arranger *arranger, lp_selection *selection,
                                 bool respects_claims, lp_candidates *out, lp_error *err)
{
    *out = (lp_candidates){0};
    const size_t packed = selection->packed.count;
    for (size_t i = 0; i < packed + selection->oversized.count; i++) {
        const lp_candidate candidate =
            i < packed ? selection->packed.items[i]
                       : (lp_candidate){selection->oversized.items[i - packed].file, true};
        const char *reason = obstacle(candidate.file, respects_claims && !arranger->rules->all);
        LP_TRY_ALLOC(reason ? LP_PUSH(arranger->arena, &selection->kept,
                                      (lp_kept_file){candidate.file, reason})
                            : LP_PUSH(arranger->arena, out, candidate),
                     err);
    }
    if (out->count == 0 && !selection->skip_reason) {
        selection->skip_reason = "none of its files may be rewritten";
    }
    return LP_OK;
}

bool lp_file_is_recorded_in(const lp_data_file *file, const lp_order *order)
{
    if (!file->order || file->order->key_count < order->key_count) {
        return false;
    }
    const lp_order start = {file->order->kind, file->order->keys, order->key_count};
    return lp_order_equals(&start, order);
}

lp_status lp_task_set_order(lp_task *task, const lp_order *order, uint32_t fingerprint,
                            lp_arena *arena, lp_error *err)
{
    task->order = order;
    for (size_t i = 0; lp_order_is_lexical(order) && i < task->inputs.count; i++) {
        const lp_data_file *file = task->inputs.items[i];
        if (lp_file_is_recorded_in(file, order) || lp_mark_read(file, fingerprint) != LP_UNMARKED) {
            LP_TRY_ALLOC(LP_PUSH(arena, &task->presorted, file), err);
        }
    }
    return LP_OK;
}

lp_status lp_arranger_add_task(const lp_arranger *arranger, const lp_selection *selection,
                               lp_file_list inputs, int level, lp_task **out, lp_error *err)
{
    const lp_file_sizes *sizes = &arranger->rules->sizes;
    lp_planned_task planned = {.task = {.partition = inputs.items[0]->partition,
                                        .inputs = inputs,
                                        .reason = LP_TASK_LAYOUT,
                                        .target_size = sizes->target,
                                        .max_size = sizes->max},
                               .selection = selection};
    lp_planned_task_measure(&planned, sizes);
    lp_budget_spend(arranger->budget, planned.task.input_bytes);
    if (arranger->order) {
        LP_TRY(lp_task_set_order(&planned.task, arranger->order, arranger->fingerprint,
                                 arranger->arena, err));
    }
    if (level != LP_UNMARKED) {
        planned.task.name_prefix = lp_mark_format(arranger->fingerprint, level, arranger->arena);
        LP_TRY_ALLOC(planned.task.name_prefix, err);
    }
    LP_TRY_ALLOC(LP_PUSH(arranger->arena, arranger->tasks, planned), err);
    *out = &arranger->tasks->items[arranger->tasks->count - 1].task;
    return LP_OK;
}
