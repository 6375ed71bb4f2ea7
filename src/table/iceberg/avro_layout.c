#include "table/iceberg/avro_layout.h"

#include "table/iceberg/field_ids.h"

const lp_ice_metric_field LP_ICE_METRIC_FIELDS[LP_ICE_METRIC_COUNT] = {
    [LP_ICE_COLUMN_SIZES] = {"column_sizes", 108, 117},
    [LP_ICE_VALUE_COUNTS] = {"value_counts", 109, 119},
    [LP_ICE_NULL_COUNTS] = {"null_value_counts", 110, 121},
    [LP_ICE_NAN_COUNTS] = {"nan_value_counts", 137, 138},
    [LP_ICE_LOWER_BOUNDS] = {"lower_bounds", 125, 126},
    [LP_ICE_UPPER_BOUNDS] = {"upper_bounds", 128, 129},
};

typedef enum { REQUIRED, OPTIONAL } presence;

static void separate(lp_buffer *out)
{
    if (out->len > 0 && out->data[out->len - 1] != '[') {
        lp_buffer_byte(out, ',');
    }
}

/* A field's type goes between these two. */
static void open_field(lp_buffer *out, const char *name, presence how)
{
    separate(out);
    lp_buffer_format(out, "{\"name\":\"%s\",\"type\":%s", name,
                     how == OPTIONAL ? "[\"null\"," : "");
}

static void close_field(lp_buffer *out, int32_t id, presence how)
{
    lp_buffer_format(out, "%s,\"field-id\":%d}", how == OPTIONAL ? "],\"default\":null" : "", id);
}

static void open_record(lp_buffer *out, const char *name)
{
    lp_buffer_format(out, "{\"type\":\"record\",\"name\":\"%s\",\"fields\":[", name);
}

static void close_record(lp_buffer *out)
{
    lp_buffer_text(out, "]}");
}

static void field(lp_buffer *out, const char *name, int32_t id, const char *type, presence how)
{
    open_field(out, name, how);
    lp_buffer_format(out, "\"%s\"", type);
    close_field(out, id, how);
}

static void list_field(lp_buffer *out, const char *name, int32_t id, const char *items)
{
    open_field(out, name, OPTIONAL);
    lp_buffer_format(out, "{\"type\":\"array\",\"items\":\"%s\",\"element-id\":%d}", items, id + 1);
    close_field(out, id, OPTIONAL);
}

static void metric_field(lp_buffer *out, lp_ice_metric metric)
{
    const lp_ice_metric_field *map = &LP_ICE_METRIC_FIELDS[metric];
    open_field(out, map->name, OPTIONAL);
    lp_buffer_format(out,
                     "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"
                     "{\"type\":\"record\",\"name\":\"k%d_v%d\",\"fields\":[",
                     map->key_id, map->key_id + 1);
    field(out, "key", map->key_id, "int", REQUIRED);
    field(out, "value", map->key_id + 1, metric >= LP_ICE_LOWER_BOUNDS ? "bytes" : "long",
          REQUIRED);
    close_record(out);
    lp_buffer_byte(out, '}');
    close_field(out, map->id, OPTIONAL);
}

