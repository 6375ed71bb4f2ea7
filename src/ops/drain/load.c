/*
 * Where each staged file lies in one partition of the table, its pages are spliced, with a task for
 * each partition. Otherwise all rows go through one task, which sorts them into their partitions.
 */
#include "ops/drain/load.h"

#include "model/carry.h"
#include "ops/result.h"
#include "table/folder/folder.h"

/* ---- Planning ---- */

/* The place in the partition of the identity field on that column, or the count of fields. */
static size_t find_identity(const lp_partition *partition, const lp_field *column)
{
    const lp_partition_spec *spec = partition->spec;
    size_t i = 0;
    while (i < spec->field_count && !(column && spec->fields[i].source_id == column->id &&
                                      spec->fields[i].transform.kind == LP_TRANSFORM_IDENTITY)) {
        i++;
    }
    return i;
}

/* The table's partition for all rows of a staged one; NULL if that does not decide it. */
static lp_status derive_partition(lp_load *load, const lp_partition *staged,
                                  const lp_partition **out, lp_error *err)
{
    const lp_partition_spec *spec = load->table->spec;
    lp_value *values = LP_NEW(&load->arena, lp_value, spec->field_count);
    LP_TRY_ALLOC(values, err);
    *out = NULL;
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_partition_field *field = &spec->fields[i];
        const lp_field *column = lp_schema_find_id(&load->fit.schema, field->source_id);
        const size_t place = find_identity(staged, column ? column->origin : NULL);
        /* A null that the column may not have is left to the rewrite, which refuses it. */
        if (!column || place == staged->spec->field_count ||
            (load->overriding && lp_schema_find_id(load->overriding, column->origin->id)) ||
            !lp_transform_fits(field->transform, &column->type) ||
            (column->required && staged->values[place].kind == LP_VALUE_NULL)) {
            return LP_OK;
        }
        lp_value value;
        LP_TRY(lp_value_carry(column, &staged->values[place],
                              staged->spellings ? staged->spellings[place] : NULL, &load->arena,
                              &value, err));
        values[i] = lp_transform_apply(field->transform, &column->type, &value);
    }
    return lp_partition_intern(&load->table->partitions, spec, values, NULL, out, err);
}

/* A task for each partition, which is its place in `tasks`. None if a file has no one partition. */
static lp_status group_by_partition(lp_load *load, const lp_file_list *files, lp_map *places,
                                    lp_error *err)
{
    const lp_partition *partition = NULL;
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        if (i == 0 || file->partition != files->items[i - 1]->partition) {
            LP_TRY(derive_partition(load, file->partition, &partition, err));
        }
        if (!partition) {
            load->tasks.count = 0;
            return LP_OK;
        }
        const lp_map_entry *entry =
            lp_map_insert(places, lp_cursor_of(&partition->index, sizeof partition->index));
        LP_TRY_ALLOC(entry, err);
        const size_t place = (size_t)(entry - places->entries);
        if (place == load->tasks.count) {
            const lp_planned_task fresh = {.task.partition = partition};
            LP_TRY_ALLOC(LP_PUSH(&load->arena, &load->tasks, fresh), err);
        }
        LP_TRY_ALLOC(LP_PUSH(&load->arena, &load->tasks.items[place].task.inputs, file), err);
    }
    return LP_OK;
}

static lp_status plan_tasks(lp_load *load, const lp_file_list *files, lp_error *err)
{
    lp_map places = {0};
    const lp_status status = group_by_partition(load, files, &places, err);
    lp_map_release(&places);
    LP_TRY(status);
    if (load->tasks.count > 0) {
        load->fit.schema.child_count -= load->fit.spec.unstored_columns;
        load->fit.spec.unstored_columns = 0;
        return LP_OK;
    }
    lp_table *table = load->table;
    load->repartition =
        (lp_repartition){table->spec, &table->partitions, PTHREAD_MUTEX_INITIALIZER};
    const lp_planned_task all = {.task = {.inputs = *files, .repartition = &load->repartition}};
    return LP_PUSH(&load->arena, &load->tasks, all) ? LP_OK : lp_no_memory(err);
}

lp_status lp_load_plan(lp_load *load, lp_staging *staging, lp_table *table, int64_t target_size,
                       lp_error *err)
{
    const lp_folder *folder = lp_folder_of(staging->table);
    load->overriding = folder ? folder->data_schema : NULL;
    load->table = table;
    LP_TRY(lp_row_checks_compile(table, &load->arena, &load->checks, err));
    LP_TRY(lp_fit_make(staging->table, table, &load->arena, &load->fit, err));
    LP_TRY(plan_tasks(load, &staging->files, err));
    const lp_file_sizes sizes = lp_sizes_complete(
        (lp_file_sizes){target_size, LP_UNKNOWN, LP_UNKNOWN}, table->target_file_size);
    const lp_order *order = &table->layout.sort_order;
    for (size_t i = 0; i < load->tasks.count; i++) {
        lp_task *task = &load->tasks.items[i].task;
        task->reason = LP_TASK_FORCED;
        task->target_size = sizes.target;
        task->max_size = sizes.max;
        task->order = order->key_count > 0 ? order : NULL;
        lp_planned_task_measure(&load->tasks.items[i], &sizes);
    }
    return LP_OK;
}

/* ---- Writing ---- */

static lp_status collect(lp_load *load, const lp_job *job, lp_staging *staging, lp_error *err)
{
    const lp_task_result *result = &job->result;
    for (size_t i = 0; i < result->replaced.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&load->arena, &load->taken, result->replaced.items[i]), err);
    }
    for (size_t i = 0; i < result->kept.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&staging->arena, &staging->left, result->kept.items[i]), err);
    }
    for (size_t i = 0; i < result->outputs.count; i++) {
        lp_data_file *output = LP_NEW(&load->arena, lp_data_file, 1);
        LP_TRY_ALLOC(output && LP_PUSH(&load->arena, &load->outputs, output), err);
        *output = *result->outputs.items[i];
        output->order = output->is_ordered ? job->planned->task.order : NULL;
    }
    load->rows += result->rows_written;
    return LP_OK;
}

lp_status lp_load_write(lp_load *load, lp_staging *staging, bool verify, lp_error *err)
{
    const size_t count = load->tasks.count;
    int64_t bytes = 0;
    LP_TRY_ALLOC(load->jobs = LP_NEW(&load->arena, lp_job, count), err);
    for (size_t i = 0; i < count; i++) {
        load->jobs[i].planned = &load->tasks.items[i];
        bytes = lp_result_sum(bytes, load->tasks.items[i].task.input_bytes);
    }
    lp_call_begin_phase(staging->call, "rewriting", bytes);
    lp_rewriter rewriter = {.context = load->table->context,
                            .store = load->table->store,
                            .spec = &load->fit.spec,
                            .verify = verify};
    LP_TRY(lp_execute_jobs(&rewriter, load->jobs, count, &load->arena, err));
    for (size_t i = 0; i < count; i++) {
        LP_TRY(collect(load, &load->jobs[i], staging, err));
    }
    return lp_row_checks_run(&load->checks, &load->outputs, err);
}

void lp_load_discard(lp_load *load)
{
    for (size_t i = 0; load->jobs && i < load->tasks.count; i++) {
        lp_rewrite_discard(load->table->store, &load->jobs[i].result);
    }
}

void lp_load_release(lp_load *load)
{
    for (size_t i = 0; load->jobs && i < load->tasks.count; i++) {
        lp_arena_release(&load->jobs[i].arena);
    }
    lp_arena_release(&load->arena);
    *load = (lp_load){0};
}
