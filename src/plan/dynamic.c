#include "plan/dynamic.h"

#include <math.h>

#include "model/value_folder.h"
#include "plan/mark.h"
#include "plan/range.h"

/* The files of one value that stands alone. */
typedef struct {
    double live_bytes;
    double live_rows;
    int64_t small_count;
    bool is_dwindling; /* all its files are rewritten, and it may fold back */
} standing_value;

typedef struct {
    const lp_arranger *arranger;
    const lp_candidates *candidates;
    lp_dynamic_plan *plan;
    double bytes;
    lp_error *err;
} chooser;

static double folding_size(const lp_arranger *arranger)
{
    return (double)arranger->rules->sizes.min / 2;
}

static double live_share(const lp_data_file *file)
{
    return file->rows > 0 ? 1 - (double)file->deleted_rows / (double)file->rows : 1;
}

static int mark_of(const chooser *c, const lp_candidate *candidate)
{
    return lp_mark_read(candidate->file, c->arranger->fingerprint);
}

static standing_value *value_of(const chooser *c, const lp_data_file *file)
{
    return lp_map_find(&c->plan->standing, lp_value_folder_value(file->location))->value;
}

static lp_status count_standing_file(chooser *c, const lp_data_file *file)
{
    lp_map_entry *entry = lp_map_insert(&c->plan->standing, lp_value_folder_value(file->location));
    LP_TRY_ALLOC(entry, c->err);
    if (!entry->value) {
        LP_TRY_ALLOC(entry->value = LP_NEW(c->arranger->arena, standing_value, 1), c->err);
    }
    standing_value *value = entry->value;
    value->live_bytes += lp_file_bytes(file) * live_share(file);
    value->live_rows += (double)LP_MAX(file->rows, 0) * live_share(file);
    value->small_count += file->size < c->arranger->rules->sizes.min;
    return LP_OK;
}

/*
 * A value is promoted for its rows' share of mixed files. One whose rows are narrow then takes far
 * less room, and would fold back at once if its rows were not also weighed at the average width.
 */
static lp_status weigh_standing_values(chooser *c)
{
    double bytes = 0;
    double rows = 0;
    for (size_t i = 0; i < c->candidates->count; i++) {
        const lp_candidate *candidate = &c->candidates->items[i];
        bytes += candidate->file->rows > 0 ? lp_file_bytes(candidate->file) : 0;
        rows += (double)LP_MAX(candidate->file->rows, 0);
        if (mark_of(c, candidate) == LP_STANDING_ALONE) {
            LP_TRY(count_standing_file(c, candidate->file));
        }
    }
    for (size_t i = 0; i < c->plan->standing.count; i++) {
        standing_value *value = c->plan->standing.entries[i].value;
        const double weight = fmax(value->live_bytes, value->live_rows * bytes / fmax(rows, 1));
        value->is_dwindling = weight < folding_size(c->arranger);
    }
    return LP_OK;
}

typedef enum {
    STAYS,
    IS_LOOSE,  /* its rows may end up in shared files */
    IS_MERGED, /* its rows stay in files of their own */
} fate;

static fate fate_of(const chooser *c, const lp_candidate *candidate)
{
    const lp_plan_rules *rules = c->arranger->rules;
    const int mark = mark_of(c, candidate);
    const bool is_due = rules->all || candidate->needs_purge;
    if (mark != LP_STANDING_ALONE) {
        return mark == LP_UNMARKED || is_due ? IS_LOOSE : STAYS;
    }
    const standing_value *value = value_of(c, candidate->file);
    if (value->is_dwindling) {
        return IS_LOOSE;
    }
    return is_due || (candidate->file->size < rules->sizes.min &&
                      value->small_count >= LP_MAX(rules->min_input_files, 2))
               ? IS_MERGED
               : STAYS;
}

static lp_status take(chooser *c, const lp_data_file *file)
{
    c->bytes += lp_file_bytes(file);
    LP_TRY_ALLOC(LP_PUSH(c->arranger->arena, &c->plan->inputs, file), c->err);
    return LP_OK;
}

/* Every shared file that may hold a loose value goes along, so that the value is counted whole. */
static lp_status take_shared_files(chooser *c)
{
    lp_range loose = {0};
    for (size_t i = 0; i < c->candidates->count; i++) {
        if (fate_of(c, &c->candidates->items[i]) == IS_LOOSE) {
            lp_range_widen(&loose, lp_range_of(c->candidates->items[i].file, 0));
        }
    }
    const bool has_loose = loose.has_values || loose.has_nulls;
    for (size_t i = 0; has_loose && i < c->candidates->count; i++) {
        const lp_candidate *candidate = &c->candidates->items[i];
        const bool is_small = candidate->file->size < c->arranger->rules->sizes.min;
        if (mark_of(c, candidate) >= 0 && fate_of(c, candidate) == STAYS &&
            (is_small || lp_ranges_touch(loose, lp_range_of(candidate->file, 0)))) {
            LP_TRY(take(c, candidate->file));
        }
    }
    return LP_OK;
}

