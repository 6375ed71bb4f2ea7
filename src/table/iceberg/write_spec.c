/*
 * write_spec.c: what a table's schemas and properties say about its data files.
 */
#include <stdlib.h>

#include "store/location.h"
#include "table/iceberg/field_ids.h"
#include "table/iceberg/name_mapping.h"
#include "table/iceberg/state.h"

#define DEFAULT_BLOOM_RATE 0.01

enum { LINEAGE_COLUMNS = 2 };

typedef struct {
    const lp_ice_metadata *metadata;
    lp_arena *arena;
    lp_ice_name_mapping mapping;
    lp_buffer text;
    lp_error *err;
} builder;

static const char *column_key(builder *b, const char *prefix, int32_t id)
{
    b->text.len = 0;
    lp_buffer_text(&b->text, prefix);
    lp_schema_format_path(&b->metadata->schemas[0].root, id, &b->text);
    return lp_buffer_string(&b->text);
}

static lp_status set_bloom_rate(builder *b, lp_field *field)
{
    const lp_properties *properties = &b->metadata->properties;
    bool is_wanted = false;
    LP_TRY(lp_properties_boolean(
        properties, column_key(b, "write.parquet.bloom-filter-enabled.column.", field->id),
        &is_wanted, b->err));
    if (!is_wanted) {
        return LP_OK;
    }
    const char *key = column_key(b, "write.parquet.bloom-filter-fpp.column.", field->id);
    const char *text = lp_properties_get(properties, key);
    char *end = NULL;
    field->bloom_rate = text ? strtod(text, &end) : DEFAULT_BLOOM_RATE;
    if ((end && *end) || !(field->bloom_rate > 0 && field->bloom_rate < 1)) {
        return lp_fail(b->err, LP_REFUSED, "the table property %s is not between 0 and 1", key);
    }
    return LP_OK;
}

/* Other Iceberg writers store names as Avro would, and some readers stumble over a dot. */
static lp_status set_stored_name(builder *b, const lp_field *parent, lp_field *field)
{
    b->text.len = 0;
    lp_avro_format_name(field->name, true, &b->text);
    const char *escaped = lp_buffer_string(&b->text);
    LP_TRY(lp_buffer_check(&b->text, b->err));
    if (strcmp(escaped, field->name) != 0 && !lp_field_child(parent, escaped)) {
        LP_TRY_ALLOC(field->stored_name = lp_arena_text(b->arena, escaped), b->err);
    }
    return LP_OK;
}

/* Gives `field` children of its own, with room for `spare` more. */
static lp_status copy_children(builder *b, lp_field *field, size_t spare)
{
    lp_field *children = LP_NEW(b->arena, lp_field, field->child_count + spare);
    LP_TRY_ALLOC(children, b->err);
    for (size_t i = 0; i < field->child_count; i++) {
        children[i] = field->children[i];
    }
    field->children = children;
    return LP_OK;
}

/* Turns a shallow copy of a table's field into one that says how files store it. */
static lp_status prepare_field(builder *b, lp_field *field)
{
    LP_TRY(lp_ice_name_mapping_apply(&b->mapping, field, b->arena, b->err));
    if (!lp_field_is_nested(field)) {
        return set_bloom_rate(b, field);
    }
    LP_TRY(copy_children(b, field, 0));
    for (size_t i = 0; i < field->child_count; i++) {
        LP_TRY(set_stored_name(b, field, &field->children[i]));
        LP_TRY(prepare_field(b, &field->children[i]));
    }
    return LP_OK;
}

/* Adds the fields of an older struct that have since been dropped. A key is never in a list. */
static lp_status add_dropped(builder *b, lp_field *into, const lp_field *old)
{
    if (into->type.kind != LP_TYPE_STRUCT || old->type.kind != LP_TYPE_STRUCT) {
        return LP_OK;
    }
    for (size_t i = 0; i < old->child_count; i++) {
        lp_field *kept = lp_ice_find_child(into, old->children[i].id, i);
        if (kept) {
            LP_TRY(add_dropped(b, kept, &old->children[i]));
            continue;
        }
        LP_TRY(copy_children(b, into, 1));
        lp_field *dropped = &into->children[into->child_count++];
        *dropped = old->children[i];
        dropped->required = false;
        LP_TRY(prepare_field(b, dropped));
    }
    return LP_OK;
}

static lp_field lineage_field(const char *name, int32_t id)
{
    return (lp_field){
        .name = name, .stored_name = name, .id = id, .stored_id = id, .type.kind = LP_TYPE_INT64};
}

