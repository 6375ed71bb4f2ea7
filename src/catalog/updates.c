#include "catalog/updates.h"

#include <strings.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/units.h"
#include "catalog/expiry_updates.h"
#include "catalog/layout_updates.h"
#include "catalog/metadata_file.h"

enum { DEFAULT_LOGGED_FILES = 100 };

typedef struct {
    lp_json *metadata;
    lp_arena *arena;
    int64_t updated_ms;
    lp_error *err;
} editor;

typedef struct {
    const char *name;
    lp_status (*run)(editor *e, const lp_json *step);
} handler;

int64_t lp_updates_snapshot_id(const lp_json *object, const char *key)
{
    const lp_json *json = lp_json_get(object, key);
    lp_int128 id;
    if (!json) {
        return -1;
    }
    const bool is_id =
        json->kind == LP_JSON_NUMBER &&
        lp_number_parse(lp_cursor_of(json->text, json->length), 0, &id) == LP_NUMBER_EXACT &&
        id >= INT64_MIN && id <= UINT64_MAX;
    return is_id ? (int64_t)(uint64_t)id : INT64_MIN;
}

int64_t lp_updates_ref_snapshot(const lp_json *metadata, const char *ref)
{
    const int64_t named =
        lp_updates_snapshot_id(lp_json_get(lp_json_get(metadata, "refs"), ref), "snapshot-id");
    const int64_t current = lp_updates_snapshot_id(metadata, "current-snapshot-id");
    return strcmp(ref, "main") == 0 && current != -1 ? current : named;
}

static lp_json *container(editor *e, const char *key, lp_json *(*make)(lp_arena *))
{
    lp_json *found = lp_json_get(e->metadata, key);
    return found ? found : lp_json_set(e->arena, e->metadata, key, make(e->arena));
}

static lp_status assert_table_uuid(editor *e, const lp_json *step)
{
    const char *wanted = lp_json_text_or(step, "uuid", "");
    if (strcasecmp(wanted, lp_json_text_or(e->metadata, "table-uuid", "")) != 0) {
        return lp_fail(e->err, LP_CONFLICT, "the table's UUID is no longer %s", wanted);
    }
    return LP_OK;
}

static lp_status assert_ref_snapshot_id(editor *e, const lp_json *step)
{
    const char *ref = lp_json_text_or(step, "ref", "");
    if (lp_updates_ref_snapshot(e->metadata, ref) != lp_updates_snapshot_id(step, "snapshot-id")) {
        return lp_fail(e->err, LP_CONFLICT, "another writer moved the reference '%s'", ref);
    }
    return LP_OK;
}

static lp_status add_snapshot(editor *e, const lp_json *step)
{
    const lp_json *snapshot = lp_json_get(step, "snapshot");
    const int64_t format_version = lp_json_integer_or(e->metadata, "format-version", 1);
    if (format_version >= 2) {
        const int64_t sequence = lp_json_integer_or(snapshot, "sequence-number", 0);
        if (sequence <= lp_json_integer_or(e->metadata, "last-sequence-number", 0)) {
            return lp_fail(e->err, LP_CONFLICT, "sequence number %" PRId64 " is taken", sequence);
        }
        lp_json_set_integer(e->arena, e->metadata, "last-sequence-number", sequence);
    }
    if (format_version >= 3) {
        const int64_t first = lp_json_integer_or(snapshot, "first-row-id", -1);
        if (first < lp_json_integer_or(e->metadata, "next-row-id", 0)) {
            return lp_fail(e->err, LP_CONFLICT, "row id %" PRId64 " is taken", first);
        }
        lp_json_set_integer(e->arena, e->metadata, "next-row-id",
                            first + lp_json_integer_or(snapshot, "added-rows", 0));
    }
    e->updated_ms = lp_json_integer_or(snapshot, "timestamp-ms", e->updated_ms);
    lp_json_push(e->arena, container(e, "snapshots", lp_json_array),
                 lp_json_clone(e->arena, snapshot));
    return LP_OK;
}

static lp_status set_snapshot_ref(editor *e, const lp_json *step)
{
    const char *name = lp_json_text_or(step, "ref-name", "");
    lp_json *id = lp_json_get(step, "snapshot-id");
    lp_json *ref = lp_json_clone(e->arena, step);
    LP_TRY_ALLOC(ref, e->err);
    lp_json_remove(ref, "action");
    lp_json_remove(ref, "ref-name");
    lp_json_set(e->arena, container(e, "refs", lp_json_object), name, ref);
    if (strcmp(name, "main") == 0) {
        lp_json_set(e->arena, e->metadata, "current-snapshot-id", id);
        lp_json *logged = lp_json_push(e->arena, container(e, "snapshot-log", lp_json_array),
                                       lp_json_object(e->arena));
        lp_json_set_integer(e->arena, logged, "timestamp-ms", e->updated_ms);
        lp_json_set(e->arena, logged, "snapshot-id", id);
    }
    return LP_OK;
}

