/*
 * create.c: version zero of a new table.
 */
#include "base/clock.h"
#include "base/random.h"
#include "store/publish.h"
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

typedef struct {
    const lp_table_definition *definition;
    lp_delta_table table; /* as much of it as writing actions needs */
    lp_delta_draft draft;
    lp_delta_log log;
    lp_buffer body;
} creation;

/* Delta records no ids, so the files' statistics go by those of the definition. */
static void take_ids(const lp_field *defined, lp_field *parsed, int32_t *last_id)
{
    for (size_t i = 0; i < parsed->child_count; i++) {
        parsed->children[i].id = defined->children[i].id;
        *last_id = LP_MAX(*last_id, defined->children[i].id);
        take_ids(&defined->children[i], &parsed->children[i], last_id);
    }
}

static lp_status draft_files(creation *c, lp_error *err)
{
    lp_delta_table *table = &c->table;
    lp_delta_schema *schema = &table->metadata.schema;
    table->base.schema = &schema->root;
    table->base.spec = &table->metadata.spec;
    table->base.properties = table->metadata.properties;
    LP_TRY(lp_delta_check_storable(table, err));
    take_ids(c->definition->schema, &schema->root, &schema->last_id);
    return lp_delta_draft_append(table, &c->definition->files, &c->draft, err);
}

static lp_status write_first_commit(creation *c, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    lp_arena *arena = &c->draft.arena;
    const bool has_files = c->definition->files.count > 0;
    lp_json *protocol = protocol_json(c->definition->schema, arena);
    lp_json *metadata = lp_json_object(arena);
    LP_TRY(lp_json_check(protocol, err));
    LP_TRY(fill_metadata(c->definition, c->draft.now_ms, arena, metadata, &c->body, err));
    LP_TRY(lp_delta_metadata_parse(protocol, metadata, arena, &c->table.metadata, err));
    LP_TRY(lp_delta_settings_read(&c->table.metadata, &c->table.settings, err));

    lp_json *info = lp_delta_commit_info(has_files ? "CONVERT" : "CREATE TABLE", NULL,
                                         lp_uuid_new(id), c->draft.now_ms, arena);
    if (has_files) {
        c->draft.metrics = lp_json_set(arena, info, "operationMetrics", lp_json_object(arena));
        LP_TRY(draft_files(c, err));
    }
    c->body.len = 0;
    LP_TRY(lp_delta_action_write("commitInfo", info, arena, &c->body, err));
    LP_TRY(lp_delta_action_write("protocol", protocol, arena, &c->body, err));
    LP_TRY(lp_delta_action_write("metaData", metadata, arena, &c->body, err));
    lp_buffer_append(&c->body, c->draft.actions.data, c->draft.actions.len);
    return lp_buffer_check(&c->body, err);
}

static lp_status publish(creation *c, lp_store *store, lp_error *err)
{
    const char *root = c->table.base.location;
    const char *location = lp_delta_commit_location(&c->draft.arena, root, 0);
    LP_TRY_ALLOC(location, err);
    LP_TRY(write_first_commit(c, err));
    LP_TRY(lp_delta_log_list(store, root, &c->log, err));
    const lp_status status =
        c->log.head >= 0 ? LP_CONFLICT
                         : lp_store_publish(store, location, lp_buffer_bytes(&c->body), err);
    return status == LP_CONFLICT
               ? lp_fail(err, LP_REFUSED, "there is already a Delta table at %s", root)
               : status;
}

lp_status lp_delta_create(lp_context *context, lp_store *store, const char *location,
                          const lp_table_definition *definition, lp_table **out, lp_error *err)
{
    creation c = {definition, .table.base.location = location, .draft.now_ms = lp_clock_now_ms()};
    const lp_status status = publish(&c, store, err);
    lp_buffer_release(&c.body);
    lp_delta_log_release(&c.log);
    lp_buffer_release(&c.draft.actions);
    lp_arena_release(&c.draft.arena);
    return status == LP_OK && out ? lp_delta_open(context, store, location, out, err) : status;
}
