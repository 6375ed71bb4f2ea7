/*
 * create.c: version zero of a new table.
 */
#include "base/clock.h"
#include "base/random.h"
#include "table/delta/commit.h"
#include "table/delta/delta.h"

static bool holds_type(const lp_field *field, lp_type_kind kind)
{
    bool found = field->type.kind == kind && !field->type.utc;
    for (size_t i = 0; !found && i < field->child_count; i++) {
        found = holds_type(&field->children[i], kind);
    }
    return found;
}

/* The lowest protocol that the schema allows, which the most engines can read. */
static lp_json *protocol_json(const lp_field *schema, lp_arena *arena)
{
    lp_json *features = lp_json_array(arena);
    if (holds_type(schema, LP_TYPE_TIMESTAMP)) {
        lp_json_push(arena, features, lp_json_text(arena, "timestampNtz"));
    }
    if (holds_type(schema, LP_TYPE_VARIANT)) {
        lp_json_push(arena, features, lp_json_text(arena, "variantType"));
    }
    const bool is_plain = features && !features->incomplete && lp_json_count(features) == 0;
    lp_json *protocol = lp_json_object(arena);
    lp_json_set_integer(arena, protocol, "minReaderVersion", is_plain ? 1 : 3);
    lp_json_set_integer(arena, protocol, "minWriterVersion", is_plain ? 2 : 7);
    if (!is_plain) {
        lp_json_set(arena, protocol, "readerFeatures", features);
        lp_json_set(arena, protocol, "writerFeatures", features);
    }
    return protocol;
}

static lp_status set_partition_columns(const lp_table_definition *definition, lp_arena *arena,
                                       lp_json *metadata, lp_error *err)
{
    lp_json *names = lp_json_set(arena, metadata, "partitionColumns", lp_json_array(arena));
    for (size_t i = 0; definition->spec && i < definition->spec->field_count; i++) {
        const lp_partition_field *field = &definition->spec->fields[i];
        const lp_field *column = lp_schema_find_id(definition->schema, field->source_id);
        if (!column || field->transform.kind != LP_TRANSFORM_IDENTITY ||
            column != lp_field_child(definition->schema, column->name)) {
            return lp_fail(err, LP_REFUSED,
                           "Delta partitions only by top-level columns as they are, not by %s",
                           field->name);
        }
        lp_json_push(arena, names, lp_json_text(arena, column->name));
    }
    return LP_OK;
}

static lp_status set_configuration(const lp_properties *properties, lp_arena *arena,
                                   lp_json *metadata, lp_error *err)
{
    lp_json *configuration = lp_json_set(arena, metadata, "configuration", lp_json_object(arena));
    for (size_t i = 0; i < properties->count; i++) {
        const lp_property *property = &properties->items[i];
        if (lp_starts_with(property->key, "delta.enable") ||
            lp_starts_with(property->key, "delta.feature.") ||
            lp_starts_with(property->key, "delta.constraints.")) {
            return lp_fail(err, LP_REFUSED, "creating a table with %s is not supported",
                           property->key);
        }
        lp_json_set_text(arena, configuration, property->key, property->value);
    }
    return LP_OK;
}

static lp_status fill_metadata(const lp_table_definition *definition, int64_t now_ms,
                               lp_arena *arena, lp_json *metadata, lp_buffer *scratch,
                               lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    lp_json *schema;
    LP_TRY(lp_delta_schema_json(definition->schema, arena, &schema, err));
    LP_TRY(lp_json_write(schema, LP_JSON_COMPACT, scratch, err));
    lp_json_set_text(arena, metadata, "id", lp_uuid_new(id));
    lp_json *format = lp_json_set(arena, metadata, "format", lp_json_object(arena));
    lp_json_set_text(arena, format, "provider", "parquet");
    lp_json_set(arena, format, "options", lp_json_object(arena));
    lp_json_set(arena, metadata, "schemaString", lp_json_string(arena, lp_buffer_bytes(scratch)));
    LP_TRY(set_partition_columns(definition, arena, metadata, err));
    LP_TRY(set_configuration(&definition->properties, arena, metadata, err));
    lp_json_set_integer(arena, metadata, "createdTime", now_ms);
    return lp_json_check(metadata, err);
}

static lp_status write_first_commit(const lp_table_definition *definition, lp_arena *arena,
                                    lp_buffer *body, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    const int64_t now_ms = lp_clock_now_ms();
    lp_json *protocol = protocol_json(definition->schema, arena);
    lp_json *metadata = lp_json_object(arena);
    LP_TRY(lp_json_check(protocol, err));
    LP_TRY(fill_metadata(definition, now_ms, arena, metadata, body, err));

    lp_delta_metadata parsed;
    lp_delta_settings settings;
    LP_TRY(lp_delta_metadata_parse(protocol, metadata, arena, &parsed, err));
    LP_TRY(lp_delta_settings_read(&parsed, &settings, err));

    body->len = 0;
    lp_json *info = lp_delta_commit_info("CREATE TABLE", NULL, lp_uuid_new(id), now_ms, arena);
    LP_TRY(lp_delta_action_write("commitInfo", info, arena, body, err));
    LP_TRY(lp_delta_action_write("protocol", protocol, arena, body, err));
    return lp_delta_action_write("metaData", metadata, arena, body, err);
}

static lp_status publish(lp_store *store, const char *root, const lp_table_definition *definition,
                         lp_delta_log *log, lp_buffer *body, lp_error *err)
{
    const char *location = lp_delta_commit_location(&log->arena, root, 0);
    LP_TRY_ALLOC(location, err);
    LP_TRY(write_first_commit(definition, &log->arena, body, err));
    LP_TRY(lp_delta_log_list(store, root, log, err));
    const lp_status status = log->head >= 0
                                 ? LP_CONFLICT
                                 : store->ops->create(store, location, lp_buffer_bytes(body), err);
    return status == LP_CONFLICT
               ? lp_fail(err, LP_REFUSED, "there is already a Delta table at %s", root)
               : status;
}

lp_status lp_delta_create(lp_context *context, lp_store *store, const char *location,
                          const lp_table_definition *definition, lp_table **out, lp_error *err)
{
    lp_delta_log log = {0};
    lp_buffer body = {0};
    const lp_status status = publish(store, location, definition, &log, &body, err);
    lp_buffer_release(&body);
    lp_delta_log_release(&log);
    return status == LP_OK ? lp_delta_open(context, store, location, out, err) : status;
}
