#include "table/delta/metadata.h"

#include "base/ascii.h"

static lp_status parse_properties(const lp_json *configuration, lp_arena *arena, lp_properties *out,
                                  lp_error *err)
{
    const bool is_map = configuration && configuration->kind == LP_JSON_OBJECT;
    for (size_t i = 0; is_map && i < configuration->members.count; i++) {
        const lp_json_member *member = &configuration->members.items[i];
        const lp_json *value = member->value;
        if (value->kind == LP_JSON_BOOLEAN) {
            LP_TRY_ALLOC(
                lp_properties_set(out, arena, member->key, value->boolean ? "true" : "false"), err);
        } else if (value->kind == LP_JSON_STRING || value->kind == LP_JSON_NUMBER) {
            LP_TRY_ALLOC(lp_properties_set(out, arena, member->key, value->text), err);
        }
    }
    return LP_OK;
}

static lp_status parse_mapping(lp_delta_metadata *metadata, lp_error *err)
{
    const char *mode = lp_properties_get(&metadata->properties, "delta.columnMapping.mode");
    const lp_cursor word = lp_cursor_of_text(mode ? mode : "none");
    if (lp_cursor_is_word(word, "none") ||
        !lp_delta_protocol_has(&metadata->protocol, "columnMapping")) {
        metadata->mapping = LP_DELTA_UNMAPPED;
    } else if (lp_cursor_is_word(word, "name")) {
        metadata->mapping = LP_DELTA_MAPPED_BY_NAME;
    } else if (lp_cursor_is_word(word, "id")) {
        metadata->mapping = LP_DELTA_MAPPED_BY_ID;
    } else {
        return lp_fail(err, LP_REFUSED, "delta.columnMapping.mode '%s' is not supported", mode);
    }
    return LP_OK;
}

static lp_status parse_partition_columns(const lp_json *names, lp_arena *arena,
                                         lp_delta_metadata *out, lp_error *err)
{
    const size_t count = lp_json_count(names);
    lp_partition_field *fields = LP_NEW(arena, lp_partition_field, count);
    out->partition_columns = LP_NEW(arena, const lp_field *, count);
    LP_TRY_ALLOC(fields && out->partition_columns, err);
    for (size_t i = 0; i < count; i++) {
        const char *name = lp_json_as_text(lp_json_at(names, i));
        const lp_field *column = name ? lp_field_child(&out->schema.root, name) : NULL;
        if (!column) {
            return lp_fail(err, LP_CORRUPT, "the partition column %s is not in the schema",
                           name ? name : "without a name");
        }
        if (lp_field_is_nested(column) || column->type.kind == LP_TYPE_VARIANT) {
            return lp_fail(err, LP_REFUSED, "partitioning by the nested column %s is not supported",
                           name);
        }
        out->partition_columns[i] = column;
        fields[i] = (lp_partition_field){.name = column->name,
                                         .id = column->id,
                                         .source_id = column->id,
                                         .transform = {.kind = LP_TRANSFORM_IDENTITY},
                                         .source_type = column->type,
                                         .type = column->type};
    }
    out->spec = (lp_partition_spec){.fields = fields, .field_count = count};
    return LP_OK;
}

static lp_status note_constraints(lp_delta_metadata *metadata, lp_arena *arena, lp_error *err)
{
    static const char PREFIX[] = "delta.constraints.";
    for (size_t i = 0; i < metadata->properties.count; i++) {
        const lp_property *property = &metadata->properties.items[i];
        if (lp_starts_with(property->key, PREFIX)) {
            const lp_row_rule rule = {LP_RULE_CHECK, property->key + strlen(PREFIX), LP_NO_ID,
                                      .text = property->value};
            LP_TRY_ALLOC(LP_PUSH(arena, &metadata->schema.rules, rule), err);
        }
    }
    return LP_OK;
}

lp_status lp_delta_metadata_parse(const lp_json *protocol, const lp_json *metadata, lp_arena *arena,
                                  lp_delta_metadata *out, lp_error *err)
{
    *out = (lp_delta_metadata){.id = lp_json_text_or(metadata, "id", NULL)};
    LP_TRY(lp_delta_protocol_parse(protocol, arena, &out->protocol, err));
    const char *provider = lp_json_text_or(lp_json_get(metadata, "format"), "provider", "parquet");
    if (!lp_cursor_is_word(lp_cursor_of_text(provider), "parquet")) {
        return lp_fail(err, LP_REFUSED, "data files of the format '%s' are not supported",
                       provider);
    }
    LP_TRY(parse_properties(lp_json_get(metadata, "configuration"), arena, &out->properties, err));
    LP_TRY(parse_mapping(out, err));
    const char *schema;
    LP_TRY(lp_json_need_text(metadata, "schemaString", &schema, err));
    LP_TRY_NOTE(
        lp_delta_schema_parse(schema, out->mapping != LP_DELTA_UNMAPPED, arena, &out->schema, err),
        err, "in the table's schema");
    LP_TRY(note_constraints(out, arena, err));
    return parse_partition_columns(lp_json_get(metadata, "partitionColumns"), arena, out, err);
}

bool lp_delta_is_enabled(const lp_delta_metadata *metadata, const char *feature,
                         const char *property)
{
    bool enabled = false;
    lp_error ignored; /* lp_delta_settings_read refuses a value that is no boolean */
    return lp_delta_protocol_has(&metadata->protocol, feature) &&
           lp_properties_boolean(&metadata->properties, property, &enabled, &ignored) == LP_OK &&
           enabled;
}

bool lp_delta_is_partition_column(const lp_delta_metadata *metadata, const lp_field *field)
{
    for (size_t i = 0; i < metadata->spec.field_count; i++) {
        if (metadata->partition_columns[i]->id == field->id) {
            return true;
        }
    }
    return false;
}

/* A key of Delta's own whose value in `one` is not that in `other`, or NULL. */
static const char *changed_property(const lp_properties *one, const lp_properties *other)
{
    for (size_t i = 0; i < one->count; i++) {
        const lp_property *property = &one->items[i];
        const char *value = lp_properties_get(other, property->key);
        if (lp_starts_with(property->key, "delta.") &&
            strcmp(property->key, "delta.columnMapping.maxColumnId") != 0 &&
            (!value || strcmp(value, property->value) != 0)) {
            return property->key;
        }
    }
    return NULL;
}

static bool same_partitioning(const lp_delta_metadata *a, const lp_delta_metadata *b)
{
    bool same = a->spec.field_count == b->spec.field_count;
    for (size_t i = 0; same && i < a->spec.field_count; i++) {
        same = !strcmp(a->partition_columns[i]->stored_name, b->partition_columns[i]->stored_name);
    }
    return same;
}

const char *lp_delta_metadata_difference(const lp_delta_metadata *before,
                                         const lp_delta_metadata *after)
{
    if (strcmp(before->id ? before->id : "", after->id ? after->id : "") != 0) {
        return "id";
    }
    if (!lp_delta_protocol_equal(&before->protocol, &after->protocol)) {
        return "protocol";
    }
    if (!lp_delta_schema_extends(&before->schema.root, &after->schema.root)) {
        return "schema";
    }
    if (!same_partitioning(before, after)) {
        return "partitioning";
    }
    const char *key = changed_property(&before->properties, &after->properties);
    return key ? key : changed_property(&after->properties, &before->properties);
}
