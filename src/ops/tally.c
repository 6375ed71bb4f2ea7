#include "ops/tally.h"

#include "base/units.h"
#include "ops/result.h"

void lp_tally_open(lp_tally *tally, lp_call *call)
{
    *tally = (lp_tally){.call = call,
                        .before = {LP_UNKNOWN, LP_UNKNOWN},
                        .version = call->table->version,
                        .tasks = lp_json_array(call->arena),
                        .skipped = lp_json_array(call->arena)};
    lp_result_set_known(call->arena, call->result, "version_before", tally->version);
}

static lp_amount amount_of(const lp_file_list *files)
{
    lp_amount amount = {.files = (int64_t)files->count};
    for (size_t i = 0; i < files->count; i++) {
        amount.bytes = lp_result_sum(amount.bytes, LP_MAX(files->items[i]->size, 0));
    }
    return amount;
}

static void add(lp_amount *sum, int64_t files, int64_t bytes)
{
    sum->files += files;
    sum->bytes = lp_result_sum(sum->bytes, LP_MAX(bytes, 0));
}

static void widen(lp_size_range *range, int64_t size)
{
    range->smallest = range->largest > 0 ? LP_MIN(range->smallest, size) : size;
    range->largest = LP_MAX(range->largest, size);
}

void lp_tally_table(lp_tally *tally, const lp_file_list *files)
{
    tally->before = amount_of(files);
}

static lp_map_entry *find(const lp_map *map, const lp_data_file *file)
{
    return lp_map_find(map, lp_cursor_of_text(file->location));
}

bool lp_tally_has_written(const lp_tally *tally, const lp_data_file *file)
{
    return find(&tally->written, file) != NULL;
}

static void remember(lp_tally *tally, lp_map *map, const lp_data_file *file, const char *reason)
{
    lp_arena *scratch = &tally->call->scratch;
    const char *location = lp_arena_text(scratch, file->location);
    lp_map_entry *entry = location ? lp_map_insert(map, lp_cursor_of_text(location)) : NULL;
    if (entry && reason) {
        entry->value = lp_arena_text(scratch, reason);
    }
    tally->incomplete |= !entry || (reason && !entry->value);
}

static void add_kept(lp_tally *tally, const lp_kept_file *kept, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!find(&tally->written, kept[i].file)) {
            remember(tally, &tally->kept, kept[i].file, kept[i].reason);
        }
    }
}

void lp_tally_kept(lp_tally *tally, const lp_kept_file *kept)
{
    add_kept(tally, kept, 1);
}

void lp_tally_selection(lp_tally *tally, const lp_selection *selection)
{
    lp_arena *arena = tally->call->arena;
    add_kept(tally, selection->kept.items, selection->kept.count);
    if (selection->skip_reason) {
        lp_json *skip = lp_json_push(arena, tally->skipped, lp_json_object(arena));
        lp_result_set_partition(arena, skip, selection->partition);
        lp_json_set_integer(arena, skip, "file_count", (int64_t)selection->file_count);
        lp_json_set_text(arena, skip, "reason", selection->skip_reason);
    }
}

static void list_task(lp_tally *tally, const lp_planned_task *planned, const char *status,
                      lp_amount outputs, const char *conflict)
{
    static const char *const reasons[] = {[LP_TASK_MERGE] = "merge",
                                          [LP_TASK_SPLIT] = "split",
                                          [LP_TASK_PURGE] = "purge",
                                          [LP_TASK_FORCED] = "forced",
                                          [LP_TASK_LAYOUT] = "layout"};
    lp_arena *arena = tally->call->arena;
    lp_json *task = lp_json_push(arena, tally->tasks, lp_json_object(arena));
    if (planned->task.repartition) {
        lp_json_set_text(arena, task, "partition", "(earlier specs)");
    } else {
        lp_result_set_partition(arena, task, planned->task.partition);
    }
    lp_json_set_text(arena, task, "reason",
                     planned->task.repartition ? "migrate" : reasons[planned->task.reason]);
    lp_json_set_text(arena, task, "status", status);
    lp_json_set_integer(arena, task, "input_files", (int64_t)planned->task.inputs.count);
    lp_json_set_integer(arena, task, "input_bytes", planned->task.input_bytes);
    lp_json_set_integer(arena, task, "expected_files", planned->expected_files);
    lp_json_set_integer(arena, task, "output_files", outputs.files);
    lp_json_set_integer(arena, task, "output_bytes", outputs.bytes);
    lp_json_set_text(arena, task, "conflict", conflict);
}

