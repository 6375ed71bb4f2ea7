/*
 * metadata_files.c: the metadata tables files and partitions.
 */
#include <stdio.h>

#include "base/ascii.h"
#include "ops/result.h"
#include "sql/metadata_tables.h"
#include "table/iceberg/values.h"

/* A struct of the fields of every spec; those of the others are null. */
static lp_json *partition_of(lp_row_loader *rows, const lp_partition *partition)
{
    lp_arena *arena = &rows->row_arena;
    lp_json *json = lp_json_object(arena);
    for (size_t s = 0; s < rows->table->specs.count; s++) {
        const lp_partition_spec *spec = rows->table->specs.items[s];
        for (size_t i = 0; spec != partition->spec && i < spec->field_count; i++) {
            if (spec->fields[i].transform.kind != LP_TRANSFORM_VOID) {
                lp_json_set(arena, json, spec->fields[i].name, lp_json_null(arena));
            }
        }
    }
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const lp_partition_field *field = &partition->spec->fields[i];
        if (field->transform.kind != LP_TRANSFORM_VOID) {
            lp_json_set(arena, json, field->name,
                        lp_load_value(rows, &field->type, &partition->values[i]));
        }
    }
    return json;
}

/* ---- files ---- */

typedef enum { SIZES, VALUES, NULLS, NANS, LOWER, UPPER, METRIC_COUNT } metric;

/* Null where it is unknown. A bound is in Iceberg's binary form unless `is_readable`. */
static lp_json *metric_of(lp_row_loader *rows, const lp_column_stats *stats, const lp_type *type,
                          metric which, bool is_readable)
{
    if (which < LOWER) {
        const int64_t counts[] = {stats->bytes, stats->values, stats->nulls, stats->nans};
        return counts[which] < 0 ? lp_json_null(&rows->row_arena)
                                 : lp_json_integer(&rows->row_arena, counts[which]);
    }
    const lp_value *bound = which == LOWER ? &stats->lower : &stats->upper;
    if (is_readable || bound->kind == LP_VALUE_NULL) {
        return lp_load_value(rows, type, bound);
    }
    uint8_t room[LP_ICE_BOUND_ROOM];
    const lp_value bytes = lp_value_bytes(lp_ice_bound_encode(type, bound, room));
    return lp_load_value(rows, &(lp_type){.kind = LP_TYPE_BINARY}, &bytes);
}

/* Fills a map by field id for each metric, and last a struct by column name. */
static void gather_metrics(lp_row_loader *rows, const lp_file_record *file, lp_json **out)
{
    static const char *const names[] = {"column_size",     "value_count", "null_value_count",
                                        "nan_value_count", "lower_bound", "upper_bound"};
    lp_arena *arena = &rows->row_arena;
    for (size_t m = 0; m <= METRIC_COUNT; m++) {
        out[m] = lp_json_object(arena);
    }
    for (size_t i = 0; i < file->column_count; i++) {
        const lp_column_stats *stats = &file->columns[i];
        const lp_field *field = lp_schema_find_id(rows->table->schema, stats->field_id);
        if (!field) {
            continue;
        }
        char id[sizeof "-2147483648"];
        snprintf(id, sizeof id, "%" PRId32, stats->field_id);
        rows->text.len = 0;
        lp_schema_format_path(rows->table->schema, field->id, &rows->text);
        lp_json *readable = lp_json_set(arena, out[METRIC_COUNT], lp_buffer_string(&rows->text),
                                        lp_json_object(arena));
        for (metric m = 0; m < METRIC_COUNT; m++) {
            lp_json *value = metric_of(rows, stats, &field->type, m, false);
            if (!value || value->kind != LP_JSON_NULL) {
                lp_json_set(arena, out[m], id, value);
            }
            lp_json_set(arena, readable, names[m], metric_of(rows, stats, &field->type, m, true));
        }
    }
}

static void load_numbers(lp_row_loader *rows, const int64_t *numbers, size_t count)
{
    lp_arena *arena = &rows->row_arena;
    lp_json *list = count > 0 ? lp_json_array(arena) : lp_json_null(arena);
    for (size_t i = 0; i < count; i++) {
        lp_json_push(arena, list, lp_json_integer(arena, numbers[i]));
    }
    lp_load_json(rows, list);
}

