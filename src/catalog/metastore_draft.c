#include "catalog/metastore_draft.h"

static const char *primitive_name(lp_type_kind kind)
{
    switch (kind) {
    case LP_TYPE_BOOLEAN:
        return "boolean";
    case LP_TYPE_INT8:
    case LP_TYPE_INT16:
    case LP_TYPE_INT32:
        return "int";
    case LP_TYPE_INT64:
        return "bigint";
    case LP_TYPE_FLOAT:
        return "float";
    case LP_TYPE_DOUBLE:
        return "double";
    case LP_TYPE_DATE:
        return "date";
    case LP_TYPE_TIMESTAMP:
        return "timestamp";
    case LP_TYPE_STRING:
    case LP_TYPE_TIME:
    case LP_TYPE_UUID:
        return "string";
    default:
        return "binary";
    }
}

static void format_type(const lp_field *field, lp_buffer *out)
{
    const lp_type_kind kind = field->type.kind;
    if (kind == LP_TYPE_DECIMAL) {
        lp_buffer_format(out, "decimal(%d,%d)", field->type.precision, field->type.scale);
        return;
    }
    if (!lp_field_is_nested(field)) {
        lp_buffer_text(out, primitive_name(kind));
        return;
    }
    lp_buffer_text(out, kind == LP_TYPE_STRUCT ? "struct<"
                        : kind == LP_TYPE_MAP  ? "map<"
                                               : "array<");
    for (size_t i = 0; i < field->child_count; i++) {
        lp_buffer_text(out, i > 0 ? "," : "");
        if (kind == LP_TYPE_STRUCT) {
            lp_buffer_format(out, "%s:", field->children[i].name);
        }
        format_type(&field->children[i], out);
    }
    lp_buffer_byte(out, '>');
}

static bool draft_iceberg(const lp_catalog_entry *table, lp_arena *arena, lp_metastore_entry *out)
{
    lp_properties *parameters = &out->parameters;
    bool is_whole =
        lp_properties_set(parameters, arena, "table_type", "ICEBERG") &&
        lp_properties_set(parameters, arena, "metadata_location", table->metadata_location);
    lp_buffer type = {0};
    for (size_t i = 0; is_whole && i < table->schema->child_count; i++) {
        const lp_field *field = &table->schema->children[i];
        type.len = 0;
        format_type(field, &type);
        const lp_property column = {field->name, lp_arena_copy(arena, lp_buffer_bytes(&type))};
        is_whole = !type.failed && column.value && LP_PUSH(arena, &out->columns, column);
    }
    lp_buffer_release(&type);
    return is_whole;
}

/* Spark and Trino take the schema from the log, and leave this one column in its place. */
static bool draft_delta(const lp_catalog_entry *table, lp_arena *arena, lp_metastore_entry *out)
{
    lp_properties *parameters = &out->parameters;
    return lp_properties_set(parameters, arena, "table_type", "DELTA") &&
           lp_properties_set(parameters, arena, "spark.sql.sources.provider", "delta") &&
           lp_properties_set(&out->serde_parameters, arena, "path", table->location) &&
           lp_properties_set(&out->columns, arena, "col", "array<string>");
}

lp_status lp_metastore_draft_entry(const char *name, const lp_catalog_entry *table, lp_arena *arena,
                                   lp_metastore_entry *out, lp_error *err)
{
    LP_TRY(lp_metastore_parse_name(name, arena, out, err));
    out->type = "EXTERNAL_TABLE"; /* so that dropping it deletes no file */
    out->location = table->location;
    LP_TRY_ALLOC(lp_properties_set(&out->parameters, arena, "EXTERNAL", "TRUE") &&
                     (table->metadata_location ? draft_iceberg : draft_delta)(table, arena, out),
                 err);
    return LP_OK;
}
