/*
 * create.c: the first metadata of a new table.
 */
#include "base/clock.h"
#include "base/random.h"
#include "catalog/version_hint.h"
#include "table/iceberg/iceberg.h"
#include "table/iceberg/metadata.h"

/* As in other engines, this property chooses the version and is not stored. */
static const char VERSION_KEY[] = "format-version";
enum { DEFAULT_FORMAT_VERSION = 2 };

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

static lp_status write_first_version(lp_store *store, const char *location,
                                     const lp_table_definition *definition, lp_arena *arena,
                                     lp_error *err)
{
    int64_t format_version = DEFAULT_FORMAT_VERSION;
    LP_TRY(lp_properties_integer(&definition->properties, VERSION_KEY, &format_version, err));
    if (format_version < 1 || format_version > LP_ICE_NEWEST_FORMAT) {
        return lp_fail(err, LP_USAGE, "%s must be 1 to %d", VERSION_KEY, LP_ICE_NEWEST_FORMAT);
    }
    /* Iceberg records whole paths, which must hold from any working directory. */
    const char *root;
    LP_TRY(store->ops->resolve(store, location, arena, &root, err));
    const lp_json *metadata = describe(root, definition, format_version, arena);
    LP_TRY(lp_json_check(metadata, err));
    return lp_version_hint_create(store, root, metadata, err);
}

lp_status lp_iceberg_create(lp_context *context, lp_store *store, const char *location,
                            const lp_table_definition *definition, lp_table **out, lp_error *err)
{
    lp_arena arena = {0};
    const lp_status status = write_first_version(store, location, definition, &arena, err);
    lp_arena_release(&arena);
    LP_TRY(status);
    return lp_iceberg_open_path(context, store, location, out, err);
}
