#include "table/iceberg/metrics.h"

#include <stdlib.h>
#include <strings.h>

#include "model/bounds.h"
#include "table/iceberg/values.h"

enum { DEFAULT_TRUNCATION = 16, DEFAULT_INFERRED_COLUMNS = 100 };

/* How much is recorded of a column. A mode above zero is the length that bounds are cut to. */
enum { MODE_NONE = -1, MODE_COUNTS = 0, MODE_FULL = INT32_MAX };

struct lp_ice_column {
    const lp_field *field;
    bool is_repeated; /* it lies beneath a list or a map */
    int32_t mode;
};

typedef LP_LIST(lp_ice_column) column_list;

/* A struct's own columns come before those nested in it, as the limit on inference counts them. */
static bool collect_columns(const lp_field *parent, bool is_repeated, lp_arena *arena,
                            column_list *out)
{
    bool is_complete = true;
    is_repeated = is_repeated || parent->type.kind != LP_TYPE_STRUCT;
    for (size_t i = 0; is_complete && i < parent->child_count; i++) {
        const lp_ice_column column = {&parent->children[i], is_repeated, MODE_NONE};
        is_complete = lp_field_is_nested(column.field) || LP_PUSH(arena, out, column);
    }
    for (size_t i = 0; is_complete && i < parent->child_count; i++) {
        is_complete = collect_columns(&parent->children[i], is_repeated, arena, out);
    }
    return is_complete;
}

/* As in other writers, a mode that cannot be read gives way: statistics are only an aid. */
static int32_t parse_mode(const char *text, int32_t fallback)
{
    static const char TRUNCATE[] = "truncate(";
    if (!text) {
        return fallback;
    }
    if (strncasecmp(text, TRUNCATE, strlen(TRUNCATE)) == 0) {
        char *end;
        const long length = strtol(text + strlen(TRUNCATE), &end, 10);
        return length > 0 && length < MODE_FULL && *end == ')' ? (int32_t)length : fallback;
    }
    return strcasecmp(text, "none") == 0     ? MODE_NONE
           : strcasecmp(text, "counts") == 0 ? MODE_COUNTS
           : strcasecmp(text, "full") == 0   ? MODE_FULL
                                             : fallback;
}

static bool is_sort_key(const lp_json *metadata, int32_t id)
{
    const lp_json *orders = lp_json_get(metadata, "sort-orders");
    const int64_t default_id = lp_json_integer_or(metadata, "default-sort-order-id", 0);
    for (size_t i = 0; i < lp_json_count(orders); i++) {
        const lp_json *order = lp_json_at(orders, i);
        const lp_json *keys = lp_json_get(order, "fields");
        for (size_t k = 0; k < lp_json_count(keys); k++) {
            if (lp_json_integer_or(order, "order-id", -1) == default_id &&
                lp_json_integer_or(lp_json_at(keys, k), "source-id", -1) == id) {
                return true;
            }
        }
    }
    return false;
}

static lp_status choose_modes(lp_ice_metrics *metrics, const lp_ice_metadata *metadata,
                              lp_error *err)
{
    const lp_properties *properties = &metadata->properties;
    const char *for_all = lp_properties_get(properties, "write.metadata.metrics.default");
    int64_t inferred = DEFAULT_INFERRED_COLUMNS;
    lp_error ignored;
    (void)lp_properties_integer(properties, "write.metadata.metrics.max-inferred-column-defaults",
                                &inferred, &ignored);
    lp_buffer *key = &metrics->scratch;
    for (size_t i = 0; i < metrics->column_count; i++) {
        const int32_t id = metrics->columns[i].field->id;
        int32_t mode =
            for_all || i < (uint64_t)inferred ? parse_mode(for_all, DEFAULT_TRUNCATION) : MODE_NONE;
        if (mode <= MODE_COUNTS && is_sort_key(metadata->stored.metadata, id)) {
            mode = DEFAULT_TRUNCATION;
        }
        key->len = 0;
        lp_buffer_text(key, "write.metadata.metrics.column.");
        lp_schema_format_path(&metadata->schemas[0].root, id, key);
        metrics->columns[i].mode =
            parse_mode(lp_properties_get(properties, lp_buffer_string(key)), mode);
    }
    return lp_buffer_check(key, err);
}

