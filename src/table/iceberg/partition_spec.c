#include "table/iceberg/partition_spec.h"

enum { FIRST_PARTITION_FIELD_ID = 1000 };

static int32_t source_id_of(const lp_json *field)
{
    const lp_json *several = lp_json_get(field, "source-ids");
    int64_t id = lp_json_integer_or(field, "source-id", LP_NO_ID);
    if (lp_json_count(several) == 1 && !lp_json_as_integer(lp_json_at(several, 0), &id)) {
        return LP_NO_ID;
    }
    return (int32_t)id;
}

static bool has_sources(const lp_ice_schema *schema, const lp_partition_spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (!lp_schema_find_id(&schema->root, spec->fields[i].source_id)) {
            return false;
        }
    }
    return true;
}

/* A field whose values we cannot interpret gets an unknown transform, and opaque bytes. */
static void type_partition_field(lp_partition_field *field, const lp_ice_schema *schemas,
                                 size_t schema_count)
{
    const lp_field *source = NULL;
    for (size_t i = 0; i < schema_count && !source; i++) {
        source = lp_schema_find_id(&schemas[i].root, field->source_id);
    }
    field->source_type = source ? source->type : (lp_type){.kind = LP_TYPE_VOID};
    const lp_transform_kind kind = field->transform.kind;
    const bool keeps_type = kind == LP_TRANSFORM_IDENTITY || kind == LP_TRANSFORM_TRUNCATE;
    if (kind == LP_TRANSFORM_UNKNOWN || (keeps_type && !source)) {
        field->transform.kind = LP_TRANSFORM_UNKNOWN;
        field->type = (lp_type){.kind = LP_TYPE_BINARY};
    } else {
        field->type = lp_transform_result_type(field->transform, &field->source_type);
    }
}

lp_status lp_ice_spec_parse(int64_t id, const lp_json *fields, const lp_ice_schema *schemas,
                            size_t schema_count, lp_arena *arena, lp_ice_spec *out, lp_error *err)
{
    const size_t count = lp_json_count(fields);
    lp_partition_field *parsed = LP_NEW(arena, lp_partition_field, count);
    LP_TRY_ALLOC(parsed, err);
    *out = (lp_ice_spec){.spec = {(int32_t)id, parsed, count}, .fields = fields};
    for (size_t i = 0; i < count; i++) {
        const lp_json *json = lp_json_at(fields, i);
        lp_partition_field *field = &parsed[i];
        const char *transform;
        LP_TRY(lp_json_need_text(json, "name", &field->name, err));
        LP_TRY(lp_json_need_text(json, "transform", &transform, err));
        field->id =
            (int32_t)lp_json_integer_or(json, "field-id", FIRST_PARTITION_FIELD_ID + (int64_t)i);
        field->source_id = source_id_of(json);
        field->transform = lp_transform_parse(transform);
        const bool is_known = field->transform.kind != LP_TRANSFORM_UNKNOWN;
        type_partition_field(field, schemas, schema_count);
        if (field->transform.kind == LP_TRANSFORM_UNKNOWN) {
            out->unsupported = lp_arena_format(
                arena, "the partition field '%s' has the transform '%s', %s", field->name,
                transform, is_known ? "of a column that no schema has" : "which is not supported");
            LP_TRY_ALLOC(out->unsupported, err);
        }
    }
    for (size_t i = 0; i < schema_count && !out->schema; i++) {
        out->schema = has_sources(&schemas[i], &out->spec) ? &schemas[i] : NULL;
    }
    return LP_OK;
}

lp_json *lp_ice_spec_fields_to_json(const lp_partition_spec *spec, lp_arena *arena,
                                    int32_t *last_id)
{
    lp_json *fields = lp_json_array(arena);
    lp_buffer transform = {0};
    *last_id = LP_MAX(*last_id, FIRST_PARTITION_FIELD_ID - 1);
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_partition_field *field = &spec->fields[i];
        const int32_t id = field->id >= FIRST_PARTITION_FIELD_ID ? field->id : *last_id + 1;
        *last_id = LP_MAX(*last_id, id);
        transform.len = 0;
        lp_transform_format(field->transform, &transform);
        lp_json *json = lp_json_push(arena, fields, lp_json_object(arena));
        lp_json_set_text(arena, json, "name", field->name);
        lp_json_set_text(arena, json, "transform", lp_buffer_string(&transform));
        lp_json_set_integer(arena, json, "source-id", field->source_id);
        lp_json_set_integer(arena, json, "field-id", id);
    }
    const bool failed = transform.failed;
    lp_buffer_release(&transform);
    return failed ? NULL : fields;
}
