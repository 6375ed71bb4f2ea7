/*
 * write_spec.c: which columns a Delta table's data files hold, and how they are found in them.
 */
#include "table/delta/table.h"

/* The ids that Iceberg reserves for row lineage, which icebergCompatV3 adopts. */
enum { ICEBERG_ROW_ID = 2147483540, ICEBERG_ROW_VERSION = 2147483539 };

static bool is_stored(const lp_delta_table *table, const lp_field *column)
{
    return table->settings.stores_partition_columns ||
           !lp_delta_is_partition_column(&table->metadata, column);
}

/* The field that void leaves impossible to store (PROTOCOL.md, "Void Type"), or NULL. */
static const lp_field *find_unstorable(const lp_field *field, bool is_repeated)
{
    if (!lp_field_is_nested(field)) {
        return is_repeated && field->type.kind == LP_TYPE_VOID ? field : NULL;
    }
    bool has_value = false;
    for (size_t i = 0; i < field->child_count; i++) {
        const lp_field *child = &field->children[i];
        if (find_unstorable(child, is_repeated || field->type.kind != LP_TYPE_STRUCT)) {
            return field;
        }
        has_value = has_value || child->type.kind != LP_TYPE_VOID;
    }
    return has_value ? NULL : field;
}

lp_status lp_delta_check_storable(const lp_delta_table *table, lp_error *err)
{
    const lp_field *schema = table->base.schema;
    bool has_value = false;
    for (size_t i = 0; i < schema->child_count; i++) {
        const lp_field *column = &schema->children[i];
        if (find_unstorable(column, false)) {
            return lp_fail(err, LP_REFUSED,
                           "column %s has void in an array or map, or a struct of nothing but "
                           "void, which Delta forbids writing",
                           column->name);
        }
        has_value = has_value || (column->type.kind != LP_TYPE_VOID && is_stored(table, column));
    }
    return has_value ? LP_OK
                     : lp_fail(err, LP_REFUSED,
                               "the table has only partition and void columns, so no data file "
                               "can be written");
}

/* These columns lie outside the schema, so even under column mapping they are found by name. */
static int32_t add_lineage(const lp_delta_table *table, const char *name, int32_t iceberg_id,
                           lp_field *schema)
{
    const bool has_id =
        lp_delta_is_enabled(&table->metadata, "icebergCompatV3", "delta.enableIcebergCompatV3");
    const int32_t id = table->metadata.schema.last_id + (int32_t)schema->child_count + 1;
    schema->children[schema->child_count++] =
        (lp_field){.name = name,
                   .stored_name = name,
                   .id = id,
                   .stored_id = has_id ? iceberg_id : LP_NO_ID,
                   .type = {.kind = LP_TYPE_INT64}};
    return id;
}

static void add_columns(const lp_delta_table *table, lp_field *schema)
{
    const lp_delta_metadata *metadata = &table->metadata;
    for (size_t i = 0; i < metadata->schema.root.child_count; i++) {
        const lp_field *column = &metadata->schema.root.children[i];
        if (!lp_delta_is_partition_column(metadata, column)) {
            schema->children[schema->child_count++] = *column;
        }
    }
    /* icebergCompatV1 wants them after the others. */
    for (size_t i = 0; i < metadata->spec.field_count; i++) {
        if (is_stored(table, metadata->partition_columns[i])) {
            schema->children[schema->child_count++] = *metadata->partition_columns[i];
        }
    }
}

lp_status lp_delta_write_spec(lp_table *base, lp_write_spec *out, lp_error *err)
{
    lp_delta_table *table = (lp_delta_table *)base;
    const lp_delta_settings *settings = &table->settings;
    const lp_delta_mapping mapping = table->metadata.mapping;
    lp_field *schema = LP_NEW(&table->arena, lp_field, 1);
    lp_field *columns =
        LP_NEW(&table->arena, lp_field, base->schema->child_count + base->spec->field_count + 2);
    LP_TRY_ALLOC(schema && columns, err);
    *schema = *base->schema;
    schema->children = columns;
    schema->child_count = 0;
    add_columns(table, schema);
    *out = (lp_write_spec){
        .schema = schema,
        .matching = mapping == LP_DELTA_MAPPED_BY_ID ? LP_MATCH_BY_ID : LP_MATCH_BY_NAME,
        .row_id_field = LP_NO_ID,
        .row_version_field = LP_NO_ID,
        .spark_calendars = true,
        .shredded_variants = settings->shreds_variants,
        .data_location = base->location,
        /* Under column mapping a column's name may change, and no folder is named after it. */
        .null_folder_name = mapping == LP_DELTA_UNMAPPED ? "__HIVE_DEFAULT_PARTITION__" : NULL,
        .has_compression = settings->has_compression,
        .compression = settings->compression,
    };
    if (settings->row_id_column) {
        out->row_id_field = add_lineage(table, settings->row_id_column, ICEBERG_ROW_ID, schema);
        out->row_version_field =
            add_lineage(table, settings->row_version_column, ICEBERG_ROW_VERSION, schema);
    }
    return LP_OK;
}