lp_status lp_ice_metrics_open(lp_ice_metrics *metrics, const lp_ice_metadata *metadata,
                              lp_error *err)
{
    *metrics = (lp_ice_metrics){0};
    column_list columns = {0};
    LP_TRY_ALLOC(collect_columns(&metadata->schemas[0].root, false, &metrics->arena, &columns),
                 err);
    metrics->columns = columns.items;
    metrics->column_count = columns.count;
    LP_TRY_ALLOC(metrics->stats = LP_NEW(&metrics->arena, lp_column_stats, columns.count), err);
    for (size_t i = 0; i < columns.count; i++) {
        const int32_t *id = &columns.items[i].field->id;
        lp_map_entry *entry = lp_map_insert(&metrics->by_id, lp_cursor_of(id, sizeof *id));
        LP_TRY_ALLOC(entry, err);
        entry->value = &columns.items[i];
    }
    return choose_modes(metrics, metadata, err);
}

static const lp_ice_column *find_column(const lp_ice_metrics *metrics, int32_t id)
{
    const lp_map_entry *entry = lp_map_find(&metrics->by_id, lp_cursor_of(&id, sizeof id));
    return entry ? entry->value : NULL;
}

/* A geospatial bound is a corner of a box, which is no value of the column. */
static bool has_bounds(const lp_ice_column *column)
{
    const lp_type_kind kind = column->field->type.kind;
    return !column->is_repeated && kind != LP_TYPE_VOID && kind < LP_TYPE_GEOMETRY;
}

static void decode_map(lp_ice_metrics *metrics, lp_ice_metric metric, lp_cursor map)
{
    lp_avro_decoder in = lp_avro_decoder_of(map);
    const bool is_bound = metric >= LP_ICE_LOWER_BOUNDS;
    for (int64_t left = 0; lp_avro_next_item(&in, &left);) {
        const lp_ice_column *column = find_column(metrics, (int32_t)lp_avro_long(&in));
        const int64_t number = lp_avro_long(&in);
        const lp_cursor bound = lp_avro_fixed(&in, is_bound ? number : 0);
        if (!column) {
            continue;
        }
        lp_column_stats *stats = &metrics->stats[column - metrics->columns];
        int64_t *const counts[] = {&stats->bytes, &stats->values, &stats->nulls, &stats->nans};
        if (!is_bound) {
            *counts[metric] = LP_MAX(number, LP_UNKNOWN);
        } else if (has_bounds(column)) {
            *(metric == LP_ICE_LOWER_BOUNDS ? &stats->lower : &stats->upper) =
                lp_ice_bound_decode(&column->field->type, bound);
        }
    }
}

void lp_ice_metrics_decode(lp_ice_metrics *metrics, const lp_ice_entry *entry)
{
    for (size_t i = 0; i < metrics->column_count; i++) {
        metrics->stats[i] = (lp_column_stats){
            .field_id = metrics->columns[i].field->id,
            .bytes = LP_UNKNOWN,
            .values = LP_UNKNOWN,
            .nulls = LP_UNKNOWN,
            .nans = LP_UNKNOWN,
        };
    }
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        decode_map(metrics, (lp_ice_metric)metric, entry->metrics[metric]);
    }
}

/* Starts a pair, as a block of its own: how many will follow is not known. */
static lp_buffer *put_key(lp_ice_metrics *metrics, lp_ice_metric metric, int32_t id)
{
    lp_buffer *map = &metrics->maps[metric];
    lp_avro_put_long(map, 1);
    lp_avro_put_long(map, id);
    return map;
}

static void put_count(lp_ice_metrics *metrics, lp_ice_metric metric, int32_t id, int64_t count)
{
    if (count >= 0) {
        lp_avro_put_long(put_key(metrics, metric, id), count);
    }
}

