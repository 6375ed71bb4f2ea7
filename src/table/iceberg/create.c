/*
 * create.c: the first metadata of a new table.
 */
#include "base/clock.h"
#include "base/random.h"
#include "catalog/metadata_file.h"
#include "catalog/version_hint.h"
#include "store/location.h"
#include "store/publish.h"
#include "table/iceberg/first_snapshot.h"
#include "table/iceberg/iceberg.h"
#include "table/iceberg/name_mapping.h"
#include "table/iceberg/state.h"

/* As in other engines, this property chooses the version and is not stored. */
static const char VERSION_KEY[] = "format-version";
enum { DEFAULT_FORMAT_VERSION = 2 };

static const char FIRST_METADATA[] = "00000-00000000-0000-0000-0000-000000000000.metadata.json";

static lp_json *first_of(lp_arena *arena, lp_json *metadata, const char *key, lp_json *item)
{
    return lp_json_push(arena, lp_json_set(arena, metadata, key, lp_json_array(arena)), item);
}

static void describe_layout(const lp_table_definition *definition, int64_t format_version,
                            lp_arena *arena, lp_json *metadata)
{
    static const lp_partition_spec unpartitioned = {0};
    int32_t last_column_id = 0;
    int32_t last_partition_id = 0;
    lp_json *schema = first_of(arena, metadata, "schemas",
                               lp_ice_schema_to_json(definition->schema, arena, &last_column_id));
    lp_json_set_integer(arena, schema, "schema-id", 0);
    lp_json_set_integer(arena, metadata, "current-schema-id", 0);
    lp_json_set_integer(arena, metadata, "last-column-id", last_column_id);

    lp_json *fields = lp_ice_spec_fields_to_json(
        definition->spec ? definition->spec : &unpartitioned, arena, &last_partition_id);
    lp_json *spec = first_of(arena, metadata, "partition-specs", lp_json_object(arena));
    lp_json_set_integer(arena, spec, "spec-id", 0);
    lp_json_set(arena, spec, "fields", fields);
    lp_json_set_integer(arena, metadata, "default-spec-id", 0);
    lp_json_set_integer(arena, metadata, "last-partition-id", last_partition_id);

    lp_json *order = first_of(arena, metadata, "sort-orders", lp_json_object(arena));
    lp_json_set_integer(arena, order, "order-id", 0);
    lp_json_set(arena, order, "fields", lp_json_array(arena));
    lp_json_set_integer(arena, metadata, "default-sort-order-id", 0);
    if (format_version == 1) {
        lp_json_set(arena, metadata, "schema", schema);
        lp_json_set(arena, metadata, "partition-spec", fields);
    }
}

static lp_json *describe(const char *location, const lp_table_definition *definition,
                         int64_t format_version, lp_arena *arena)
{
    char uuid[LP_UUID_TEXT_SIZE];
    lp_json *metadata = lp_json_object(arena);
    lp_json_set_integer(arena, metadata, VERSION_KEY, format_version);
    lp_json_set_text(arena, metadata, "table-uuid", lp_uuid_new(uuid));
    lp_json_set_text(arena, metadata, "location", location);
    lp_json_set_integer(arena, metadata, "last-updated-ms", lp_clock_now_ms());
    if (format_version >= 2) {
        lp_json_set_integer(arena, metadata, "last-sequence-number", 0);
    }
    if (format_version >= 3) {
        lp_json_set_integer(arena, metadata, "next-row-id", 0);
    } else {
        lp_json_set_integer(arena, metadata, "current-snapshot-id", LP_ICE_NONE);
    }
    describe_layout(definition, format_version, arena, metadata);
    lp_json *properties = lp_json_set(arena, metadata, "properties", lp_json_object(arena));
    for (size_t i = 0; i < definition->properties.count; i++) {
        const lp_property *property = &definition->properties.items[i];
        if (strcmp(property->key, VERSION_KEY) != 0) {
            lp_json_set_text(arena, properties, property->key, property->value);
        }
    }
    lp_json_set(arena, metadata, "snapshots", lp_json_array(arena));
    return metadata;
}

