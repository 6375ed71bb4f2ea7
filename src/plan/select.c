#include "plan/select.h"

#include <stdlib.h>

typedef struct {
    const lp_data_file *file;
    size_t scan_order;
    bool needs_purge;
} entry;

/* The files of one partition, in arrival order. */
typedef struct {
    entry *items;
    size_t count;
} entries;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->file->partition != b->file->partition) {
        const int order = lp_partition_compare(a->file->partition, b->file->partition);
        return order ? order : a->file->partition->index < b->file->partition->index ? -1 : 1;
    }
    if (a->file->arrival != b->file->arrival) {
        return a->file->arrival < b->file->arrival ? -1 : 1;
    }
    return (a->scan_order > b->scan_order) - (a->scan_order < b->scan_order);
}

/* For each position delete file, the rows of all the data files that it applies to. */
typedef struct {
    lp_map by_address;
    lp_arena arena;
} delete_reach;

static lp_cursor address_key(const lp_data_file *file, size_t index)
{
    return lp_cursor_of((const void *)&file->deletes[index], sizeof(const lp_delete_file *));
}

static lp_status add_reach(delete_reach *reach, const lp_data_file *file, lp_error *err)
{
    for (size_t i = 0; i < file->delete_count && file->rows > 0; i++) {
        if (file->deletes[i]->kind != LP_DELETE_POSITIONS) {
            continue;
        }
        lp_map_entry *slot = lp_map_insert(&reach->by_address, address_key(file, i));
        LP_TRY_ALLOC(slot, err);
        if (!slot->value) {
            LP_TRY_ALLOC(slot->value = LP_NEW(&reach->arena, double, 1), err);
        }
        *(double *)slot->value += (double)file->rows;
    }
    return LP_OK;
}

/*
 * Metadata does not say whose rows a shared position delete file names, so they are taken to be
 * spread evenly over the files that it applies to.
 */
static double deleted_share(const delete_reach *reach, const lp_data_file *file)
{
    if (file->rows <= 0) {
        return 0;
    }
    double spread = 0;
    for (size_t i = 0; i < file->delete_count; i++) {
        const lp_map_entry *slot = lp_map_find(&reach->by_address, address_key(file, i));
        if (slot && file->deletes[i]->rows > 0) {
            spread += (double)file->deletes[i]->rows / *(const double *)slot->value;
        }
    }
    return LP_MAX(spread, (double)file->deleted_rows / (double)file->rows);
}

static lp_status mark_purges(const lp_plan_rules *rules, entries files, lp_error *err)
{
    const int64_t many = rules->purge_deletes > 0 ? rules->purge_deletes : LP_MANY_DELETE_FILES;
    delete_reach reach = {0};
    lp_status status = LP_OK;
    for (size_t i = 0; i < files.count && status == LP_OK; i++) {
        status = add_reach(&reach, files.items[i].file, err);
    }
    for (size_t i = 0; i < files.count && status == LP_OK; i++) {
        const lp_data_file *file = files.items[i].file;
        const double share = deleted_share(&reach, file);
        files.items[i].needs_purge =
            (int64_t)file->delete_count >= many || (share > 0 && share >= rules->purge_ratio);
    }
    lp_map_release(&reach.by_address);
    lp_arena_release(&reach.arena);
    return status;
}

const char *lp_file_obstacle(const lp_data_file *file)
{
    switch (file->format) {
    case LP_FILE_PARQUET:
        return file->obstacle;
    case LP_FILE_ORC:
        return "it is an ORC file, and only Parquet files are rewritten";
    case LP_FILE_AVRO:
        return "it is an Avro file, and only Parquet files are rewritten";
    default:
        return "it is not a Parquet file";
    }
}

static bool has_unknown_transform(const lp_partition_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].transform.kind == LP_TRANSFORM_UNKNOWN) {
            return true;
        }
    }
    return false;
}

static bool is_small(const lp_plan_rules *rules, const lp_data_file *file)
{
    return file->size < rules->sizes.min;
}

/* A single row cannot be split, however large it is. */
static bool is_oversized(const lp_plan_rules *rules, const lp_data_file *file)
{
    return file->size > rules->sizes.max && (file->rows == LP_UNKNOWN || file->rows > 1);
}

static int64_t files_for_a_merge(const lp_plan_rules *rules)
{
    return LP_MAX(rules->min_input_files, 2);
}

/* Counts the small files, and tells whether they have the company that a merge needs. */
static bool count_small_files(const lp_plan_rules *rules, entries files, lp_selection *selection)
{
    int64_t company = 0;
    for (size_t i = 0; i < files.count; i++) {
        const lp_data_file *file = files.items[i].file;
        if (!lp_file_obstacle(file) && !is_oversized(rules, file)) {
            selection->small_count += is_small(rules, file);
            company += is_small(rules, file) || files.items[i].needs_purge;
        }
    }
    return company >= files_for_a_merge(rules);
}

