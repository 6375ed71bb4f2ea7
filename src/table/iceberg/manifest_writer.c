#include "table/iceberg/manifest_writer.h"

#include <math.h>

#include "table/iceberg/avro_layout.h"
#include "table/iceberg/manifest_list.h"
#include "table/iceberg/values.h"

/* Version 1 requires the field, and no reader uses it. */
#define BLOCK_SIZE (64 * LP_MB)

struct lp_ice_value_range {
    bool has_null;
    bool has_nan;
    lp_value lower;
    lp_value upper;
};

static void encode_partition_value(const lp_type *type, const lp_value *value, lp_buffer *out)
{
    uint8_t room[LP_ICE_BOUND_ROOM];
    if (!lp_avro_put_optional(out, value->kind != LP_VALUE_NULL)) {
        return;
    }
    if (value->kind == LP_VALUE_DECIMAL) {
        const size_t length = lp_decimal_length_for_precision(type->precision);
        lp_decimal_to_bytes(value->decimal, length, room);
        lp_buffer_append(out, room, length);
    } else if (value->kind == LP_VALUE_INTEGER && type->kind != LP_TYPE_BOOLEAN) {
        lp_avro_put_long(out, value->integer);
    } else if (value->kind == LP_VALUE_BYTES && type->kind != LP_TYPE_FIXED &&
               type->kind != LP_TYPE_UUID) {
        lp_avro_put_bytes(out, value->bytes);
    } else { /* Avro stores the types of fixed width as bounds do */
        const lp_cursor bytes = lp_ice_bound_encode(type, value, room);
        lp_buffer_append(out, bytes.data, bytes.len);
    }
}

static void encode_file(const lp_ice_entry *entry, int version, const lp_partition_spec *spec,
                        lp_buffer *out)
{
    if (version >= 2) {
        lp_avro_put_long(out, entry->content);
    }
    lp_avro_put_bytes(out, entry->location);
    lp_avro_put_bytes(out, entry->format);
    for (size_t i = 0; i < spec->field_count; i++) {
        encode_partition_value(&spec->fields[i].type, &entry->partition[i], out);
    }
    lp_avro_put_long(out, entry->rows);
    lp_avro_put_long(out, entry->size);
    if (version == 1) {
        lp_avro_put_long(out, BLOCK_SIZE);
    }
    for (int metric = 0; metric < LP_ICE_METRIC_COUNT; metric++) {
        lp_ice_put_encoded(out, entry->metrics[metric]);
    }
    lp_avro_put_optional(out, false); /* key_metadata */
    lp_ice_put_encoded(out, entry->split_offsets);
    if (version >= 2) {
        lp_ice_put_encoded(out, entry->equality_ids);
    }
    lp_ice_put_number(out, entry->sort_order_id);
    if (version >= 3) {
        lp_ice_put_number(out, entry->first_row_id);
    }
    if (version >= 2 && lp_avro_put_optional(out, entry->referenced_file.len > 0)) {
        lp_avro_put_bytes(out, entry->referenced_file);
    }
    if (version >= 3) {
        lp_ice_put_number(out, entry->content_offset);
        lp_ice_put_number(out, entry->content_size);
    }
}

void lp_ice_entry_encode(const lp_ice_entry *entry, int format_version,
                         const lp_partition_spec *spec, lp_buffer *out)
{
    lp_avro_put_long(out, entry->status);
    if (format_version >= 2) {
        lp_ice_put_number(out, entry->snapshot_id);
        lp_ice_put_number(out, entry->sequence);
        lp_ice_put_number(out, entry->file_sequence);
    } else {
        lp_avro_put_long(out, entry->snapshot_id);
    }
    encode_file(entry, format_version, spec, out);
}

static const char *json_text(const lp_json *json, lp_arena *arena)
{
    lp_buffer text = {0};
    lp_error ignored;
    if (lp_json_write(json, LP_JSON_COMPACT, &text, &ignored) != LP_OK) {
        text.failed = true;
    }
    return lp_arena_take(arena, &text);
}