static lp_status map_names(const lp_field *schema, lp_arena *arena, lp_json *metadata,
                           lp_error *err)
{
    lp_buffer text = {0};
    const lp_json *mapping = lp_ice_name_mapping_of(schema, arena);
    const lp_status status =
        mapping ? lp_json_write(mapping, LP_JSON_COMPACT, &text, err) : lp_no_memory(err);
    lp_json_set(arena, lp_json_get(metadata, "properties"), LP_ICE_NAME_MAPPING,
                lp_json_string(arena, lp_buffer_bytes(&text)));
    lp_buffer_release(&text);
    return status;
}

typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_table_definition *definition;
    lp_iceberg_namer name; /* NULL for a version-hint table */
    void *argument;
    const char *root;
    lp_arena arena;
    lp_buffer body;
} creation;

static lp_status prepare(creation *c, lp_ice_draft *draft, lp_error *err)
{
    const lp_table_definition *definition = c->definition;
    int64_t format_version = DEFAULT_FORMAT_VERSION;
    LP_TRY(lp_properties_integer(&definition->properties, VERSION_KEY, &format_version, err));
    if (format_version < 1 || format_version > LP_ICE_NEWEST_FORMAT) {
        return lp_fail(err, LP_USAGE, "%s must be 1 to %d", VERSION_KEY, LP_ICE_NEWEST_FORMAT);
    }
    /* Iceberg records whole paths, which must hold from any working directory. */
    LP_TRY(c->store->ops->resolve(c->store, c->root, &c->arena, &c->root, err));
    lp_json *metadata = describe(c->root, definition, format_version, &c->arena);
    const bool has_files = definition->files.count > 0;
    LP_TRY(has_files ? map_names(definition->schema, &c->arena, metadata, err) : LP_OK);
    LP_TRY(lp_json_check(metadata, err));
    *draft = lp_ice_draft_of(c->context, c->store, metadata, &c->arena);
    return has_files ? lp_ice_draft_add(draft, &definition->files, err) : LP_OK;
}

static lp_status publish_and_name(creation *c, const lp_json *metadata, lp_error *err)
{
    const char *location = lp_metadata_file_locate(metadata, FIRST_METADATA, &c->arena);
    LP_TRY_ALLOC(location, err);
    LP_TRY(lp_metadata_file_encode(metadata, &c->body, err));
    lp_status status = lp_store_publish(c->store, location, lp_buffer_bytes(&c->body), err);
    if (status == LP_CONFLICT) {
        return lp_fail(err, LP_REFUSED, "there is already an Iceberg table at %s", c->root);
    }
    LP_TRY(status);
    status = c->name(c->argument, location, err);
    lp_error ignored;
    if (status != LP_OK && status != LP_OUTCOME_UNKNOWN &&
        c->store->ops->remove(c->store, &location, 1, NULL, &ignored) != LP_OK) {
        return LP_OUTCOME_UNKNOWN; /* it still stands, and needs its manifests */
    }
    return status;
}

static lp_status create(creation *c, lp_error *err)
{
    lp_ice_draft draft;
    lp_status status = prepare(c, &draft, err);
    if (status == LP_OK) {
        status = c->name ? publish_and_name(c, draft.metadata, err)
                         : lp_version_hint_create(c->store, c->root, draft.metadata, err);
        if (status != LP_OK && status != LP_OUTCOME_UNKNOWN) {
            lp_ice_draft_discard(&draft);
        }
    }
    lp_buffer_release(&c->body);
    lp_arena_release(&c->arena);
    return status;
}

lp_status lp_iceberg_create(lp_context *context, lp_store *store, const char *location,
                            const lp_table_definition *definition, lp_table **out, lp_error *err)
{
    LP_TRY(create(&(creation){context, store, definition, .root = location}, err));
    return out ? lp_iceberg_open_path(context, store, location, out, err) : LP_OK;
}

lp_status lp_iceberg_create_named(lp_context *context, lp_store *store, const char *location,
                                  const lp_table_definition *definition, lp_iceberg_namer name,
                                  void *argument, lp_error *err)
{
    return create(&(creation){context, store, definition, name, argument, .root = location}, err);
}

const char *lp_iceberg_first_metadata(lp_table *table)
{
    lp_ice_table *self = lp_ice_table_of(table);
    const lp_catalog_table *stored = &self->metadata.stored;
    return strcmp(lp_location_name(stored->metadata_location), FIRST_METADATA) == 0
               ? lp_metadata_file_locate(stored->metadata, FIRST_METADATA, &self->arena)
               : NULL;
}