static void put_bounds(lp_ice_metrics *metrics, const lp_ice_column *column,
                       const lp_column_stats *stats)
{
    const lp_type *type = &column->field->type;
    const bool is_cut = type->kind == LP_TYPE_STRING || type->kind == LP_TYPE_BINARY;
    const lp_cut how = type->kind == LP_TYPE_STRING ? LP_CUT_CHARACTERS : LP_CUT_BYTES;
    const size_t limit = (size_t)column->mode;
    uint8_t room[LP_ICE_BOUND_ROOM];
    if (stats->lower.kind != LP_VALUE_NULL) {
        lp_cursor lower = lp_ice_bound_encode(type, &stats->lower, room);
        lower = is_cut ? lp_bound_cut_lower(lower, how, limit) : lower;
        if (how == LP_CUT_BYTES || lp_utf8_is_valid(lower)) {
            lp_avro_put_bytes(put_key(metrics, LP_ICE_LOWER_BOUNDS, stats->field_id), lower);
        }
    }
    if (stats->upper.kind != LP_VALUE_NULL) {
        lp_cursor upper = lp_ice_bound_encode(type, &stats->upper, room);
        metrics->scratch.len = 0;
        if (is_cut && !lp_bound_cut_upper(upper, how, limit, &metrics->scratch)) {
            return;
        }
        upper = is_cut ? lp_buffer_bytes(&metrics->scratch) : upper;
        if (how == LP_CUT_BYTES || lp_utf8_is_valid(upper)) {
            lp_avro_put_bytes(put_key(metrics, LP_ICE_UPPER_BOUNDS, stats->field_id), upper);
        }
    }
}

static void encode_column(lp_ice_metrics *metrics, const lp_column_stats *stats)
{
    const int32_t id = stats->field_id;
    const lp_ice_column *column = find_column(metrics, id);
    if (!column || column->mode == MODE_NONE || column->field->type.kind == LP_TYPE_VARIANT) {
        return;
    }
    const lp_type *type = &column->field->type;
    put_count(metrics, LP_ICE_COLUMN_SIZES, id, stats->bytes);
    if (column->is_repeated) {
        return; /* Parquet counts an empty list as a null element, so its counts would mislead */
    }
    put_count(metrics, LP_ICE_VALUE_COUNTS, id, stats->values);
    put_count(metrics, LP_ICE_NULL_COUNTS, id, stats->nulls);
    if (lp_type_value_kind(type) == LP_VALUE_REAL) {
        put_count(metrics, LP_ICE_NAN_COUNTS, id, stats->nans);
    }
    if (column->mode > MODE_COUNTS && has_bounds(column) &&
        lp_ice_bounds_are_portable(type, &stats->lower, &stats->upper)) {
        put_bounds(metrics, column, stats);
    }
}

static lp_status finish_array(lp_buffer *array, lp_cursor *out, lp_error *err)
{
    lp_avro_put_long(array, 0);
    *out = lp_buffer_bytes(array);
    array->len = 0;
    return lp_buffer_check(array, err);
}

lp_status lp_ice_metrics_encode(lp_ice_metrics *metrics, const lp_data_file *file,
                                lp_ice_entry *entry, lp_error *err)
{
    for (size_t i = 0; i < file->column_count; i++) {
        encode_column(metrics, &file->columns[i]);
    }
    LP_TRY(lp_buffer_check(&metrics->scratch, err));
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        LP_TRY(finish_array(&metrics->maps[metric], &entry->metrics[metric], err));
    }
    if (file->split_count == 0) {
        return LP_OK;
    }
    lp_avro_put_long(&metrics->split_offsets, (int64_t)file->split_count);
    for (size_t i = 0; i < file->split_count; i++) {
        lp_avro_put_long(&metrics->split_offsets, file->split_offsets[i]);
    }
    return finish_array(&metrics->split_offsets, &entry->split_offsets, err);
}

void lp_ice_metrics_close(lp_ice_metrics *metrics)
{
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        lp_buffer_release(&metrics->maps[metric]);
    }
    lp_buffer_release(&metrics->split_offsets);
    lp_buffer_release(&metrics->scratch);
    lp_map_release(&metrics->by_id);
    lp_arena_release(&metrics->arena);
    *metrics = (lp_ice_metrics){0};
}
