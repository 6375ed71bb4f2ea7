/*
 * expiry.c: until when each snapshot is kept. Every rule that speaks for a snapshot gives it a
 * time, and the latest holds.
 */
#include "catalog/updates.h"
#include "table/iceberg/vacuum.h"

typedef struct {
    const lp_ice_metadata *metadata;
    const lp_retention *retention;
    const lp_texts *may_age;
    lp_arena *arena;
    lp_ice_expiry *out;
    int64_t max_ref_age_ms;
    bool *is_referenced; /* a reference that stays leads to it */
} planner;

/* A branch or a tag, with the table's settings where it has none of its own. */
typedef struct {
    const lp_ice_snapshot *head;
    int64_t until_ms;
    int64_t retain_ms;
    int64_t keep_last;
} reference;

static lp_status read_limit(const lp_ice_metadata *metadata, const char *key, int64_t *value,
                            lp_error *err)
{
    const char *text = lp_properties_get(&metadata->properties, key);
    LP_TRY(lp_properties_integer(&metadata->properties, key, value, err));
    return text && *value < 0
               ? lp_fail(err, LP_REFUSED, "the property %s is '%s', which is negative", key, text)
               : LP_OK;
}

lp_status lp_ice_read_retention(const lp_ice_metadata *metadata, lp_retention_rules *out,
                                lp_error *err)
{
    bool collects_garbage = true;
    *out = (lp_retention_rules){LP_UNKNOWN, LP_UNKNOWN};
    LP_TRY(lp_properties_boolean(&metadata->properties, "gc.enabled", &collects_garbage, err));
    if (!collects_garbage) {
        return lp_fail(err, LP_REFUSED,
                       "the property gc.enabled is false: the table's files may be another's too, "
                       "so none may be deleted");
    }
    LP_TRY(lp_ice_check_metadata(metadata, err));
    LP_TRY(read_limit(metadata, "history.expire.max-snapshot-age-ms", &out->retain_ms, err));
    return read_limit(metadata, "history.expire.min-snapshots-to-keep", &out->keep_last, err);
}

lp_status lp_ice_retention(lp_table *base, lp_retention_rules *out, lp_error *err)
{
    return lp_ice_read_retention(&lp_ice_table_of(base)->metadata, out, err);
}

static size_t place_of(const planner *p, const lp_ice_snapshot *snapshot)
{
    return (size_t)(snapshot - p->metadata->snapshots);
}

static void keep_until(planner *p, const lp_ice_snapshot *snapshot, int64_t until_ms)
{
    const size_t place = place_of(p, snapshot);
    p->out->until_ms[place] = LP_MAX(p->out->until_ms[place], until_ms);
    p->is_referenced[place] = true;
}

/* A restarted writer walks back from the head to this, to learn what it has committed already. */
static bool is_bookmark(const lp_ice_snapshot *snapshot)
{
    return lp_json_get(snapshot->summary, "flink.max-committed-checkpoint-id") ||
           lp_json_get(snapshot->summary, "kafka.connect.commit-id");
}

/* Walks are counted, since damaged metadata may hold a cycle. */
static const lp_ice_snapshot *find_bookmark(const planner *p, const lp_ice_snapshot *at)
{
    for (size_t steps = 0; at && steps < p->metadata->snapshot_count; steps++) {
        if (is_bookmark(at)) {
            return at;
        }
        at = lp_ice_find_snapshot(p->metadata, at->parent_id);
    }
    return NULL;
}

static void keep_branch(planner *p, const reference *branch)
{
    const lp_ice_snapshot *at = branch->head;
    const lp_ice_snapshot *bookmark = p->retention->drops_bookmarks ? NULL : find_bookmark(p, at);
    int64_t young_until = branch->until_ms; /* what lies behind an expired snapshot goes with it */
    for (size_t steps = 0; at && steps < p->metadata->snapshot_count; steps++) {
        if ((int64_t)steps >= LP_MAX(branch->keep_last, 1)) {
            young_until = LP_MIN(young_until, lp_time_after(at->timestamp_ms, branch->retain_ms));
        }
        if (bookmark && young_until <= p->retention->now_ms) {
            p->out->bookmark = bookmark;
        }
        keep_until(p, at, bookmark ? branch->until_ms : young_until);
        bookmark = at == bookmark ? NULL : bookmark;
        at = lp_ice_find_snapshot(p->metadata, at->parent_id);
    }
}

static lp_status read_setting(const char *name, const lp_json *ref, const char *key, int64_t *value,
                              lp_error *err)
{
    const lp_json *given = lp_json_get(ref, key);
    if (given && (!lp_json_as_integer(given, value) || *value < 0)) {
        return lp_fail(err, LP_REFUSED, "the reference '%s' has a %s that is not a count", name,
                       key);
    }
    return LP_OK;
}

