#include "ops/cluster/delivery.h"

#include <stdlib.h>

#include "model/task_json.h"

static lp_status read_plan(lp_call *call, const char *path, lp_delivery *out, lp_error *err)
{
    lp_parcels values;
    LP_TRY(lp_parcels_read(call, path, NULL, &values, err));
    if (values.count != 1) {
        return lp_fail(err, LP_REFUSED, "%s is not a plan: it holds %zu JSON values", path,
                       values.count);
    }
    lp_json *document = values.items[0];
    lp_json *header = lp_json_get(document, "plan");
    const bool is_known = lp_json_integer_or(document, "plan_version", 0) == LP_PLAN_VERSION;
    LP_TRY_NOTE(lp_parcel_check(is_known && header ? header : document, "plan", NULL, err), err,
                "reading %s", path);
    out->header = header;
    out->tasks = lp_json_get(document, "tasks");
    const size_t count = lp_json_count(out->tasks);
    bool is_whole = lp_json_integer_or(header, "task_count", -1) == (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        lp_json *task = lp_json_at(out->tasks, i);
        LP_TRY(lp_parcel_check(task, "task", lp_json_text_or(header, "plan_id", ""), err));
        is_whole &= lp_json_integer_or(task, "task", -1) == (int64_t)i;
    }
    return is_whole ? LP_OK
                    : lp_fail(err, LP_REFUSED, "tasks were taken out of %s, or reordered", path);
}

lp_status lp_delivery_read(lp_call *call, const char *plan_path, const char *results_path,
                           lp_delivery *out, lp_error *err)
{
    *out = (lp_delivery){.repartition.lock = PTHREAD_MUTEX_INITIALIZER};
    lp_parcels results;
    LP_TRY(read_plan(call, plan_path, out, err));
    LP_TRY(lp_parcels_read(call, results_path, "results", &results, err));
    LP_TRY_ALLOC(out->attempts = LP_NEW(&call->scratch, lp_parcels, lp_json_count(out->tasks)),
                 err);
    for (size_t i = 0; i < results.count; i++) {
        lp_json *result = results.items[i];
        LP_TRY(lp_parcel_check(result, "result", lp_json_text_or(out->header, "plan_id", ""), err));
        const size_t number = (size_t)lp_json_integer_or(result, "task", -1);
        const char *checksum = lp_json_text_or(lp_json_at(out->tasks, number), "checksum", NULL);
        if (!checksum || strcmp(checksum, lp_json_text_or(result, "task_checksum", "")) != 0) {
            return lp_fail(err, LP_REFUSED, "a result is not that of any task of the plan");
        }
        LP_TRY_ALLOC(LP_PUSH(&call->scratch, &out->attempts[number], result), err);
    }
    return LP_OK;
}

static void add_census(lp_row_census *sum, lp_row_census part)
{
    sum->count = (int64_t)((uint64_t)sum->count + (uint64_t)part.count);
    sum->sum = (int64_t)((uint64_t)sum->sum + (uint64_t)part.sum);
}

static lp_status take_result(lp_task_group *group, const lp_json *parcel,
                             const lp_task_result *result, lp_arena *arena, lp_error *err)
{
    lp_task_result *whole = &group->result;
    const lp_json *hashes = lp_json_get(parcel, "file_hashes");
    lp_row_census written = {0};
    for (size_t i = 0; i < result->outputs.count; i++) {
        const char *hash = lp_json_as_text(lp_json_at(hashes, i));
        LP_TRY_ALLOC(LP_PUSH(arena, &whole->outputs, result->outputs.items[i]) &&
                         LP_PUSH(arena, &group->file_hashes, hash ? hash : ""),
                     err);
        add_census(&written, (lp_row_census){.count = result->outputs.items[i]->rows});
    }
    if (written.count != result->rows_written ||
        (group->task.range && written.count != result->taken.count)) {
        return lp_fail(err, LP_REFUSED, "its files do not hold the rows that it read");
    }
    whole->replaced = result->replaced;
    whole->kept = result->kept;
    whole->rows_deleted = result->rows_deleted;
    whole->live = result->live;
    add_census(&whole->taken, result->taken);
    whole->rows_written = group->task.range ? whole->taken.count : result->rows_written;
    group->started_ms = LP_MIN(group->started_ms, lp_json_integer_or(parcel, "started_ms", 0));
    return LP_OK;
}

