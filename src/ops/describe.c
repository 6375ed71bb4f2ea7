/*
 * describe: a table's files, deletes, metadata and schema, from its metadata alone.
 */
#include <stdlib.h>

#include "ops/dataset_report.h"
#include "ops/deletes.h"
#include "ops/health_report.h"
#include "ops/layout_report.h"
#include "ops/pattern.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "plan/sizes.h"

enum { TABLE, PARTITIONS, KEYS, VERSION };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [PARTITIONS] = {"partitions", LP_PARAMETER_FLAG, .help = "List each partition", .remote = true},
    [KEYS] = LP_KEYS_PARAMETER,
    [VERSION] = LP_VERSION_PARAMETER,
    LP_MAX_AGE_PARAMETER,
    LP_TOP_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"format_version", LP_COLUMN_TEXT, "The format's version, or its protocol"},
    {"features", LP_COLUMN_LIST, "The format's features that are on"},
    {"id", LP_COLUMN_TEXT, "The table's UUID"},
    {"version", LP_COLUMN_INTEGER, "The version or snapshot id"},
    {"committed_at", LP_COLUMN_TEXT, "When it was committed"},
    {"file_count", LP_COLUMN_INTEGER, "Live data files"},
    {"total_bytes", LP_COLUMN_INTEGER, "Their size"},
    {"row_count", LP_COLUMN_INTEGER, "Their rows, before deletes"},
    {"average_file_size", LP_COLUMN_INTEGER, "The mean of their sizes"},
    {"median_file_size", LP_COLUMN_INTEGER, "The median"},
    {"smallest_file_size", LP_COLUMN_INTEGER, "The least"},
    {"largest_file_size", LP_COLUMN_INTEGER, "The greatest"},
    {"target_size", LP_COLUMN_INTEGER, "The size that optimize would aim at"},
    {"small_file_count", LP_COLUMN_INTEGER, "Files that it would count as small"},
    {"histogram", LP_COLUMN_LIST, "Files and bytes by range of size"},
    LP_PARTITION_BY_COLUMN,
    LP_LAYOUT_COLUMN,
    {"partition_count", LP_COLUMN_INTEGER, "Partitions that have files"},
    {"partitions", LP_COLUMN_LIST, "Each of them, if asked for"},
    {"deletes", LP_COLUMN_OBJECT, "The row deletes that apply"},
    {"metadata", LP_COLUMN_OBJECT, "The manifests, or the log"},
    LP_HEALTH_COLUMNS,
    {"schema", LP_COLUMN_LIST, "The columns"},
    {"properties", LP_COLUMN_OBJECT, "The table's properties"},
    LP_FOLDER_COLUMNS,
    LP_REFRESHED_AT_COLUMN,
    {0},
};

/* Where each range of the histogram starts. */
static const int64_t size_ranges[] = {0,           64 * LP_KB,  256 * LP_KB, LP_MB,
                                      4 * LP_MB,   16 * LP_MB,  64 * LP_MB,  128 * LP_MB,
                                      256 * LP_MB, 512 * LP_MB, LP_GB};

typedef struct {
    const lp_partition *partition; /* NULL in the total of the whole table */
    int64_t files;
    int64_t bytes;
    int64_t rows;
} total;

/* Only its size is kept of each file, so that a table of any size can be described. */
typedef struct {
    lp_call *call;
    total table;
    LP_LIST(total) partitions; /* by lp_partition.index */
    lp_buffer sizes;
    lp_delete_set deletes;
    int64_t files_with_deletes;
    int64_t deleted_rows;
    lp_vitals vitals;
} census;

static void add_to_total(total *sum, const lp_data_file *file, int64_t size)
{
    sum->files++;
    sum->bytes = lp_result_sum(sum->bytes, size);
    sum->rows = lp_result_sum(sum->rows, file->rows);
}

static lp_status count_file(void *argument, const lp_data_file *file, lp_error *err)
{
    census *found = argument;
    LP_TRY(lp_check_cancelled(found->call->session->context, err));
    while (found->partitions.count <= file->partition->index) {
        LP_TRY_ALLOC(LP_PUSH(&found->call->scratch, &found->partitions, (total){0}), err);
    }
    total *partition = &found->partitions.items[file->partition->index];
    const int64_t size = LP_MAX(file->size, 0);
    partition->partition = file->partition;
    add_to_total(partition, file, size);
    add_to_total(&found->table, file, size);
    lp_buffer_append(&found->sizes, &size, sizeof size);
    found->files_with_deletes += file->delete_count > 0;
    found->deleted_rows = lp_result_sum(found->deleted_rows, LP_MAX(file->deleted_rows, 0));
    LP_TRY(lp_delete_set_add(&found->deletes, file, err));
    LP_TRY(lp_vitals_add_file(&found->vitals, file, err));
    return lp_buffer_check(&found->sizes, err);
}

