#include "table/iceberg/snapshot.h"

#include "base/clock.h"
#include "base/random.h"
#include "catalog/metadata_file.h"
#include "table/conversion.h"
#include "table/iceberg/manifest_list.h"
#include "table/iceberg/stamp.h"

int64_t lp_ice_new_snapshot_id(const lp_ice_metadata *metadata)
{
    int64_t id;
    do {
        id = (int64_t)(lp_random_u64() >> 1);
    } while (id == 0 || lp_ice_find_snapshot(metadata, id));
    return id;
}

/* Returns the row id that is next afterwards ("First Row ID Assignment"). */
static int64_t assign_numbers(const lp_ice_metadata *head, int64_t sequence,
                              lp_ice_manifests *manifests)
{
    int64_t next_row_id = head->next_row_id;
    for (size_t i = 0; i < manifests->count; i++) {
        lp_ice_manifest *manifest = &manifests->items[i];
        if (manifest->sequence == LP_ICE_NONE) {
            manifest->sequence = sequence;
        }
        if (manifest->min_sequence == LP_ICE_NONE) {
            manifest->min_sequence = manifest->sequence;
        }
        if (head->format_version >= 3 && !manifest->holds_deletes &&
            manifest->first_row_id == LP_ICE_NONE) {
            manifest->first_row_id = next_row_id;
            lp_ice_add(&next_row_id, manifest->rows[LP_ICE_ADDED]);
            lp_ice_add(&next_row_id, manifest->rows[LP_ICE_EXISTING]);
        }
    }
    return next_row_id;
}

static lp_ice_snapshot next_snapshot(const lp_ice_metadata *head, int64_t id, lp_arena *arena)
{
    lp_ice_snapshot snapshot = {
        .id = id,
        .parent_id = head->current ? head->current->id : LP_ICE_NONE,
        .sequence = head->last_sequence,
        .timestamp_ms = head->updated_ms,
    };
    lp_ice_add(&snapshot.sequence, head->format_version >= 2);
    /* Later than all before it, even if our clock is behind that of other writers. */
    const int64_t now_ms = lp_clock_now_ms();
    lp_ice_add(&snapshot.timestamp_ms, 1);
    snapshot.timestamp_ms = LP_MAX(snapshot.timestamp_ms, now_ms);

    char uuid[LP_UUID_TEXT_SIZE];
    /* A folder with a "snap-" file counts as a damaged table; a killed conversion must not. */
    const bool converts =
        !head->current && lp_properties_get(&head->properties, LP_CONVERTED_PROPERTY);
    const char *name = lp_arena_format(arena, "%s-%" PRId64 "-1-%s.avro",
                                       converts ? "first" : "snap", id, lp_uuid_new(uuid));
    snapshot.manifest_list = lp_metadata_file_locate(head->stored.metadata, name, arena);
    return snapshot;
}

/* As the table spells it, which for an unsigned id is not how we would. */
static lp_json *head_id(const lp_ice_metadata *head, lp_arena *arena)
{
    return head->current ? lp_json_get(head->current->json, "snapshot-id") : lp_json_null(arena);
}

static lp_json *snapshot_to_json(const lp_ice_metadata *head, const lp_ice_snapshot *snapshot,
                                 lp_json *summary, int64_t next_row_id, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    if (head->format_version >= 2) {
        lp_json_set_integer(arena, json, "sequence-number", snapshot->sequence);
    }
    lp_json_set_integer(arena, json, "snapshot-id", snapshot->id);
    if (head->current) {
        lp_json_set(arena, json, "parent-snapshot-id", head_id(head, arena));
    }
    lp_json_set_integer(arena, json, "timestamp-ms", snapshot->timestamp_ms);
    lp_json_set(arena, json, "summary", summary);
    lp_json_set_text(arena, json, "manifest-list", snapshot->manifest_list);
    lp_json_set_integer(arena, json, "schema-id", head->schemas[0].id);
    if (head->format_version >= 3) {
        lp_json_set_integer(arena, json, "first-row-id", head->next_row_id);
        lp_json_set_integer(arena, json, "added-rows", next_row_id - head->next_row_id);
    }
    return json;
}