static lp_status unpack_attempts(lp_file_reader *reader, const lp_parcels *attempts,
                                 lp_task_group *group, lp_error *err)
{
    for (size_t i = 0; i < attempts->count; i++) {
        lp_task_result result;
        LP_TRY(lp_task_result_from_json(reader, &group->task,
                                        lp_json_get(attempts->items[i], "work"), &result, err));
        LP_TRY(i == 0 ? take_result(group, attempts->items[0], &result, reader->arena, err)
                      : LP_OK);
        for (size_t k = 0; k < result.outputs.count; k++) {
            LP_TRY_ALLOC(
                LP_PUSH(reader->arena, &group->attempted, result.outputs.items[k]->location), err);
        }
    }
    return LP_OK;
}

static lp_status unpack_group(lp_file_reader *reader, lp_delivery *delivery, lp_task_group *group,
                              lp_error *err)
{
    const size_t first = group->first_task;
    LP_TRY(lp_task_from_json(reader, &delivery->repartition,
                             lp_json_get(lp_json_at(delivery->tasks, first), "work"), &group->task,
                             err));
    group->started_ms = INT64_MAX;
    for (size_t i = first; i < first + group->task_count; i++) {
        LP_TRY_NOTE(unpack_attempts(reader, &delivery->attempts[i], group, err), err,
                    "in the result of task %zu", i);
    }
    const lp_task_result *whole = &group->result;
    if (whole->taken.count != whole->live.count || whole->taken.sum != whole->live.sum) {
        return lp_fail(err, LP_REFUSED,
                       "the ranges of tasks %zu to %zu did not take each row exactly once", first,
                       first + group->task_count - 1);
    }
    return LP_OK;
}

lp_status lp_delivery_unpack(lp_call *call, lp_delivery *delivery, lp_error *err)
{
    lp_table *table = call->table;
    lp_arena *arena = &call->scratch;
    lp_file_reader reader = {.arena = arena, .partitions = &table->partitions};
    for (size_t i = 0; i < table->specs.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(arena, &reader.specs, table->specs.items[i]), err);
    }
    for (size_t next = 0; next < lp_json_count(delivery->tasks);) {
        lp_task_group group = {.first_task = next, .is_complete = true};
        do {
            group.is_complete &= delivery->attempts[next++].count > 0;
            group.task_count++;
        } while (lp_json_integer_or(lp_json_at(delivery->tasks, next), "group", -1) ==
                 (int64_t)group.first_task);
        const lp_status status =
            group.is_complete ? unpack_group(&reader, delivery, &group, err) : LP_OK;
        LP_TRY(status == LP_CORRUPT ? LP_REFUSED : status);
        LP_TRY_ALLOC(LP_PUSH(arena, &delivery->groups, group), err);
    }
    return LP_OK;
}

typedef struct {
    const char *location;
    const char *hash;
} written_file;

typedef struct {
    const lp_table *table;
    LP_LIST(written_file) files;
} file_check;

static lp_status check_file(void *argument, size_t index, lp_error *err)
{
    const file_check *check = argument;
    const written_file *file = &check->files.items[index];
    uint64_t hash = 0;
    LP_TRY(lp_check_cancelled(check->table->context, err));
    const lp_status status = lp_parcel_hash_file(check->table->store, file->location, &hash, err);
    if (status == LP_NOT_FOUND || status == LP_CORRUPT ||
        (status == LP_OK && hash != strtoull(file->hash, NULL, 16))) {
        return lp_fail(err, LP_REFUSED,
                       "a result does not match its file: %s %s; run its task again, "
                       "and leave this result out",
                       file->location,
                       status == LP_NOT_FOUND ? "is missing" : "is not as it was written");
    }
    return status;
}

lp_status lp_delivery_check_files(lp_call *call, const lp_task_group *const *groups, size_t count,
                                  lp_error *err)
{
    const lp_table *table = call->table;
    file_check check = {.table = table};
    for (size_t i = 0; i < count; i++) {
        const lp_file_list *outputs = &groups[i]->result.outputs;
        for (size_t k = 0; k < outputs->count; k++) {
            const written_file file = {outputs->items[k]->location,
                                       groups[i]->file_hashes.items[k]};
            LP_TRY_ALLOC(LP_PUSH(&call->scratch, &check.files, file), err);
        }
    }
    return lp_parallel_for(lp_store_pool(table->store, table->location, table->context),
                           check.files.count, check_file, &check, err);
}