static void report_identity(const lp_table *table, lp_arena *arena, lp_json *result)
{
    lp_json_set_text(arena, result, "format_version", table->format_version);
    lp_json *features = lp_json_set(arena, result, "features", lp_json_array(arena));
    for (size_t i = 0; i < table->features.count; i++) {
        lp_json_push(arena, features, lp_json_text(arena, table->features.items[i]));
    }
    lp_json_set_text(arena, result, "id", table->id);
    lp_result_set_known(arena, result, "version", table->version);
    lp_result_set_time(arena, result, "committed_at", table->committed_ms);
}

static void report_total(const total *sum, lp_arena *arena, lp_json *object)
{
    lp_json_set_integer(arena, object, "file_count", sum->files);
    lp_json_set_integer(arena, object, "total_bytes", sum->bytes);
    lp_result_set_known(arena, object, "row_count", sum->rows);
    lp_result_set_known(arena, object, "average_file_size",
                        sum->files > 0 ? sum->bytes / sum->files : LP_UNKNOWN);
}

static int compare_sizes(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void report_histogram(const int64_t *sorted, size_t count, lp_arena *arena, lp_json *result)
{
    lp_json *histogram = lp_json_set(arena, result, "histogram", lp_json_array(arena));
    size_t next = 0;
    for (size_t i = 0; i < LP_COUNT(size_ranges); i++) {
        const int64_t end = i + 1 < LP_COUNT(size_ranges) ? size_ranges[i + 1] : LP_UNKNOWN;
        total sum = {0};
        for (; next < count && (end == LP_UNKNOWN || sorted[next] < end); next++) {
            sum.files++;
            sum.bytes = lp_result_sum(sum.bytes, sorted[next]);
        }
        lp_json *range = lp_json_push(arena, histogram, lp_json_object(arena));
        lp_json_set_integer(arena, range, "from", size_ranges[i]);
        lp_result_set_known(arena, range, "to", end);
        lp_json_set_integer(arena, range, "file_count", sum.files);
        lp_json_set_integer(arena, range, "total_bytes", sum.bytes);
    }
}

static void report_sizes(census *found, lp_arena *arena, lp_json *result)
{
    int64_t *sizes = (int64_t *)found->sizes.data;
    const size_t count = found->sizes.len / sizeof *sizes;
    if (count > 0) {
        qsort(sizes, count, sizeof *sizes, compare_sizes);
        const int64_t below = sizes[(count - 1) / 2];
        lp_json_set_integer(arena, result, "median_file_size",
                            below + (sizes[count / 2] - below) / 2);
        lp_json_set_integer(arena, result, "smallest_file_size", sizes[0]);
        lp_json_set_integer(arena, result, "largest_file_size", sizes[count - 1]);
    }
    const lp_file_sizes wanted =
        lp_sizes_complete(LP_SIZES_UNSET, found->call->table->target_file_size);
    size_t small = 0;
    while (small < count && sizes[small] < wanted.min) {
        small++;
    }
    lp_json_set_integer(arena, result, "target_size", wanted.target);
    lp_json_set_integer(arena, result, "small_file_count", (int64_t)small);
    report_histogram(sizes, count, arena, result);
}

static lp_json *describe_partition(const total *sum, lp_arena *arena)
{
    const lp_partition *partition = sum->partition;
    lp_json *item = lp_json_object(arena);
    lp_result_set_partition(arena, item, partition);
    lp_json_set_integer(arena, item, "spec_id", partition->spec->id);
    lp_json *values = lp_json_set(arena, item, "values", lp_json_object(arena));
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const char *name = partition->spec->fields[i].name;
        if (partition->values[i].kind == LP_VALUE_NULL) {
            lp_json_set(arena, values, name, lp_json_null(arena));
        } else {
            lp_buffer text = {0};
            lp_partition_format_value(partition, i, &text);
            lp_result_take_text(arena, values, name, &text);
        }
    }
    report_total(sum, arena, item);
    return item;
}

static int compare_partitions(const void *left, const void *right)
{
    return lp_partition_compare(((const total *)left)->partition,
                                ((const total *)right)->partition);
}

