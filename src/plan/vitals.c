#include "plan/vitals.h"

#include <stdlib.h>

#include "plan/select.h"

lp_vitals lp_vitals_of(const lp_table *table, lp_arena *arena)
{
    return (lp_vitals){.table = table,
                       .arena = arena,
                       .sizes = lp_sizes_complete(LP_SIZES_UNSET, table->target_file_size),
                       .reclaimable_bytes = LP_UNKNOWN};
}

static void add_deletes(lp_vitals *vitals, const lp_data_file *file, double size)
{
    const double share = file->rows > 0 && file->deleted_rows > 0
                             ? LP_MIN((double)file->deleted_rows / (double)file->rows, 1)
                             : 0;
    vitals->files_with_deletes++;
    vitals->deleted_bytes += share * size;
    if (share >= vitals->table->purge_ratio || file->delete_count >= LP_MANY_DELETE_FILES) {
        vitals->files_to_purge++;
        vitals->bytes_to_purge += size;
    }
}

lp_status lp_vitals_add_file(lp_vitals *vitals, const lp_data_file *file, lp_error *err)
{
    while (vitals->partitions.count <= file->partition->index) {
        LP_TRY_ALLOC(LP_PUSH(vitals->arena, &vitals->partitions, (lp_partition_vitals){0}), err);
    }
    lp_partition_vitals *part = &vitals->partitions.items[file->partition->index];
    const double size = (double)LP_MAX(file->size, 0);
    part->partition = file->partition;
    part->files++;
    part->bytes += size;
    vitals->files++;
    vitals->bytes += size;
    if (vitals->rows < 0 || file->rows < 0 ||
        __builtin_add_overflow(vitals->rows, file->rows, &vitals->rows)) {
        vitals->rows = LP_UNKNOWN;
    }
    if (lp_file_obstacle(file)) {
        return LP_OK;
    }
    if (file->size < vitals->sizes.min) {
        part->small_files++;
        part->small_bytes += size;
    } else if (file->size > LP_MAX(vitals->sizes.max, LP_GB)) {
        vitals->oversized_files++;
        vitals->oversized_bytes += size;
    }
    if (file->delete_count > 0) {
        add_deletes(vitals, file, size);
    }
    return LP_OK;
}

typedef LP_LIST(double) numbers;

static int compare_numbers(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(numbers *list)
{
    if (list->count == 0) {
        return 0;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_numbers);
    return list->items[(list->count - 1) / 2];
}

/* Times and counts in a table's metadata may be anything. */
static int64_t whole_median(numbers *list)
{
    return (int64_t)LP_MIN(median(list), 0x1p62);
}

lp_status lp_vitals_settle(lp_vitals *vitals, lp_error *err)
{
    numbers sizes = {0};
    for (size_t i = 0; i < vitals->partitions.count; i++) {
        const lp_partition_vitals *part = &vitals->partitions.items[i];
        if (part->small_files >= LP_DEFAULT_MIN_INPUT_FILES) {
            vitals->mergeable_files += part->small_files;
            vitals->mergeable_bytes += part->small_bytes;
            vitals->merged_files += lp_sizes_file_count(&vitals->sizes, part->small_bytes);
        }
        if (lp_vitals_is_current(vitals, part)) {
            LP_TRY_ALLOC(LP_PUSH(vitals->arena, &sizes, part->bytes), err);
            const lp_partition_vitals *largest = vitals->largest_partition;
            vitals->largest_partition = !largest || part->bytes > largest->bytes ? part : largest;
        }
    }
    vitals->partition_count = (int64_t)sizes.count;
    vitals->median_partition_bytes = median(&sizes);
    return LP_OK;
}

static bool is_marked_streaming(const lp_version_record *version)
{
    return (version->operation && lp_starts_with(version->operation, "STREAMING")) ||
           lp_json_get(version->summary, "spark.sql.streaming.epochId") ||
           lp_json_get(version->summary, "flink.max-committed-checkpoint-id");
}

lp_status lp_vitals_add_history(lp_vitals *vitals, const lp_history *history, lp_error *err)
{
    numbers gaps = {0};
    numbers files = {0};
    numbers wide = {0};
    size_t marked = 0;
    int64_t previous_ms = LP_UNKNOWN;
    for (size_t i = 0; i < history->versions.count; i++) {
        const lp_version_record *version = &history->versions.items[i];
        if (version->kind != LP_VERSION_DATA || version->files_added <= 0) {
            continue;
        }
        const double added = (double)version->files_added;
        const bool has_gap = previous_ms >= 0 && version->time_ms >= previous_ms;
        LP_TRY_ALLOC(LP_PUSH(vitals->arena, &files, added) &&
                         (added < LP_WIDE_COMMIT || LP_PUSH(vitals->arena, &wide, added)) &&
                         (!has_gap ||
                          LP_PUSH(vitals->arena, &gaps, (double)(version->time_ms - previous_ms))),
                     err);
        marked += is_marked_streaming(version);
        previous_ms = version->time_ms;
    }
    vitals->writes = (lp_write_vitals){
        .commits = (int64_t)files.count,
        .median_gap_ms = gaps.count > 0 ? whole_median(&gaps) : LP_UNKNOWN,
        .median_files = whole_median(&files),
        .wide_commits = (int64_t)wide.count,
        .median_wide_files = whole_median(&wide),
        .is_marked_streaming = 2 * marked > files.count,
    };
    return LP_OK;
}