static bool may_age(const planner *p, const char *name)
{
    for (size_t i = 0; p->may_age && i < p->may_age->count; i++) {
        if (strcmp(p->may_age->items[i], name) == 0) {
            return true;
        }
    }
    return !p->may_age && p->retention->chosen.count == 0;
}

static lp_status apply_reference(planner *p, const char *name, const lp_json *json,
                                 const lp_ice_snapshot *head, lp_error *err)
{
    const lp_retention *retention = p->retention;
    reference ref = {head, LP_FOREVER, retention->retain_ms, retention->keep_last};
    int64_t max_age_ms = p->max_ref_age_ms;
    LP_TRY(read_setting(name, json, "max-ref-age-ms", &max_age_ms, err));
    LP_TRY(read_setting(name, json, "max-snapshot-age-ms", &ref.retain_ms, err));
    LP_TRY(read_setting(name, json, "min-snapshots-to-keep", &ref.keep_last, err));
    const bool is_main = strcmp(name, "main") == 0;
    if (!is_main && max_age_ms != LP_FOREVER && may_age(p, name)) {
        ref.until_ms = lp_time_after(head->timestamp_ms, max_age_ms);
    }
    if (ref.until_ms <= retention->now_ms) {
        LP_TRY_ALLOC(LP_PUSH(p->arena, &p->out->aged_refs, name), err);
    } else if (!is_main && strcmp(lp_json_text_or(json, "type", ""), "tag") == 0) {
        keep_until(p, head, ref.until_ms);
    } else {
        keep_branch(p, &ref);
    }
    return LP_OK;
}

static lp_status apply_references(planner *p, lp_error *err)
{
    const lp_ice_metadata *metadata = p->metadata;
    const lp_json *refs = lp_json_get(metadata->stored.metadata, "refs");
    if (refs && refs->kind != LP_JSON_OBJECT) {
        return lp_fail(err, LP_CORRUPT, "the table's refs are not an object");
    }
    /* Old tables have no references, and a careless writer may leave the two heads apart. */
    if (metadata->current) {
        LP_TRY(apply_reference(p, "main", lp_json_get(refs, "main"), metadata->current, err));
    }
    for (size_t i = 0; refs && i < refs->members.count; i++) {
        const lp_json_member *ref = &refs->members.items[i];
        const int64_t id = lp_updates_snapshot_id(ref->value, "snapshot-id");
        if (id == INT64_MIN) {
            return lp_fail(err, LP_CORRUPT, "the reference '%s' names no snapshot id", ref->key);
        }
        const lp_ice_snapshot *head = lp_ice_find_snapshot(metadata, id);
        if (head) {
            LP_TRY(apply_reference(p, ref->key, ref->value, head, err));
        }
    }
    return LP_OK;
}

static bool is_chosen(const lp_retention *retention, int64_t id)
{
    for (size_t i = 0; i < retention->chosen.count; i++) {
        if (retention->chosen.items[i] == id) {
            return true;
        }
    }
    return retention->chosen.count == 0;
}

lp_status lp_ice_plan_expiry(const lp_ice_metadata *metadata, const lp_retention *retention,
                             const lp_texts *may_age, lp_arena *arena, lp_ice_expiry *out,
                             lp_error *err)
{
    const size_t count = metadata->snapshot_count;
    const bool expires = retention->expiry == LP_EXPIRY_PLANNED;
    *out = (lp_ice_expiry){.until_ms = LP_NEW(arena, int64_t, count)};
    planner p = {metadata, retention, may_age, arena, out, LP_FOREVER, LP_NEW(arena, bool, count)};
    LP_TRY_ALLOC(out->until_ms && p.is_referenced, err);
    if (metadata->snapshots_by_id.count != count) {
        return lp_fail(err, LP_CORRUPT, "two of the table's snapshots have the same id");
    }
    for (size_t i = 0; i < count; i++) {
        const bool may_expire = expires && is_chosen(retention, metadata->snapshots[i].id);
        out->until_ms[i] = may_expire ? LP_NOT_NEEDED : LP_FOREVER;
    }
    if (!expires) {
        return LP_OK;
    }
    LP_TRY(read_limit(metadata, "history.expire.max-ref-age-ms", &p.max_ref_age_ms, err));
    LP_TRY(apply_references(&p, err));
    /* The others may be staged, to be published later; or were rolled back, and may be wanted. */
    for (size_t i = 0; i < count; i++) {
        const lp_ice_snapshot *snapshot = &metadata->snapshots[i];
        if (!p.is_referenced[i]) {
            keep_until(&p, snapshot, lp_time_after(snapshot->timestamp_ms, retention->retain_ms));
        }
    }
    return LP_OK;
}
