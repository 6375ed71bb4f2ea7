#include "model/task_json.h"

#include "model/record.h"
#include "model/spec_json.h"

static const char *const REASONS[] = {"merge", "split", "purge", "forced", "layout", NULL};

static const lp_member TASK[] = {
    {LP_MEMBER(lp_task, input_bytes, INT64)}, {LP_MEMBER(lp_task, reason, ENUM), .names = REASONS},
    {LP_MEMBER(lp_task, target_size, INT64)}, {LP_MEMBER(lp_task, max_size, INT64)},
    {LP_MEMBER(lp_task, name_prefix, TEXT)},  {0},
};

static const lp_member DYNAMIC[] = {
    {LP_MEMBER(lp_dynamic_partition, field_id, INT32)},
    {LP_MEMBER(lp_dynamic_partition, name_prefix, TEXT)},
    {0},
};

static const lp_member KEY_LIMITS[] = {
    {LP_MEMBER(lp_key_limits, lower, BYTES)},
    {LP_MEMBER(lp_key_limits, upper, BYTES)},
    {0},
};

static const lp_member RESULT[] = {
    {LP_MEMBER(lp_task_result, rows_written, INT64)},
    {LP_MEMBER(lp_task_result, rows_deleted, INT64)},
    {LP_MEMBER(lp_task_result, pages.copied, INT64)},
    {LP_MEMBER(lp_task_result, pages.remapped, INT64)},
    {LP_MEMBER(lp_task_result, pages.repacked, INT64)},
    {LP_MEMBER(lp_task_result, pages.converted, INT64)},
    {LP_MEMBER(lp_task_result, live.count, INT64)},
    {LP_MEMBER(lp_task_result, live.sum, INT64)},
    {LP_MEMBER(lp_task_result, taken.count, INT64)},
    {LP_MEMBER(lp_task_result, taken.sum, INT64)},
    {0},
};

/* An input is named by its place. Those that are listed apart come nearly in the inputs' order. */
static int64_t place_of(const lp_file_list *inputs, const lp_data_file *file, size_t *guess)
{
    for (size_t tried = 0; tried < inputs->count && inputs->items[*guess] != file; tried++) {
        *guess = (*guess + 1) % inputs->count;
    }
    return (int64_t)*guess;
}

static lp_status input_at(const lp_task *task, const lp_json *place, size_t *out, lp_error *err)
{
    int64_t number;
    if (!lp_json_as_integer(place, &number) || number < 0 || (size_t)number >= task->inputs.count) {
        return lp_fail(err, LP_CORRUPT, "it names an input that the task does not have");
    }
    *out = (size_t)number;
    return LP_OK;
}

lp_json *lp_task_to_json(const lp_task *task, lp_arena *arena)
{
    lp_json *json = lp_record_write(TASK, task, arena);
    if (task->order) {
        lp_json_set(arena, json, "order", lp_order_to_json(task->order, arena));
    }
    if (task->order && task->range) {
        lp_json_set(arena, json, "range",
                    lp_records_write(KEY_LIMITS, task->range, task->order->key_count,
                                     sizeof *task->range, arena));
    }
    if (task->dynamic) {
        lp_json *dynamic =
            lp_json_set(arena, json, "dynamic", lp_record_write(DYNAMIC, task->dynamic, arena));
        lp_json_set(arena, dynamic, "standing",
                    lp_members_write(LP_MEMBER_VALUE, task->dynamic->standing,
                                     task->dynamic->standing_count, arena));
    }
    if (task->repartition) {
        lp_json_set(arena, json, "repartition",
                    lp_partition_spec_to_json(task->repartition->spec, arena));
    }
    lp_json *presorted = lp_json_set(arena, json, "presorted", lp_json_array(arena));
    for (size_t i = 0, guess = 0; i < task->presorted.count; i++) {
        const int64_t place = place_of(&task->inputs, task->presorted.items[i], &guess);
        lp_json_push(arena, presorted, lp_json_integer(arena, place));
    }
    lp_json_set(arena, json, "inputs", lp_files_to_json(&task->inputs, false, arena));
    return json;
}

static lp_status read_order(const lp_json *json, lp_arena *arena, lp_task *out, lp_error *err)
{
    const lp_json *range = lp_json_get(json, "range");
    lp_order *order = LP_NEW(arena, lp_order, 1);
    void *limits;
    size_t count;
    LP_TRY_ALLOC(out->order = order, err);
    LP_TRY(lp_order_from_json(lp_json_get(json, "order"), arena, order, err));
    LP_TRY(lp_records_read(KEY_LIMITS, range, sizeof(lp_key_limits), arena, &limits, &count, err));
    out->range = range ? limits : NULL;
    return !range || count == order->key_count
               ? LP_OK
               : lp_fail(err, LP_CORRUPT, "its range does not fit its order");
}