void lp_tally_planned(lp_tally *tally, const lp_planned_task *planned)
{
    list_task(tally, planned, "planned", (lp_amount){0}, NULL);
    add(&tally->removed, (int64_t)planned->task.inputs.count, planned->task.input_bytes);
    add(&tally->added, planned->expected_files, planned->expected_bytes);
}

static void add_replaced(lp_tally *tally, const lp_data_file *input)
{
    if (find(&tally->written, input)) {
        tally->added.files--;
        tally->added.bytes -= input->size;
        tally->rows_written -= input->rows;
        return;
    }
    add(&tally->removed, 1, input->size);
    widen(&tally->removed_sizes, input->size);
    lp_map_entry *kept = find(&tally->kept, input);
    if (kept) {
        kept->value = NULL;
    }
}

static void add_committed(lp_tally *tally, const lp_task_result *result)
{
    for (size_t i = 0; i < result->replaced.count; i++) {
        add_replaced(tally, result->replaced.items[i]);
    }
    for (size_t i = 0; i < result->outputs.count; i++) {
        add(&tally->added, 1, result->outputs.items[i]->size);
        widen(&tally->added_sizes, result->outputs.items[i]->size);
        remember(tally, &tally->written, result->outputs.items[i], NULL);
    }
    tally->rows_written += result->rows_written;
    tally->rows_deleted += result->rows_deleted;
    tally->pages.copied += result->pages.copied;
    tally->pages.remapped += result->pages.remapped;
    tally->pages.repacked += result->pages.repacked;
    tally->pages.converted += result->pages.converted;
}

void lp_tally_job(lp_tally *tally, const lp_job *job)
{
    static const char *const statuses[] = {
        [LP_JOB_ABANDONED] = "abandoned", [LP_JOB_COMMITTED] = "committed", [LP_JOB_KEPT] = "kept",
        [LP_JOB_CONFLICT] = "conflict",   [LP_JOB_UNKNOWN] = "unknown",
    };
    const bool outputs_exist = job->state == LP_JOB_COMMITTED || job->state == LP_JOB_UNKNOWN;
    list_task(tally, job->planned, statuses[job->state],
              outputs_exist ? amount_of(&job->result.outputs) : (lp_amount){0}, job->conflict);
    add_kept(tally, job->result.kept.items, job->result.kept.count);
    if (job->state == LP_JOB_COMMITTED) {
        add_committed(tally, &job->result);
    } else if (job->state == LP_JOB_CONFLICT && tally->conflict_count++ == 0) {
        tally->first_conflict = lp_arena_text(&tally->call->scratch, job->conflict);
    }
}

void lp_tally_commit(lp_tally *tally, const lp_commit_result *commit)
{
    if (commit->changed) {
        tally->commit_count++;
        tally->version = commit->version;
        tally->delete_files_removed += commit->delete_files_removed;
    }
}

static void report_range(lp_size_range range, lp_arena *arena, lp_json *ranges, const char *key)
{
    lp_json *json = lp_json_set(arena, ranges, key, lp_json_object(arena));
    lp_result_set_known(arena, json, "smallest", range.largest > 0 ? range.smallest : LP_UNKNOWN);
    lp_result_set_known(arena, json, "largest", range.largest > 0 ? range.largest : LP_UNKNOWN);
}