static void report_partitions(census *found, lp_arena *arena, lp_json *result)
{
    /* The table may also know partitions that have no live file. */
    total *partitions = found->partitions.items;
    size_t count = 0;
    for (size_t i = 0; i < found->partitions.count; i++) {
        if (partitions[i].files > 0) {
            partitions[count++] = partitions[i];
        }
    }
    lp_json_set_integer(arena, result, "partition_count", (int64_t)count);
    if (!found->call->arguments[PARTITIONS].number) {
        return;
    }
    if (count > 1) {
        qsort(partitions, count, sizeof *partitions, compare_partitions);
    }
    lp_json *list = lp_json_set(arena, result, "partitions", lp_json_array(arena));
    for (size_t i = 0; i < count; i++) {
        lp_json_push(arena, list, describe_partition(&partitions[i], arena));
    }
}

static void report_deletes(const census *found, lp_arena *arena, lp_json *result)
{
    int64_t counts[LP_DELETE_EQUALITY + 1] = {0};
    for (size_t i = 0; i < found->deletes.files.count; i++) {
        counts[found->deletes.files.items[i]->kind]++;
    }
    lp_json *deletes = lp_json_set(arena, result, "deletes", lp_json_object(arena));
    lp_json_set_integer(arena, deletes, "data_file_count", found->files_with_deletes);
    lp_json_set_integer(arena, deletes, "vector_count", counts[LP_DELETE_VECTOR]);
    lp_json_set_integer(arena, deletes, "position_file_count", counts[LP_DELETE_POSITIONS]);
    lp_json_set_integer(arena, deletes, "equality_file_count", counts[LP_DELETE_EQUALITY]);
    lp_json_set_integer(arena, deletes, "deleted_rows", found->deleted_rows);
}

static void report_metadata(const lp_metadata_summary *summary, lp_arena *arena, lp_json *result)
{
    lp_json *metadata = lp_json_set(arena, result, "metadata", lp_json_object(arena));
    lp_json_set_text(arena, metadata, "kind", summary->kind);
    lp_result_set_known(arena, metadata, "file_count", summary->files);
    lp_result_set_known(arena, metadata, "total_bytes", summary->bytes);
    lp_result_set_known(arena, metadata, "version_count", summary->versions);
    lp_result_set_known(arena, metadata, "checkpoint_version", summary->checkpoint_version);
    lp_json_set_integer(arena, metadata, "files_to_tidy", summary->files_to_tidy);
    lp_json_set_text(arena, metadata, "note", summary->tidy_note);
}

static void report_properties(const lp_table *table, lp_arena *arena, lp_json *result)
{
    lp_json *properties = lp_json_set(arena, result, "properties", lp_json_object(arena));
    for (size_t i = 0; i < table->properties.count; i++) {
        const lp_property *property = &table->properties.items[i];
        lp_json_set_text(arena, properties, property->key, property->value);
    }
}

static lp_status take_census(census *found, lp_error *err)
{
    lp_call *call = found->call;
    lp_call_begin_phase(call, "reading metadata", 0);
    LP_TRY(lp_call_open_saved(call, err));
    lp_table *table = call->table;
    lp_vitals *vitals = &found->vitals;
    *vitals = lp_vitals_of(table, &call->scratch);
    LP_TRY(lp_dataset_scan(&call->dataset, &(lp_scan_options){0}, count_file, found, err));
    LP_TRY(lp_vitals_settle(vitals, err));
    LP_TRY(table->ops->summarize(table, &vitals->metadata, err));

    report_identity(table, call->arena, call->result);
    report_total(&found->table, call->arena, call->result);
    report_sizes(found, call->arena, call->result);
    LP_TRY(lp_report_layout(call, &vitals->layout, err));
    report_partitions(found, call->arena, call->result);
    report_deletes(found, call->arena, call->result);
    report_metadata(&vitals->metadata, call->arena, call->result);
    const lp_health health = lp_health_of(vitals);
    lp_report_health(call, &health);
    lp_report_schema(call);
    report_properties(table, call->arena, call->result);
    return lp_report_folder(call, err);
}

static lp_status describe(lp_call *call, lp_error *err)
{
    census found = {.call = call};
    const lp_status status = take_census(&found, err);
    lp_buffer_release(&found.sizes);
    lp_delete_set_release(&found.deletes);
    return status;
}

const lp_operation lp_describe_operation = {
    .name = "describe",
    .summary = "Show a table's files, deletes, metadata and schema",
    .description = "Shows how many data files a table has and how their sizes are spread, with its "
                   "partitions, row deletes, metadata and schema. Only metadata is read.",
    .examples =
        (const lp_example[]){
            {"./orders", "See whether a table has too many small files"},
            {"sales.orders --catalog sqlite:///catalog.db --partitions", "See which partitions do"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = describe,
};