lp_status lp_ice_manifest_writer_start(lp_ice_manifest_writer *writer,
                                       const lp_ice_metadata *metadata, const lp_ice_spec *spec,
                                       bool holds_deletes, lp_error *err)
{
    lp_arena *arena = &writer->arena;
    lp_arena_reset(arena);
    writer->spec = &spec->spec;
    writer->manifest = (lp_ice_manifest){
        .spec_id = spec->spec.id,
        .holds_deletes = holds_deletes,
        .snapshot_id = LP_ICE_NONE,
        .sequence = LP_ICE_NONE,
        .min_sequence = LP_ICE_NONE,
        .first_row_id = LP_ICE_NONE,
    };
    LP_TRY_ALLOC(writer->ranges = LP_NEW(arena, lp_ice_value_range, spec->spec.field_count), err);

    const lp_ice_schema *schema = spec->schema ? spec->schema : &metadata->schemas[0];
    lp_property keys[] = {
        {"schema", json_text(schema->json, arena)},
        {"schema-id", lp_arena_format(arena, "%" PRId64, schema->id)},
        {"partition-spec", json_text(spec->fields, arena)},
        {"partition-spec-id", lp_arena_format(arena, "%d", spec->spec.id)},
        {"format-version", lp_arena_format(arena, "%d", metadata->format_version)},
        {"content", holds_deletes ? "deletes" : "data"},
    };
    for (size_t i = 0; i < LP_COUNT(keys); i++) {
        LP_TRY_ALLOC(keys[i].value, err);
    }
    lp_buffer text = {0};
    lp_ice_format_manifest_schema(metadata->format_version, &spec->spec, &text);
    const char *layout = lp_arena_take(arena, &text);
    LP_TRY_ALLOC(layout, err);
    const lp_properties header = {.items = keys, .count = LP_COUNT(keys)};
    return lp_avro_writer_start(&writer->avro, layout, LP_ICE_AVRO_COMPRESSION.codec, &header, err);
}

static void widen(lp_ice_value_range *range, const lp_value *value)
{
    if (value->kind == LP_VALUE_NULL) {
        range->has_null = true;
    } else if (value->kind == LP_VALUE_REAL && isnan(value->real)) {
        range->has_nan = true;
    } else {
        if (range->lower.kind == LP_VALUE_NULL || lp_value_compare(value, &range->lower) < 0) {
            range->lower = *value;
        }
        if (lp_value_compare(value, &range->upper) > 0) {
            range->upper = *value;
        }
    }
}

void lp_ice_manifest_writer_count(lp_ice_manifest_writer *writer, lp_ice_status status,
                                  int64_t sequence, int64_t rows, const lp_value *partition)
{
    lp_ice_manifest_count(&writer->manifest, status, sequence, rows);
    for (size_t i = 0; i < writer->spec->field_count; i++) {
        widen(&writer->ranges[i], &partition[i]);
    }
}

/* Appends nothing if a field cannot be summarised: to lack bounds would say that it is all null. */
static void encode_summaries(const lp_ice_manifest_writer *writer, lp_buffer *out)
{
    for (size_t i = 0; i < writer->spec->field_count; i++) {
        const lp_type *type = &writer->spec->fields[i].type;
        const lp_ice_value_range *range = &writer->ranges[i];
        uint8_t rooms[2][LP_ICE_BOUND_ROOM];
        lp_ice_field_summary summary = {.contains_null = range->has_null,
                                        .contains_nan = range->has_nan};
        if (range->lower.kind != LP_VALUE_NULL) {
            if (!lp_ice_bounds_are_portable(type, &range->lower, &range->upper)) {
                out->len = 0;
                return;
            }
            summary.has_lower = summary.has_upper = true;
            summary.lower = lp_ice_bound_encode(type, &range->lower, rooms[0]);
            summary.upper = lp_ice_bound_encode(type, &range->upper, rooms[1]);
        }
        lp_ice_field_summary_encode(&summary, out);
    }
    lp_avro_put_long(out, 0);
}

lp_status lp_ice_manifest_writer_describe(const lp_ice_manifest_writer *writer, lp_arena *arena,
                                          lp_ice_manifest *out, lp_error *err)
{
    lp_buffer summaries = {0};
    encode_summaries(writer, &summaries);
    const size_t length = summaries.len;
    const char *kept = lp_arena_take(arena, &summaries);
    LP_TRY_ALLOC(kept, err);
    *out = writer->manifest;
    out->length = (int64_t)writer->avro.file.len;
    out->summaries = lp_cursor_of(kept, length);
    return LP_OK;
}

void lp_ice_manifest_writer_close(lp_ice_manifest_writer *writer)
{
    lp_avro_writer_close(&writer->avro);
    lp_arena_release(&writer->arena);
}
