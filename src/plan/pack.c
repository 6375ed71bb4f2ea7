#include "plan/pack.h"

#include <math.h>

/* How far from a whole number of output files a cut may fall, as a share of one. */
static const double CUT_TOLERANCE = 0.15;

/* Consecutive candidates, and the files that they are expected to make. */
typedef struct {
    const lp_candidate *items;
    size_t count;
    double bytes;
    double ratio;
    int64_t outputs;
} run;

static bool has_purge(run files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i].needs_purge) {
            return true;
        }
    }
    return false;
}

static bool gives_fewer_files(run files)
{
    return files.outputs < (int64_t)files.count;
}

static run rest_after(run whole, run front)
{
    return (run){.items = whole.items + front.count,
                 .count = whole.count - front.count,
                 .bytes = whole.bytes - front.bytes,
                 .ratio = whole.ratio,
                 .outputs = whole.outputs - front.outputs};
}

/* The shortest front of `whole` that makes a whole number of its outputs; else all of it. */
static run cut_front(run whole)
{
    const double bytes_per_output = whole.bytes / (double)whole.outputs;
    run front = {.items = whole.items, .ratio = whole.ratio};
    while (whole.outputs > 1 && front.count + 1 < whole.count) {
        front.bytes += (double)whole.items[front.count++].file->size;
        const double filled = front.bytes / bytes_per_output;
        if (!(filled < (double)whole.outputs - 0.5)) {
            break; /* a later cut would leave a runt */
        }
        front.outputs = llround(fmax(filled, 1));
        const double miss = filled - (double)front.outputs;
        const double next_miss =
            miss + (double)whole.items[front.count].file->size / bytes_per_output;
        const bool both_gain =
            gives_fewer_files(front) && gives_fewer_files(rest_after(whole, front));
        if (fabs(miss) <= CUT_TOLERANCE && fabs(miss) < fabs(next_miss) &&
            (both_gain || !gives_fewer_files(whole))) {
            return front;
        }
    }
    return whole;
}

/* Sizes come from metadata, which may be forged. */
static int64_t whole_bytes(double bytes)
{
    return (int64_t)fmin(fmax(bytes, 0), (double)(INT64_MAX / 2));
}

static lp_status add_task(const lp_plan_rules *rules, const lp_selection *selection, run files,
                          lp_task_reason reason, lp_arena *arena, lp_planned_tasks *tasks,
                          lp_error *err)
{
    lp_task task = {
        .partition = selection->partition,
        .inputs = {LP_NEW(arena, const lp_data_file *, files.count), files.count, files.count},
        .input_bytes = whole_bytes(files.bytes),
        .reason = reason,
        .target_size = rules->sizes.target,
        .max_size = rules->sizes.max,
    };
    LP_TRY_ALLOC(task.inputs.items, err);
    for (size_t i = 0; i < files.count; i++) {
        task.inputs.items[i] = files.items[i].file;
    }
    const lp_planned_task planned = {task, selection, files.outputs,
                                     whole_bytes(files.bytes * files.ratio)};
    LP_TRY_ALLOC(LP_PUSH(arena, tasks, planned), err);
    return LP_OK;
}

static lp_task_reason reason_for(const lp_plan_rules *rules, run files, lp_task_reason by_size)
{
    if (rules->all) {
        return LP_TASK_FORCED;
    }
    return has_purge(files) ? LP_TASK_PURGE : by_size;
}

bool lp_plan_needs_ratio(const lp_plan_rules *rules, const lp_selection *selection)
{
    return !rules->sorts_outputs && selection->packed.count > 1 &&
           lp_sizes_file_count(&rules->sizes, selection->packed_bytes) > 1;
}

lp_status lp_plan_pack(const lp_plan_rules *rules, lp_selection *selection, double ratio,
                       lp_arena *arena, lp_planned_tasks *tasks, lp_error *err)
{
    const size_t tasks_before = tasks->count;
    run rest = {selection->packed.items, selection->packed.count, selection->packed_bytes, ratio,
                0};
    rest.outputs = lp_sizes_file_count(&rules->sizes, rest.bytes * ratio);
    while (rest.count > 0) {
        const run front = rules->sorts_outputs ? rest : cut_front(rest);
        const lp_task_reason reason = reason_for(rules, front, LP_TASK_MERGE);
        if (reason != LP_TASK_MERGE || gives_fewer_files(front)) {
            LP_TRY(add_task(rules, selection, front, reason, arena, tasks, err));
        }
        rest = rest_after(rest, front);
    }
    for (size_t i = 0; i < selection->oversized.count; i++) {
        const lp_candidate *file = &selection->oversized.items[i];
        const double bytes = (double)file->file->size;
        const run alone = {file, 1, bytes, 1, lp_sizes_file_count(&rules->sizes, bytes)};
        LP_TRY(add_task(rules, selection, alone, reason_for(rules, alone, LP_TASK_SPLIT), arena,
                        tasks, err));
    }
    if (tasks->count == tasks_before && !selection->skip_reason) {
        selection->skip_reason = "merging its small files would not make them fewer";
    }
    return LP_OK;
}

void lp_planned_task_measure(lp_planned_task *planned, const lp_file_sizes *sizes)
{
    double bytes = 0;
    for (size_t i = 0; i < planned->task.inputs.count; i++) {
        bytes += (double)LP_MAX(planned->task.inputs.items[i]->size, 0);
    }
    planned->task.input_bytes = planned->expected_bytes = whole_bytes(bytes);
    planned->expected_files = lp_sizes_file_count(sizes, bytes);
}

/* False if what is left is not worth running. */
static bool shorten(const lp_plan_rules *rules, const lp_budget *budget, lp_planned_task *planned)
{
    lp_file_list *inputs = &planned->task.inputs;
    size_t count = 0;
    for (double bytes = 0; count < inputs->count; count++) {
        bytes += (double)LP_MAX(inputs->items[count]->size, 0);
        if (!lp_budget_allows(budget, bytes)) {
            break;
        }
    }
    inputs->count = count;
    lp_planned_task_measure(planned, &rules->sizes);
    return planned->task.reason == LP_TASK_MERGE ? planned->expected_files < (int64_t)count
                                                 : count > 0;
}

void lp_plan_limit(const lp_plan_rules *rules, lp_selection *selection, lp_budget *budget,
                   lp_planned_tasks *tasks, size_t first)
{
    size_t count = first;
    for (size_t i = first; i < tasks->count; i++) {
        lp_planned_task planned = tasks->items[i];
        const bool fits = lp_budget_allows(budget, (double)planned.task.input_bytes);
        budget->fell_short |= !fits;
        if (fits || shorten(rules, budget, &planned)) {
            lp_budget_spend(budget, planned.task.input_bytes);
            tasks->items[count++] = planned;
        }
    }
    if (count == first && tasks->count > first) {
        selection->skip_reason = LP_OVER_BUDGET;
    }
    tasks->count = count;
}