static void partition_type(lp_buffer *out, const lp_type *type, size_t place)
{
    switch (type->kind) {
    case LP_TYPE_DECIMAL:
        lp_buffer_format(out,
                         "{\"type\":\"fixed\",\"name\":\"decimal_%zu\",\"size\":%zu,"
                         "\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
                         place, lp_decimal_length_for_precision(type->precision), type->precision,
                         type->scale);
        break;
    case LP_TYPE_UUID:
        lp_buffer_format(
            out, "{\"type\":\"fixed\",\"name\":\"uuid_%zu\",\"size\":16,\"logicalType\":\"uuid\"}",
            place);
        break;
    case LP_TYPE_FIXED:
        lp_buffer_format(out, "{\"type\":\"fixed\",\"name\":\"fixed_%zu\",\"size\":%d}", place,
                         type->length);
        break;
    case LP_TYPE_TIMESTAMP:
        lp_buffer_format(
            out, "{\"type\":\"long\",\"logicalType\":\"timestamp-%s\",\"adjust-to-utc\":%s}",
            type->nanos ? "nanos" : "micros", type->utc ? "true" : "false");
        break;
    default: {
        static const char *const PLAIN[LP_TYPE_MAP + 1] = {
            [LP_TYPE_BOOLEAN] = "\"boolean\"",
            [LP_TYPE_INT64] = "\"long\"",
            [LP_TYPE_FLOAT] = "\"float\"",
            [LP_TYPE_DOUBLE] = "\"double\"",
            [LP_TYPE_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}",
            [LP_TYPE_TIME] = "{\"type\":\"long\",\"logicalType\":\"time-micros\"}",
            [LP_TYPE_STRING] = "\"string\"",
            [LP_TYPE_BINARY] = "\"bytes\"",
            [LP_TYPE_GEOMETRY] = "\"bytes\"",
            [LP_TYPE_GEOGRAPHY] = "\"bytes\"",
        };
        lp_buffer_text(out, PLAIN[type->kind] ? PLAIN[type->kind] : "\"int\"");
    }
    }
}