static void report_amounts(const lp_tally *tally, lp_arena *arena, lp_json *result)
{
    lp_amount after = tally->before;
    if (after.files != LP_UNKNOWN) {
        after.files += tally->added.files - tally->removed.files;
        after.bytes = lp_result_sum(after.bytes - tally->removed.bytes, tally->added.bytes);
    }
    lp_result_set_known(arena, result, "files_before", tally->before.files);
    lp_result_set_known(arena, result, "files_after", after.files);
    lp_result_set_known(arena, result, "bytes_before", tally->before.bytes);
    lp_result_set_known(arena, result, "bytes_after", after.bytes);
    lp_json_set_integer(arena, result, "files_removed", tally->removed.files);
    lp_json_set_integer(arena, result, "files_added", tally->added.files);
    lp_json_set_integer(arena, result, "bytes_removed", tally->removed.bytes);
    lp_json_set_integer(arena, result, "bytes_added", tally->added.bytes);
    lp_json *ranges = lp_json_set(arena, result, "size_ranges", lp_json_object(arena));
    report_range(tally->removed_sizes, arena, ranges, "removed");
    report_range(tally->added_sizes, arena, ranges, "added");
    lp_json_set_integer(arena, result, "rows_written", tally->rows_written);
    lp_json_set_integer(arena, result, "rows_deleted", tally->rows_deleted);
    lp_json_set_integer(arena, result, "delete_files_removed", tally->delete_files_removed);
    lp_json *pages = lp_json_set(arena, result, "pages", lp_json_object(arena));
    lp_json_set_integer(arena, pages, "copied", tally->pages.copied);
    lp_json_set_integer(arena, pages, "remapped", tally->pages.remapped);
    lp_json_set_integer(arena, pages, "repacked", tally->pages.repacked);
    lp_json_set_integer(arena, pages, "converted", tally->pages.converted);
}

static void report_kept(const lp_tally *tally, lp_arena *arena, lp_json *result)
{
    lp_json *list = lp_json_array(arena);
    int64_t count = 0;
    for (size_t i = 0; i < tally->kept.count; i++) {
        const lp_map_entry *entry = &tally->kept.entries[i];
        if (entry->value && count++ < LP_MOST_KEPT_LISTED) {
            lp_json *kept = lp_json_push(arena, list, lp_json_object(arena));
            lp_json_set(arena, kept, "location", lp_json_string(arena, entry->key));
            lp_json_set_text(arena, kept, "reason", entry->value);
        }
    }
    lp_json_set_integer(arena, result, "kept_count", count);
    lp_json_set(arena, result, "kept", tally->incomplete ? NULL : list);
}

static void warn_of_growth(const lp_tally *tally)
{
    const int64_t growth = tally->added.bytes - tally->removed.bytes;
    if (tally->commit_count > 0 && growth > tally->removed.bytes / 100) {
        char from[LP_UNIT_TEXT_SIZE];
        char to[LP_UNIT_TEXT_SIZE];
        lp_call_warn(tally->call, "the rewritten data grew by %.0f%%, from %s to %s",
                     100.0 * (double)growth / (double)LP_MAX(tally->removed.bytes, 1),
                     lp_format_size(tally->removed.bytes, from),
                     lp_format_size(tally->added.bytes, to));
    }
}

void lp_tally_close(lp_tally *tally)
{
    lp_arena *arena = tally->call->arena;
    lp_json *result = tally->call->result;
    lp_result_set_known(arena, result, "version_after", tally->version);
    lp_json_set_integer(arena, result, "commit_count", tally->commit_count);
    report_amounts(tally, arena, result);
    lp_json_set(arena, result, "tasks", tally->tasks);
    lp_json_set_integer(arena, result, "conflict_count", tally->conflict_count);
    lp_json_set_boolean(arena, result, "limited", tally->limited);
    lp_json_set(arena, result, "skipped", tally->skipped);
    report_kept(tally, arena, result);
    warn_of_growth(tally);
    lp_map_release(&tally->written);
    lp_map_release(&tally->kept);
}
