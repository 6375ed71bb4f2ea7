#include "table/iceberg/metadata.h"

#include "catalog/updates.h"
#include "store/location.h"

static lp_status parse_properties(lp_ice_metadata *metadata, lp_error *err)
{
    const lp_json *json = lp_json_get(metadata->stored.metadata, "properties");
    for (size_t i = 0; json && json->kind == LP_JSON_OBJECT && i < json->members.count; i++) {
        const lp_json_member *member = &json->members.items[i];
        const lp_json *value = member->value;
        lp_property property = {.key = member->key};
        if (value->kind == LP_JSON_BOOLEAN) {
            property.value = value->boolean ? "true" : "false";
        } else if (value->kind == LP_JSON_STRING || value->kind == LP_JSON_NUMBER) {
            property.value = value->text;
        }
        if (property.value) {
            LP_TRY_ALLOC(LP_PUSH(&metadata->arena, &metadata->properties, property), err);
        }
    }
    return LP_OK;
}

/* Version 1 may have a lone "schema" in place of the list. */
static lp_status parse_schemas(lp_ice_metadata *metadata, lp_error *err)
{
    const lp_json *json = metadata->stored.metadata;
    const lp_json *list = lp_json_get(json, "schemas");
    const lp_json *lone = lp_json_get(json, "schema");
    const size_t listed = lp_json_count(list);
    const size_t count = listed ? listed : lone != NULL;
    lp_ice_schema *schemas = LP_NEW(&metadata->arena, lp_ice_schema, count);
    LP_TRY_ALLOC(schemas, err);
    metadata->schemas = schemas;
    metadata->schema_count = count;
    for (size_t i = 0; i < count; i++) {
        LP_TRY(lp_ice_schema_parse(listed ? lp_json_at(list, count - 1 - i) : lone,
                                   &metadata->arena, &schemas[i], err));
    }
    const int64_t current_id =
        lp_json_integer_or(json, "current-schema-id", lp_json_integer_or(lone, "schema-id", 0));
    for (size_t i = 0; i < count; i++) {
        if (schemas[i].id == current_id || !listed) {
            const lp_ice_schema current = schemas[i];
            memmove(schemas + 1, schemas, i * sizeof *schemas);
            schemas[0] = current;
            return LP_OK;
        }
    }
    return lp_fail(err, LP_CORRUPT, "the current schema, %" PRId64 ", is missing", current_id);
}

/* Version 1 may have the fields of a lone "partition-spec" in place of the list. */
static lp_status parse_specs(lp_ice_metadata *metadata, lp_error *err)
{
    const lp_json *json = metadata->stored.metadata;
    const lp_json *list = lp_json_get(json, "partition-specs");
    const size_t listed = lp_json_count(list);
    const int64_t default_id = lp_json_integer_or(json, "default-spec-id", 0);
    metadata->spec_count = LP_MAX(listed, 1);
    metadata->specs = LP_NEW(&metadata->arena, lp_ice_spec, metadata->spec_count);
    LP_TRY_ALLOC(metadata->specs, err);
    for (size_t i = 0; i < metadata->spec_count; i++) {
        const lp_json *spec = lp_json_at(list, i);
        lp_json *fields;
        LP_TRY(lp_json_need(listed ? spec : json, listed ? "fields" : "partition-spec",
                            LP_JSON_ARRAY, &fields, err));
        LP_TRY(lp_ice_spec_parse(lp_json_integer_or(spec, "spec-id", default_id), fields,
                                 metadata->schemas, metadata->schema_count, &metadata->arena,
                                 &metadata->specs[i], err));
    }
    metadata->default_spec = lp_ice_find_spec(metadata, (int32_t)default_id);
    if (!metadata->default_spec) {
        return lp_fail(err, LP_CORRUPT, "the default partition spec, %" PRId64 ", is missing",
                       default_id);
    }
    return LP_OK;
}

static lp_status parse_snapshot(const lp_json *json, lp_ice_snapshot *out, lp_error *err)
{
    const lp_json *summary = lp_json_get(json, "summary");
    *out = (lp_ice_snapshot){
        .id = lp_updates_snapshot_id(json, "snapshot-id"),
        .parent_id = lp_updates_snapshot_id(json, "parent-snapshot-id"),
        .sequence = lp_json_integer_or(json, "sequence-number", 0),
        .manifest_list = lp_json_text_or(json, "manifest-list", NULL),
        .summary = summary,
        .json = json,
        .is_ours = strcmp(lp_json_text_or(summary, "engine-name", ""), LP_ICE_ENGINE) == 0,
    };
    if (out->id == LP_ICE_NONE || out->id == INT64_MIN) {
        return lp_fail(err, LP_CORRUPT, "a snapshot has no valid snapshot-id");
    }
    return lp_json_need_integer(json, "timestamp-ms", &out->timestamp_ms, err);
}