static lp_status take_due_files(chooser *c, fate wanted, bool *has_work)
{
    lp_budget *budget = c->arranger->budget;
    for (size_t i = 0; i < c->candidates->count; i++) {
        const lp_candidate *candidate = &c->candidates->items[i];
        if (fate_of(c, candidate) != wanted) {
            continue;
        }
        if (lp_budget_allows(budget, c->bytes + lp_file_bytes(candidate->file))) {
            *has_work = true;
            LP_TRY(take(c, candidate->file));
        } else {
            budget->fell_short = true;
        }
    }
    return LP_OK;
}

lp_status lp_plan_dynamic_inputs(const lp_arranger *arranger, lp_selection *selection,
                                 lp_dynamic_plan *out, lp_error *err)
{
    *out = (lp_dynamic_plan){0};
    lp_candidates candidates;
    LP_TRY(lp_arranger_candidates(arranger, selection, false, &candidates, err));
    chooser c = {.arranger = arranger, .candidates = &candidates, .plan = out, .err = err};
    bool has_work = false;
    LP_TRY(weigh_standing_values(&c));
    LP_TRY(take_shared_files(&c));
    LP_TRY(take_due_files(&c, IS_LOOSE, &has_work));
    if (!has_work) {
        out->inputs.count = 0;
        c.bytes = 0;
    }
    LP_TRY(take_due_files(&c, IS_MERGED, &has_work));
    for (size_t i = 0; !has_work && i < candidates.count; i++) {
        if (fate_of(&c, &candidates.items[i]) != STAYS) {
            selection->skip_reason = LP_OVER_BUDGET;
        }
    }
    if (!has_work && !selection->skip_reason) {
        selection->skip_reason = "its values are already where they belong";
    }
    return LP_OK;
}

/*
 * An engine that deletes by copying replaces our files with its own, which have no mark. That most
 * of a value's rows are in files which hold nothing else still shows that it stood alone.
 */
static bool is_held_alone(const lp_arranger *arranger, const lp_file_list *inputs,
                          const lp_value_count *count)
{
    double rows = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        const lp_range range = lp_range_of(inputs->items[i], 0);
        const bool is_alone = count->value.kind == LP_VALUE_NULL
                                  ? !range.has_values
                                  : lp_range_is_point(range) && !range.has_nulls &&
                                        lp_value_compare(range.lower, &count->value) == 0;
        const bool is_shared = lp_mark_read(inputs->items[i], arranger->fingerprint) >= 0;
        rows += is_alone && !is_shared ? (double)LP_MAX(inputs->items[i]->rows, 0) : 0;
    }
    return rows >= 0.75 * (double)count->rows;
}

static bool stands_alone(const lp_arranger *arranger, const lp_dynamic_plan *plan,
                         const standing_value *before, const lp_value_count *count)
{
    if (count->bytes >= arranger->rules->sizes.min || (before && !before->is_dwindling)) {
        return true;
    }
    return (double)count->bytes >= folding_size(arranger) &&
           (before || is_held_alone(arranger, &plan->inputs, count));
}

static lp_status choose_values(const lp_arranger *arranger, const lp_dynamic_plan *plan,
                               const lp_write_spec *spec, const lp_value_counts *counts,
                               lp_dynamic_partition *out, lp_error *err)
{
    LP_LIST(lp_value) values = {0};
    lp_buffer folder = {0};
    for (size_t i = 0; i < counts->count && !folder.failed; i++) {
        const lp_value_count *count = &counts->items[i];
        folder.len = 0;
        lp_value_folder_format(spec, out->field_id, &count->value, &folder);
        const lp_map_entry *before =
            lp_map_find(&plan->standing, lp_value_folder_value(lp_buffer_string(&folder)));
        if (stands_alone(arranger, plan, before ? before->value : NULL, count)) {
            folder.failed |= !LP_PUSH(arranger->arena, &values, count->value);
        }
    }
    const lp_status status = lp_buffer_check(&folder, err);
    lp_buffer_release(&folder);
    out->standing = values.items;
    out->standing_count = values.count;
    return status;
}

lp_status lp_plan_dynamic_task(const lp_arranger *arranger, const lp_selection *selection,
                               const lp_dynamic_plan *plan, const lp_write_spec *spec,
                               const lp_value_counts *counts, lp_error *err)
{
    lp_dynamic_partition *dynamic = LP_NEW(arranger->arena, lp_dynamic_partition, 1);
    LP_TRY_ALLOC(dynamic, err);
    dynamic->field_id = arranger->order->keys[0].field_id;
    dynamic->name_prefix =
        lp_mark_format(arranger->fingerprint, LP_STANDING_ALONE, arranger->arena);
    LP_TRY_ALLOC(dynamic->name_prefix, err);
    LP_TRY(choose_values(arranger, plan, spec, counts, dynamic, err));
    lp_task *task;
    LP_TRY(lp_arranger_add_task(arranger, selection, plan->inputs, 0, &task, err));
    task->dynamic = dynamic;
    return LP_OK;
}

void lp_dynamic_plan_release(lp_dynamic_plan *plan)
{
    lp_map_release(&plan->standing);
}