static lp_status assert_layout(editor *e, const lp_json *step)
{
    return lp_layout_updates_check(e->metadata, step, e->err);
}

static lp_status update_layout(editor *e, const lp_json *step)
{
    return lp_layout_updates_apply(e->metadata, step, e->arena, e->err);
}

static lp_status remove_snapshots(editor *e, const lp_json *step)
{
    return lp_expiry_updates_remove_snapshots(e->metadata, step, e->err);
}

static lp_status remove_snapshot_ref(editor *e, const lp_json *step)
{
    return lp_expiry_updates_remove_ref(e->metadata, step, e->err);
}

static const handler REQUIREMENTS[] = {
    {"assert-table-uuid", assert_table_uuid},
    {"assert-ref-snapshot-id", assert_ref_snapshot_id},
    {"assert-current-schema-id", assert_layout},
    {"assert-default-spec-id", assert_layout},
    {"assert-last-assigned-partition-id", assert_layout},
    {"assert-default-sort-order-id", assert_layout},
    {NULL, NULL},
};

static const handler UPDATES[] = {
    {"add-snapshot", add_snapshot},
    {"set-snapshot-ref", set_snapshot_ref},
    {"remove-snapshots", remove_snapshots},
    {"remove-snapshot-ref", remove_snapshot_ref},
    {"add-spec", update_layout},
    {"set-default-spec", update_layout},
    {"add-sort-order", update_layout},
    {"set-default-sort-order", update_layout},
    {"set-properties", update_layout},
    {"remove-properties", update_layout},
    {NULL, NULL},
};

static lp_status run_steps(editor *e, const lp_json *steps, const char *key,
                           const handler *handlers)
{
    for (size_t i = 0; i < lp_json_count(steps); i++) {
        const lp_json *step = lp_json_at(steps, i);
        const char *name = lp_json_text_or(step, key, "");
        const handler *found = handlers;
        while (found->name && strcmp(found->name, name) != 0) {
            found++;
        }
        if (!found->name) {
            return lp_fail(e->err, LP_REFUSED, "this catalog cannot apply '%s'", name);
        }
        LP_TRY(found->run(e, step));
    }
    return LP_OK;
}

static lp_status log_previous_file(editor *e, const lp_catalog_table *base, lp_texts *obsolete)
{
    lp_json *log = container(e, "metadata-log", lp_json_array);
    lp_json *entry = lp_json_push(e->arena, log, lp_json_object(e->arena));
    lp_json_set_integer(e->arena, entry, "timestamp-ms",
                        lp_json_integer_or(base->metadata, "last-updated-ms", 0));
    lp_json_set_text(e->arena, entry, "metadata-file", base->metadata_location);

    const lp_json *properties = lp_json_get(e->metadata, "properties");
    const char *limit_key = "write.metadata.previous-versions-max";
    const char *limit_text = lp_json_text_or(properties, limit_key, NULL);
    int64_t limit = DEFAULT_LOGGED_FILES;
    if (limit_text && lp_parse_integer(limit_text, &limit, e->err) != LP_OK) {
        return lp_fail(e->err, LP_REFUSED, "the table property %s is not a number", limit_key);
    }
    const char *deletes =
        lp_json_text_or(properties, "write.metadata.delete-after-commit.enabled", "");
    while ((int64_t)lp_json_count(log) > LP_MAX(limit, 1)) {
        const char *file = lp_json_text_or(lp_json_at(log, 0), "metadata-file", "");
        int64_t version;
        if (strcasecmp(deletes, "true") == 0 &&
            lp_metadata_file_classify(file, &version) != LP_METADATA_NAME_OTHER) {
            LP_TRY_ALLOC(LP_PUSH(e->arena, obsolete, file), e->err);
        }
        lp_json_remove_at(log, 0);
    }
    return LP_OK;
}

lp_status lp_updates_apply(const lp_catalog_table *base, const lp_catalog_change *change,
                           lp_arena *arena, lp_next_metadata *out, lp_error *err)
{
    *out = (lp_next_metadata){.metadata = lp_json_clone(arena, base->metadata)};
    LP_TRY_ALLOC(out->metadata, err);
    /* Readers reject logs whose times run backwards, whatever our clock says. */
    const int64_t now_ms = lp_clock_now_ms();
    const int64_t base_ms = lp_json_integer_or(base->metadata, "last-updated-ms", 0);
    editor e = {out->metadata, arena, LP_MAX(now_ms, base_ms), err};
    LP_TRY(run_steps(&e, change->requirements, "type", REQUIREMENTS));
    LP_TRY(run_steps(&e, change->updates, "action", UPDATES));
    LP_TRY(log_previous_file(&e, base, &out->obsolete));
    lp_json_set_integer(arena, out->metadata, "last-updated-ms", e.updated_ms);
    return lp_json_check(out->metadata, err);
}