static bool name_is_taken(const lp_partition_spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (strcmp(spec->fields[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static void partition_field(lp_buffer *out, const lp_partition_spec *spec, size_t place)
{
    const lp_partition_field *source = &spec->fields[place];
    lp_buffer name = {0};
    lp_avro_format_name(source->name, false, &name);
    const bool is_escaped = !lp_cursor_is(lp_buffer_bytes(&name), source->name);
    if (is_escaped && name_is_taken(spec, lp_buffer_string(&name))) {
        lp_buffer_format(&name, "_%d", source->id);
    }
    open_field(out, lp_buffer_string(&name), OPTIONAL);
    partition_type(out, &source->type, place);
    lp_buffer_text(out, "],\"default\":null");
    if (is_escaped) {
        lp_buffer_text(out, ",\"iceberg-field-name\":");
        lp_json_write_string(lp_cursor_of_text(source->name), out);
    }
    close_field(out, source->id, REQUIRED);
    out->failed |= name.failed;
    lp_buffer_release(&name);
}

static void file_record(lp_buffer *out, int version, const lp_partition_spec *spec)
{
    open_record(out, "r2");
    if (version >= 2) {
        field(out, "content", LP_ICE_ID_CONTENT, "int", REQUIRED);
    }
    field(out, "file_path", LP_ICE_ID_FILE_PATH, "string", REQUIRED);
    field(out, "file_format", LP_ICE_ID_FILE_FORMAT, "string", REQUIRED);
    open_field(out, "partition", REQUIRED);
    open_record(out, "r102");
    for (size_t i = 0; i < spec->field_count; i++) {
        partition_field(out, spec, i);
    }
    close_record(out);
    close_field(out, LP_ICE_ID_PARTITION, REQUIRED);
    field(out, "record_count", LP_ICE_ID_RECORD_COUNT, "long", REQUIRED);
    field(out, "file_size_in_bytes", LP_ICE_ID_FILE_SIZE, "long", REQUIRED);
    if (version == 1) {
        field(out, "block_size_in_bytes", LP_ICE_ID_BLOCK_SIZE, "long", REQUIRED);
    }
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        metric_field(out, (lp_ice_metric)metric);
    }
    field(out, "key_metadata", LP_ICE_ID_KEY_METADATA, "bytes", OPTIONAL);
    list_field(out, "split_offsets", LP_ICE_ID_SPLIT_OFFSETS, "long");
    if (version >= 2) {
        list_field(out, "equality_ids", LP_ICE_ID_EQUALITY_IDS, "int");
    }
    field(out, "sort_order_id", LP_ICE_ID_SORT_ORDER, "int", OPTIONAL);
    if (version >= 3) {
        field(out, "first_row_id", LP_ICE_ID_FIRST_ROW_ID, "long", OPTIONAL);
    }
    if (version >= 2) {
        field(out, "referenced_data_file", LP_ICE_ID_REFERENCED_FILE, "string", OPTIONAL);
    }
    if (version >= 3) {
        field(out, "content_offset", LP_ICE_ID_CONTENT_OFFSET, "long", OPTIONAL);
        field(out, "content_size_in_bytes", LP_ICE_ID_CONTENT_SIZE, "long", OPTIONAL);
    }
    close_record(out);
}

void lp_ice_format_manifest_schema(int format_version, const lp_partition_spec *spec,
                                   lp_buffer *out)
{
    open_record(out, "manifest_entry");
    field(out, "status", LP_ICE_ID_STATUS, "int", REQUIRED);
    field(out, "snapshot_id", LP_ICE_ID_SNAPSHOT, "long",
          format_version >= 2 ? OPTIONAL : REQUIRED);
    if (format_version >= 2) {
        field(out, "sequence_number", LP_ICE_ID_SEQUENCE, "long", OPTIONAL);
        field(out, "file_sequence_number", LP_ICE_ID_FILE_SEQUENCE, "long", OPTIONAL);
    }
    open_field(out, "data_file", REQUIRED);
    file_record(out, format_version, spec);
    close_field(out, LP_ICE_ID_DATA_FILE, REQUIRED);
    close_record(out);
}

static void summaries_field(lp_buffer *out)
{
    open_field(out, "partitions", OPTIONAL);
    lp_buffer_format(out, "{\"type\":\"array\",\"element-id\":%d,\"items\":", LP_ICE_ID_SUMMARY);
    open_record(out, "r508");
    field(out, "contains_null", LP_ICE_ID_CONTAINS_NULL, "boolean", REQUIRED);
    field(out, "contains_nan", LP_ICE_ID_CONTAINS_NAN, "boolean", OPTIONAL);
    field(out, "lower_bound", LP_ICE_ID_LOWER_BOUND, "bytes", OPTIONAL);
    field(out, "upper_bound", LP_ICE_ID_UPPER_BOUND, "bytes", OPTIONAL);
    close_record(out);
    lp_buffer_byte(out, '}');
    close_field(out, LP_ICE_ID_SUMMARIES, OPTIONAL);
}

void lp_ice_format_list_schema(int format_version, lp_buffer *out)
{
    const presence counts = format_version >= 2 ? REQUIRED : OPTIONAL;
    open_record(out, "manifest_file");
    field(out, "manifest_path", LP_ICE_ID_MANIFEST_PATH, "string", REQUIRED);
    field(out, "manifest_length", LP_ICE_ID_MANIFEST_LENGTH, "long", REQUIRED);
    field(out, "partition_spec_id", LP_ICE_ID_SPEC, "int", REQUIRED);
    if (format_version >= 2) {
        field(out, "content", LP_ICE_ID_MANIFEST_CONTENT, "int", REQUIRED);
        field(out, "sequence_number", LP_ICE_ID_MANIFEST_SEQUENCE, "long", REQUIRED);
        field(out, "min_sequence_number", LP_ICE_ID_MIN_SEQUENCE, "long", REQUIRED);
    }
    field(out, "added_snapshot_id", LP_ICE_ID_ADDED_SNAPSHOT, "long", REQUIRED);
    field(out, "added_files_count", LP_ICE_ID_ADDED_FILES, "int", counts);
    field(out, "existing_files_count", LP_ICE_ID_EXISTING_FILES, "int", counts);
    field(out, "deleted_files_count", LP_ICE_ID_DELETED_FILES, "int", counts);
    field(out, "added_rows_count", LP_ICE_ID_ADDED_ROWS, "long", counts);
    field(out, "existing_rows_count", LP_ICE_ID_EXISTING_ROWS, "long", counts);
    field(out, "deleted_rows_count", LP_ICE_ID_DELETED_ROWS, "long", counts);
    summaries_field(out);
    field(out, "key_metadata", LP_ICE_ID_MANIFEST_KEY_METADATA, "bytes", OPTIONAL);
    if (format_version >= 3) {
        field(out, "first_row_id", LP_ICE_ID_MANIFEST_FIRST_ROW_ID, "long", OPTIONAL);
    }
    close_record(out);
}