static void load_format(lp_row_loader *rows, const char *format)
{
    char upper[sizeof "PARQUET_____"] = "";
    for (size_t i = 0; format[i] && i + 1 < sizeof upper; i++) {
        upper[i] = (char)(lp_is_letter(format[i]) ? lp_to_lower(format[i]) - 'a' + 'A' : format[i]);
    }
    lp_load_text(rows, upper);
}

static lp_status load_file(void *argument, const lp_file_record *file, lp_error *err)
{
    lp_row_loader *rows = argument;
    lp_load_known(rows, file->content);
    lp_load_text(rows, file->location);
    load_format(rows, file->format);
    lp_load_known(rows, file->partition->spec->id);
    lp_load_json(rows, partition_of(rows, file->partition));
    lp_load_known(rows, file->rows);
    lp_load_known(rows, file->size);
    if (!rows->with_details) {
        return lp_load_end_row(rows, err);
    }
    lp_json *metrics[METRIC_COUNT + 1];
    gather_metrics(rows, file, metrics);
    for (size_t m = 0; m < METRIC_COUNT; m++) {
        lp_load_json(rows, metrics[m]);
    }
    lp_load_text(rows, NULL); /* encrypted tables are not read */
    load_numbers(rows, file->split_offsets.items, file->split_offsets.count);
    load_numbers(rows, file->key_ids.items, file->key_ids.count);
    lp_load_known(rows, file->sort_order_id);
    lp_load_known(rows, file->first_row_id);
    lp_load_text(rows, file->referenced_file);
    lp_load_known(rows, file->content_offset);
    lp_load_known(rows, file->content_size);
    lp_load_json(rows, metrics[METRIC_COUNT]);
    return lp_load_end_row(rows, err);
}

static lp_status load_if_data(void *argument, const lp_file_record *file, lp_error *err)
{
    return file->content == LP_CONTENT_DATA ? load_file(argument, file, err) : LP_OK;
}

static lp_status load_if_deletes(void *argument, const lp_file_record *file, lp_error *err)
{
    return file->content != LP_CONTENT_DATA ? load_file(argument, file, err) : LP_OK;
}

static lp_status load_files(lp_row_loader *rows, lp_error *err)
{
    return lp_table_visit_records(rows->table, rows->with_details, load_file, rows, err);
}

static lp_status load_data_files(lp_row_loader *rows, lp_error *err)
{
    return lp_table_visit_records(rows->table, rows->with_details, load_if_data, rows, err);
}

static lp_status load_delete_files(lp_row_loader *rows, lp_error *err)
{
    return lp_table_visit_records(rows->table, rows->with_details, load_if_deletes, rows, err);
}