static bool place_file(const lp_plan_rules *rules, const entry *item, bool merge, lp_arena *arena,
                       lp_selection *selection)
{
    const lp_data_file *file = item->file;
    const lp_candidate candidate = {.file = file, .needs_purge = item->needs_purge};
    if (lp_file_obstacle(file)) {
        return LP_PUSH(arena, &selection->kept, (lp_kept_file){file, lp_file_obstacle(file)});
    }
    if (is_oversized(rules, file)) {
        return LP_PUSH(arena, &selection->oversized, candidate);
    }
    if (rules->all || item->needs_purge || (merge && is_small(rules, file))) {
        selection->packed_bytes += (double)LP_MAX(file->size, 0);
        return LP_PUSH(arena, &selection->packed, candidate);
    }
    return true;
}

static const char *explain_skip(const lp_plan_rules *rules, const lp_selection *selection,
                                lp_arena *arena)
{
    if (selection->kept.count == selection->file_count) {
        return "it has no Parquet file";
    }
    if (selection->small_count == 0) {
        return "its files are already of a good size";
    }
    if (selection->small_count == 1) {
        return "its one small file has no other to merge with";
    }
    return lp_arena_format(arena, "it has %zu small files, and a merge needs %" PRId64,
                           selection->small_count, files_for_a_merge(rules));
}

static lp_status select_in_partition(const lp_plan_rules *rules, entries files, lp_arena *arena,
                                     lp_selection *out, lp_error *err)
{
    *out = (lp_selection){.partition = files.items[0].file->partition, .file_count = files.count};
    if (has_unknown_transform(out->partition->spec)) {
        out->skip_reason = "no file may be written under its unknown partition transform";
        return LP_OK;
    }
    LP_TRY(mark_purges(rules, files, err));
    const bool merge = count_small_files(rules, files, out);
    for (size_t i = 0; i < files.count; i++) {
        LP_TRY_ALLOC(place_file(rules, &files.items[i], merge, arena, out), err);
    }
    if (out->packed.count == 0 && out->oversized.count == 0) {
        LP_TRY_ALLOC(out->skip_reason = explain_skip(rules, out, arena), err);
    }
    return LP_OK;
}

static lp_status select_in_sorted(const lp_plan_rules *rules, entries all, lp_arena *arena,
                                  lp_selections *out, lp_error *err)
{
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        const lp_partition *partition = all.items[first].file->partition;
        while (end < all.count && all.items[end].file->partition == partition) {
            end++;
        }
        lp_selection selection;
        const entries files = {.items = all.items + first, .count = end - first};
        LP_TRY(select_in_partition(rules, files, arena, &selection, err));
        LP_TRY_ALLOC(LP_PUSH(arena, out, selection), err);
    }
    return LP_OK;
}

lp_status lp_plan_select(const lp_plan_rules *rules, const lp_file_list *files, lp_arena *arena,
                         lp_selections *out, lp_error *err)
{
    *out = (lp_selections){0};
    const entries all = {lp_alloc_zeroed(files->count, sizeof(entry)), files->count};
    LP_TRY_ALLOC(all.items, err);
    for (size_t i = 0; i < all.count; i++) {
        all.items[i] = (entry){.file = files->items[i], .scan_order = i};
    }
    qsort(all.items, all.count, sizeof(entry), compare_entries);
    const lp_status status = select_in_sorted(rules, all, arena, out, err);
    lp_free(all.items);
    return status;
}

static bool has_position_deletes(const lp_data_file *file)
{
    for (size_t i = 0; i < file->delete_count; i++) {
        if (file->deletes[i]->kind == LP_DELETE_POSITIONS) {
            return true;
        }
    }
    return false;
}

void lp_aftermath_add(lp_aftermath *aftermath, const lp_plan_rules *rules,
                      const lp_task_result *committed)
{
    for (size_t i = 0; i < committed->replaced.count; i++) {
        const lp_data_file *input = committed->replaced.items[i];
        aftermath->small_files_gained -= is_small(rules, input);
        /* A delete file that the input shared now weighs more on the files that are left. */
        aftermath->may_have_new_candidate |= has_position_deletes(input);
    }
    for (size_t i = 0; i < committed->outputs.count; i++) {
        const lp_data_file *output = committed->outputs.items[i];
        aftermath->small_files_gained += is_small(rules, output);
        aftermath->may_have_new_candidate |= is_oversized(rules, output);
    }
}

bool lp_aftermath_is_settled(const lp_aftermath *aftermath, const lp_plan_rules *rules,
                             const lp_selection *selection)
{
    const int64_t small_files = (int64_t)selection->small_count + aftermath->small_files_gained;
    return !aftermath->may_have_new_candidate && small_files < files_for_a_merge(rules);
}