static lp_status read_dynamic(const lp_json *json, lp_arena *arena, lp_task *out, lp_error *err)
{
    lp_dynamic_partition *dynamic = LP_NEW(arena, lp_dynamic_partition, 1);
    void *standing;
    LP_TRY_ALLOC(out->dynamic = dynamic, err);
    LP_TRY(lp_record_read(DYNAMIC, json, arena, dynamic, err));
    LP_TRY(lp_members_read(LP_MEMBER_VALUE, lp_json_get(json, "standing"), arena, &standing,
                           &dynamic->standing_count, err));
    dynamic->standing = standing;
    return LP_OK;
}

lp_status lp_task_from_json(lp_file_reader *reader, lp_repartition *repartition,
                            const lp_json *json, lp_task *out, lp_error *err)
{
    lp_arena *arena = reader->arena;
    const lp_json *dynamic = lp_json_get(json, "dynamic");
    const lp_json *spec = lp_json_get(json, "repartition");
    const lp_json *presorted = lp_json_get(json, "presorted");
    *out = (lp_task){.repartition = spec ? repartition : NULL};
    LP_TRY(lp_record_read(TASK, json, arena, out, err));
    LP_TRY(lp_files_from_json(reader, lp_json_get(json, "inputs"), &out->inputs, err));
    if (out->inputs.count == 0 || out->target_size <= 0 || out->max_size <= 0) {
        return lp_fail(err, LP_CORRUPT, "it lacks its inputs or its sizes");
    }
    out->partition = out->inputs.items[0]->partition;
    LP_TRY(lp_json_get(json, "order") ? read_order(json, arena, out, err) : LP_OK);
    LP_TRY(dynamic ? read_dynamic(dynamic, arena, out, err) : LP_OK);
    LP_TRY(spec ? lp_file_reader_find_spec(reader, spec, &repartition->spec, err) : LP_OK);
    for (size_t i = 0; i < lp_json_count(presorted); i++) {
        size_t place;
        LP_TRY(input_at(out, lp_json_at(presorted, i), &place, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->presorted, out->inputs.items[place]), err);
    }
    return LP_OK;
}

lp_json *lp_task_result_to_json(const lp_task *task, const lp_task_result *result, lp_arena *arena)
{
    lp_json *json = lp_record_write(RESULT, result, arena);
    lp_json_set_integer(arena, json, "replaced_count", (int64_t)result->replaced.count);
    lp_json *kept = lp_json_set(arena, json, "kept", lp_json_array(arena));
    for (size_t i = 0, guess = 0; i < result->kept.count; i++) {
        lp_json *item = lp_json_push(arena, kept, lp_json_object(arena));
        lp_json_set_integer(arena, item, "input",
                            place_of(&task->inputs, result->kept.items[i].file, &guess));
        lp_json_set_text(arena, item, "reason", result->kept.items[i].reason);
    }
    lp_json_set(arena, json, "outputs", lp_files_to_json(&result->outputs, true, arena));
    return json;
}

lp_status lp_task_result_from_json(lp_file_reader *reader, const lp_task *task, const lp_json *json,
                                   lp_task_result *out, lp_error *err)
{
    lp_arena *arena = reader->arena;
    const lp_json *kept = lp_json_get(json, "kept");
    bool *is_kept = LP_NEW(arena, bool, task->inputs.count);
    LP_TRY_ALLOC(is_kept, err);
    *out = (lp_task_result){0};
    LP_TRY(lp_record_read(RESULT, json, arena, out, err));
    for (size_t i = 0; i < lp_json_count(kept); i++) {
        size_t place;
        LP_TRY(input_at(task, lp_json_get(lp_json_at(kept, i), "input"), &place, err));
        const lp_kept_file file = {task->inputs.items[place],
                                   lp_json_text_or(lp_json_at(kept, i), "reason", "")};
        LP_TRY_ALLOC(LP_PUSH(arena, &out->kept, file), err);
        is_kept[place] = true;
    }
    for (size_t i = 0; i < task->inputs.count; i++) {
        LP_TRY_ALLOC(is_kept[i] || LP_PUSH(arena, &out->replaced, task->inputs.items[i]), err);
    }
    if (lp_json_integer_or(json, "replaced_count", -1) != (int64_t)out->replaced.count) {
        return lp_fail(err, LP_CORRUPT, "it does not account for every input of its task");
    }
    return lp_files_from_json(reader, lp_json_get(json, "outputs"), &out->outputs, err);
}