static lp_status set_schemas(builder *b, lp_write_spec *out)
{
    const lp_ice_metadata *metadata = b->metadata;
    if (metadata->schemas[0].unsupported_default) {
        return lp_fail(b->err, LP_REFUSED,
                       "the column '%s' has an initial-default of a kind that is not supported",
                       metadata->schemas[0].unsupported_default);
    }
    lp_field *schema = LP_NEW(b->arena, lp_field, 1);
    lp_field *keys = LP_NEW(b->arena, lp_field, 1);
    LP_TRY_ALLOC(schema && keys, b->err);
    *schema = *keys = metadata->schemas[0].root;
    LP_TRY(lp_ice_name_mapping_read(&b->mapping, metadata, b->arena, b->err));
    LP_TRY(prepare_field(b, schema));
    LP_TRY(prepare_field(b, keys));
    for (size_t i = 1; i < metadata->schema_count; i++) {
        LP_TRY(add_dropped(b, keys, &metadata->schemas[i].root));
    }
    if (metadata->format_version >= 3) {
        out->row_id_field = LP_ICE_ID_ROW_ID;
        out->row_version_field = LP_ICE_ID_ROW_SEQUENCE;
        LP_TRY(copy_children(b, schema, LINEAGE_COLUMNS));
        schema->children[schema->child_count++] = lineage_field("_row_id", LP_ICE_ID_ROW_ID);
        schema->children[schema->child_count++] =
            lineage_field("_last_updated_sequence_number", LP_ICE_ID_ROW_SEQUENCE);
    }
    out->schema = schema;
    out->key_schema = keys;
    return LP_OK;
}

static lp_status set_compression(builder *b, lp_write_spec *out)
{
    const lp_properties *properties = &b->metadata->properties;
    const char *key = "write.parquet.compression-codec";
    const char *codec = lp_properties_get(properties, key);
    const char *level = lp_properties_get(properties, "write.parquet.compression-level");
    if (!codec) {
        return LP_OK;
    }
    if (lp_compression_parse(codec, &out->compression, b->err) != LP_OK) {
        return lp_fail(b->err, LP_REFUSED, "the table property %s: %s", key, b->err->message);
    }
    out->has_compression = true;
    if (level) { /* it may be left over from another codec, and then gives way */
        const char *both = lp_arena_format(b->arena, "%s:%s", codec, level);
        LP_TRY_ALLOC(both, b->err);
        lp_compression leveled;
        lp_error ignored;
        if (lp_compression_parse(both, &leveled, &ignored) == LP_OK) {
            out->compression = leveled;
        }
    }
    return LP_OK;
}

static lp_status set_sizes(const lp_properties *properties, lp_write_spec *out, lp_error *err)
{
    const struct {
        const char *key;
        int64_t *value;
    } sizes[] = {
        {"write.parquet.row-group-size-bytes", &out->row_group_size},
        {"write.parquet.page-size-bytes", &out->page_size},
        {"write.parquet.page-row-limit", &out->page_rows},
        {"write.parquet.dict-size-bytes", &out->dictionary_size},
        {"write.parquet.bloom-filter-max-bytes", &out->bloom_size},
    };
    for (size_t i = 0; i < LP_COUNT(sizes); i++) {
        LP_TRY(lp_properties_size(properties, sizes[i].key, sizes[i].value, err));
    }
    return LP_OK;
}

static lp_status build(builder *b, lp_write_spec *out)
{
    const lp_ice_metadata *metadata = b->metadata;
    *out = (lp_write_spec){
        .matching = LP_MATCH_BY_ID,
        .row_id_field = LP_NO_ID,
        .row_version_field = LP_NO_ID,
        .shredded_variants = true,
        .null_folder_name = "null",
    };
    LP_TRY(set_schemas(b, out));
    LP_TRY(set_compression(b, out));
    LP_TRY(set_sizes(&metadata->properties, out, b->err));

    const char *data_path = lp_properties_get(&metadata->properties, "write.data.path");
    out->data_location = data_path && data_path[0]
                             ? lp_location_trim(b->arena, data_path)
                             : lp_location_join(b->arena, metadata->location, "data");
    LP_TRY_ALLOC(out->data_location, b->err);

    b->text.len = 0;
    LP_TRY(lp_json_write(metadata->schemas[0].json, LP_JSON_COMPACT, &b->text, b->err));
    LP_TRY_ALLOC(
        lp_properties_set(&out->footer, b->arena, "iceberg.schema", lp_buffer_string(&b->text)),
        b->err);
    return lp_buffer_check(&b->text, b->err);
}

lp_status lp_ice_write_spec(lp_table *base, lp_write_spec *out, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    builder b = {.metadata = &table->metadata, .arena = &table->arena, .err = err};
    const lp_status status = build(&b, out);
    lp_ice_name_mapping_release(&b.mapping);
    lp_buffer_release(&b.text);
    return status;
}