static const lp_metadata_column FILE_COLUMNS[] = {
    {"content", .type = "INTEGER"},
    {"file_path", .type = "TEXT"},
    {"file_format", .type = "TEXT"},
    {"spec_id", .type = "INTEGER"},
    {"partition", LP_SQL_JSON_TYPE, LP_SHOWN_IF_PARTITIONED},
    {"record_count", .type = "INTEGER"},
    {"file_size_in_bytes", .type = "INTEGER"},
    {"column_sizes", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"value_counts", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"null_value_counts", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"nan_value_counts", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"lower_bounds", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"upper_bounds", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"key_metadata", "TEXT", LP_FILLED_IF_NAMED},
    {"split_offsets", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"equality_ids", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {"sort_order_id", "INTEGER", LP_FILLED_IF_NAMED},
    {"first_row_id", "INTEGER", LP_FILLED_IF_NAMED},
    {"referenced_data_file", "TEXT", LP_FILLED_IF_NAMED},
    {"content_offset", "INTEGER", LP_FILLED_IF_NAMED},
    {"content_size_in_bytes", "INTEGER", LP_FILLED_IF_NAMED},
    {"readable_metrics", LP_SQL_JSON_TYPE, LP_FILLED_IF_NAMED},
    {0},
};

const lp_metadata_table lp_files_table = {"files", FILE_COLUMNS, load_files};
const lp_metadata_table lp_data_files_table = {"data_files", FILE_COLUMNS, load_data_files};
const lp_metadata_table lp_delete_files_table = {"delete_files", FILE_COLUMNS, load_delete_files};

/* ---- partitions ---- */

typedef struct {
    const lp_partition *partition;
    int64_t rows[LP_CONTENT_KEYS + 1]; /* by content */
    int64_t files[LP_CONTENT_KEYS + 1];
    int64_t data_bytes;
    const lp_version_record *updated_by;
} partition_totals;

typedef struct {
    lp_row_loader *rows;
    lp_map versions;
    LP_LIST(partition_totals) totals; /* by the partition's index */
} census;

static lp_status count_file(void *argument, const lp_file_record *file, lp_error *err)
{
    census *c = argument;
    while (c->totals.count <= file->partition->index) {
        LP_TRY_ALLOC(LP_PUSH(&c->rows->arena, &c->totals, (partition_totals){0}), err);
    }
    partition_totals *sum = &c->totals.items[file->partition->index];
    sum->partition = file->partition;
    sum->rows[file->content] = lp_result_sum(sum->rows[file->content], file->rows);
    sum->files[file->content]++;
    sum->data_bytes =
        lp_result_sum(sum->data_bytes, file->content == LP_CONTENT_DATA ? file->size : 0);
    const lp_map_entry *found =
        lp_map_find(&c->versions, lp_cursor_of(&file->version, sizeof file->version));
    const lp_version_record *version = found ? found->value : NULL;
    if (version && (!sum->updated_by || version->time_ms > sum->updated_by->time_ms)) {
        sum->updated_by = version;
    }
    return LP_OK;
}

static lp_status take_census(census *c, lp_error *err)
{
    lp_table *table = c->rows->table;
    lp_history history = {0};
    if (table->ops->visit_records) { /* no other format says which version added a file */
        LP_TRY(
            table->ops->history(table, &(lp_history_options){0}, &c->rows->arena, &history, err));
    }
    for (size_t i = 0; i < history.versions.count; i++) {
        lp_version_record *version = &history.versions.items[i];
        lp_map_entry *entry =
            lp_map_insert(&c->versions, lp_cursor_of(&version->version, sizeof version->version));
        LP_TRY_ALLOC(entry, err);
        entry->value = version;
    }
    return lp_table_visit_records(table, false, count_file, c, err);
}

static lp_status load_partition(lp_row_loader *rows, const partition_totals *sum, lp_error *err)
{
    lp_load_json(rows, partition_of(rows, sum->partition));
    lp_load_known(rows, sum->partition->spec->id);
    for (size_t content = 0; content <= LP_CONTENT_KEYS; content++) {
        lp_load_known(rows, sum->rows[content]);
        lp_load_known(rows, sum->files[content]);
        if (content == LP_CONTENT_DATA) {
            lp_load_known(rows, sum->data_bytes);
        }
    }
    lp_load_time(rows, sum->updated_by ? sum->updated_by->time_ms : LP_UNKNOWN);
    lp_load_known(rows, sum->updated_by ? sum->updated_by->version : LP_UNKNOWN);
    return lp_load_end_row(rows, err);
}

static lp_status load_partitions(lp_row_loader *rows, lp_error *err)
{
    census c = {.rows = rows};
    lp_status status = take_census(&c, err);
    for (size_t i = 0; status == LP_OK && i < c.totals.count; i++) {
        status =
            c.totals.items[i].partition ? load_partition(rows, &c.totals.items[i], err) : LP_OK;
    }
    lp_map_release(&c.versions);
    return status;
}

const lp_metadata_table lp_partitions_table = {
    "partitions",
    (const lp_metadata_column[]){
        {"partition", LP_SQL_JSON_TYPE, LP_SHOWN_IF_PARTITIONED},
        {"spec_id", "INTEGER", LP_SHOWN_IF_PARTITIONED},
        {"record_count", .type = "INTEGER"},
        {"file_count", .type = "INTEGER"},
        {"total_data_file_size_in_bytes", .type = "INTEGER"},
        {"position_delete_record_count", .type = "INTEGER"},
        {"position_delete_file_count", .type = "INTEGER"},
        {"equality_delete_record_count", .type = "INTEGER"},
        {"equality_delete_file_count", .type = "INTEGER"},
        {"last_updated_at", .type = "TEXT COLLATE by_value"},
        {"last_updated_snapshot_id", .type = "INTEGER"},
        {0},
    },
    load_partitions,
};