static lp_status parse_snapshots(lp_ice_metadata *metadata, lp_error *err)
{
    const lp_json *json = metadata->stored.metadata;
    const lp_json *list = lp_json_get(json, "snapshots");
    metadata->snapshot_count = lp_json_count(list);
    metadata->snapshots = LP_NEW(&metadata->arena, lp_ice_snapshot, metadata->snapshot_count);
    LP_TRY_ALLOC(metadata->snapshots, err);
    for (size_t i = 0; i < metadata->snapshot_count; i++) {
        lp_ice_snapshot *snapshot = &metadata->snapshots[i];
        LP_TRY(parse_snapshot(lp_json_at(list, i), snapshot, err));
        lp_map_entry *entry = lp_map_insert(&metadata->snapshots_by_id,
                                            lp_cursor_of(&snapshot->id, sizeof snapshot->id));
        LP_TRY_ALLOC(entry, err);
        entry->value = snapshot;
        metadata->last_sequence = LP_MAX(metadata->last_sequence, snapshot->sequence);
    }
    const int64_t current_id = lp_updates_ref_snapshot(json, "main");
    metadata->current = lp_ice_find_snapshot(metadata, current_id);
    if (!metadata->current && current_id != LP_ICE_NONE) {
        return lp_fail(err, LP_CORRUPT, "the current snapshot, %" PRId64 ", is missing",
                       current_id);
    }
    return LP_OK;
}

/* These may be absent, but one of the wrong kind must not pass for an empty one. */
static lp_status check_containers(const lp_json *json, lp_error *err)
{
    static const struct {
        const char *key;
        lp_json_kind kind;
    } CONTAINERS[] = {
        {"properties", LP_JSON_OBJECT},  {"refs", LP_JSON_OBJECT},
        {"schemas", LP_JSON_ARRAY},      {"partition-specs", LP_JSON_ARRAY},
        {"snapshots", LP_JSON_ARRAY},    {"snapshot-log", LP_JSON_ARRAY},
        {"metadata-log", LP_JSON_ARRAY}, {"encryption-keys", LP_JSON_ARRAY},
    };
    for (size_t i = 0; i < LP_COUNT(CONTAINERS); i++) {
        lp_json *member = lp_json_get(json, CONTAINERS[i].key);
        if (member) {
            LP_TRY(lp_json_need(json, CONTAINERS[i].key, CONTAINERS[i].kind, &member, err));
        }
    }
    return LP_OK;
}

static lp_status parse(lp_ice_metadata *metadata, lp_error *err)
{
    const lp_json *json = metadata->stored.metadata;
    int64_t format_version;
    LP_TRY(lp_json_need_integer(json, "format-version", &format_version, err));
    if (format_version < 1 || format_version > LP_ICE_NEWEST_FORMAT) {
        return lp_fail(err, LP_REFUSED,
                       "Iceberg format-version %" PRId64 " is not supported; 1 to %d are",
                       format_version, LP_ICE_NEWEST_FORMAT);
    }
    metadata->format_version = (int)format_version;
    LP_TRY(check_containers(json, err));
    const char *location;
    LP_TRY(lp_json_need_text(json, "location", &location, err));
    LP_TRY_ALLOC(metadata->location = lp_location_trim(&metadata->arena, location), err);
    metadata->uuid = lp_json_text_or(json, "table-uuid", NULL);
    metadata->updated_ms = lp_json_integer_or(json, "last-updated-ms", 0);
    metadata->last_sequence = lp_json_integer_or(json, "last-sequence-number", 0);
    metadata->next_row_id = lp_json_integer_or(json, "next-row-id", 0);
    LP_TRY(parse_properties(metadata, err));
    LP_TRY(parse_schemas(metadata, err));
    LP_TRY(parse_specs(metadata, err));
    metadata->default_sort_order_id = lp_json_integer_or(json, "default-sort-order-id", 0);
    LP_TRY(lp_ice_sort_orders_parse(lp_json_get(json, "sort-orders"), &metadata->schemas[0].root,
                                    &metadata->arena, &metadata->sort_orders, err));
    return parse_snapshots(metadata, err);
}

lp_status lp_ice_metadata_load(lp_catalog *catalog, const char *name, lp_ice_metadata *out,
                               lp_error *err)
{
    *out = (lp_ice_metadata){0};
    LP_TRY(catalog->ops->load(catalog, name, &out->arena, &out->stored, err));
    LP_TRY_NOTE(parse(out, err), err, "reading %s", out->stored.metadata_location);
    return LP_OK;
}

void lp_ice_metadata_release(lp_ice_metadata *metadata)
{
    lp_map_release(&metadata->snapshots_by_id);
    lp_arena_release(&metadata->arena);
    *metadata = (lp_ice_metadata){0};
}

const lp_ice_snapshot *lp_ice_find_snapshot(const lp_ice_metadata *metadata, int64_t id)
{
    const lp_map_entry *entry =
        lp_map_find(&metadata->snapshots_by_id, lp_cursor_of(&id, sizeof id));
    return entry ? entry->value : NULL;
}

const lp_ice_spec *lp_ice_find_spec(const lp_ice_metadata *metadata, int32_t id)
{
    for (size_t i = 0; i < metadata->spec_count; i++) {
        if (metadata->specs[i].spec.id == id) {
            return &metadata->specs[i];
        }
    }
    return NULL;
}

bool lp_ice_main_descends_from(const lp_ice_metadata *metadata, int64_t id)
{
    int64_t at = metadata->current ? metadata->current->id : LP_ICE_NONE;
    /* Counted, since damaged metadata may hold a cycle. */
    for (size_t steps = 0; steps <= metadata->snapshot_count; steps++) {
        const lp_ice_snapshot *snapshot = lp_ice_find_snapshot(metadata, at);
        if (!snapshot || at == id) {
            return at == id && (snapshot || id == LP_ICE_NONE);
        }
        at = snapshot->parent_id;
    }
    return false;
}