lp_json *lp_ice_require_head(const lp_ice_metadata *head, lp_arena *arena)
{
    lp_json *requirements = lp_json_array(arena);
    if (head->uuid) {
        lp_json *step = lp_catalog_push_step(arena, requirements, "type", "assert-table-uuid");
        lp_json_set_text(arena, step, "uuid", head->uuid);
    }
    lp_json *step = lp_catalog_push_step(arena, requirements, "type", "assert-ref-snapshot-id");
    lp_json_set_text(arena, step, "ref", "main");
    lp_json_set(arena, step, "snapshot-id", head_id(head, arena));
    return requirements;
}

/* Adds the update to `updates`, and returns them. */
static lp_json *point_main(const lp_ice_metadata *head, int64_t id, lp_json *updates,
                           lp_arena *arena)
{
    /* The update replaces the whole reference, so its retention settings are repeated. */
    const lp_json *old = lp_json_get(lp_json_get(head->stored.metadata, "refs"), "main");
    const bool has_settings = old && old->kind == LP_JSON_OBJECT;
    lp_json *step = lp_json_push(arena, updates,
                                 has_settings ? lp_json_clone(arena, old) : lp_json_object(arena));
    lp_json_set_text(arena, step, "action", "set-snapshot-ref");
    lp_json_set_text(arena, step, "ref-name", "main");
    lp_json_set_integer(arena, step, "snapshot-id", id);
    lp_json_set_text(arena, step, "type", "branch");
    return updates;
}

static lp_json *advance_main(const lp_ice_metadata *head, int64_t id, lp_json *snapshot,
                             lp_arena *arena)
{
    lp_json *updates = lp_json_array(arena);
    lp_json_set(arena, lp_catalog_push_step(arena, updates, "action", "add-snapshot"), "snapshot",
                snapshot);
    return point_main(head, id, updates, arena);
}

lp_status lp_ice_move_main(lp_catalog *catalog, const lp_ice_metadata *head, int64_t id,
                           lp_arena *arena, lp_error *err)
{
    const lp_catalog_change change = {lp_ice_require_head(head, arena),
                                      point_main(head, id, lp_json_array(arena), arena)};
    LP_TRY(lp_json_check(change.requirements, err));
    LP_TRY(lp_json_check(change.updates, err));
    return catalog->ops->commit(catalog, &head->stored, &change, err);
}

lp_status lp_ice_snapshot_commit(lp_catalog *catalog, const lp_ice_metadata *head, int64_t id,
                                 lp_json *summary, lp_stamp stamp, lp_ice_manifests *manifests,
                                 lp_arena *arena, lp_error *err)
{
    const lp_ice_snapshot snapshot = next_snapshot(head, id, arena);
    LP_TRY_ALLOC(snapshot.manifest_list, err);
    const int64_t next_row_id = assign_numbers(head, snapshot.sequence, manifests);
    if (head->next_row_id < 0 || next_row_id == INT64_MAX) {
        return lp_fail(err, LP_CORRUPT, "the table's next-row-id is out of range");
    }
    lp_json *json = snapshot_to_json(head, &snapshot, summary, next_row_id, arena);
    lp_json *updates = advance_main(head, id, json, arena);
    lp_ice_push_stamp(stamp, updates, arena);
    const lp_catalog_change change = {lp_ice_require_head(head, arena), updates};
    LP_TRY(lp_json_check(change.requirements, err));
    LP_TRY(lp_json_check(change.updates, err));

    lp_status status = lp_ice_manifest_list_write(catalog->store, head->format_version, &snapshot,
                                                  head->next_row_id, manifests, err);
    if (status == LP_OK) {
        status = catalog->ops->commit(catalog, &head->stored, &change, err);
    }
    if (status != LP_OK && status != LP_OUTCOME_UNKNOWN) {
        lp_metadata_file_discard(catalog->store, &snapshot.manifest_list, 1);
    }
    return status;
}
