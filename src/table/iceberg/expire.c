/*
 * expire.c: the commit that removes snapshots and aged references. It deletes no file.
 *
 * 1. Every attempt plans anew, on the very state that it commits on top of, and requires that no
 *    reference has moved since.
 * 2. It removes only what that plan and the survey agree on: a race can shorten the list that the
 *    user confirmed, and never lengthen it.
 * 3. After an attempt without a clear answer, it is done only if the table shows that.
 */
#include "base/clock.h"
#include "catalog/updates.h"
#include "table/iceberg/snapshot.h"
#include "table/iceberg/vacuum.h"

enum { MOST_ATTEMPTS = 100, FIRST_WAIT_MS = 5, LONGEST_WAIT_MS = 400 };

typedef struct {
    lp_ice_table *table;
    lp_survey *survey;
    lp_ice_metadata head;
    lp_arena arena; /* of the current attempt */
} expirer;

static lp_status load_head(expirer *e, lp_error *err)
{
    const lp_ice_metadata *opened = &e->table->metadata;
    lp_ice_metadata_release(&e->head);
    LP_TRY(lp_ice_metadata_load(e->table->catalog, opened->stored.name, &e->head, err));
    LP_TRY(lp_ice_check_head(opened, &e->head, err));
    lp_retention_rules before;
    lp_retention_rules now;
    LP_TRY(lp_ice_read_retention(opened, &before, err));
    LP_TRY(lp_ice_read_retention(&e->head, &now, err));
    return lp_retention_rules_check_same(&before, &now, err);
}

/* Invariant 2. A reference that the survey keeps holds on to its snapshots, aged or not. */
static lp_status agree_with_head(expirer *e, lp_error *err)
{
    lp_survey *survey = e->survey;
    lp_ice_expiry fresh;
    LP_TRY(lp_ice_plan_expiry(&e->head, survey->retention, &survey->aged_refs, &e->arena, &fresh,
                              err));
    for (size_t i = 0; i < survey->versions.count; i++) {
        lp_surveyed_version *version = &survey->versions.items[i];
        const lp_ice_snapshot *snapshot = lp_ice_find_snapshot(&e->head, version->version);
        if (snapshot && lp_survey_needs(survey, fresh.until_ms[snapshot - e->head.snapshots])) {
            version->expires = false;
        }
    }
    return lp_survey_set_aged_refs(survey, &fresh.aged_refs, err);
}

/* A REST server would remove a snapshot from under a reference that had moved to it. */
static lp_json *require_references(expirer *e)
{
    lp_arena *arena = &e->arena;
    lp_json *requirements = lp_ice_require_head(&e->head, arena);
    const lp_json *refs = lp_json_get(e->head.stored.metadata, "refs");
    for (size_t i = 0; i < lp_json_count(refs); i++) {
        const char *name = refs->members.items[i].key;
        if (strcmp(name, "main") != 0) {
            lp_json *step =
                lp_catalog_push_step(arena, requirements, "type", "assert-ref-snapshot-id");
            lp_json_set_text(arena, step, "ref", name);
            lp_json_set(arena, step, "snapshot-id",
                        lp_json_get(refs->members.items[i].value, "snapshot-id"));
        }
    }
    return requirements;
}

/* What the head still has of what is to go. */
static lp_json *list_removals(expirer *e)
{
    const lp_survey *survey = e->survey;
    lp_arena *arena = &e->arena;
    lp_json *updates = lp_json_array(arena);
    for (size_t i = 0; i < survey->aged_refs.count; i++) {
        const char *name = survey->aged_refs.items[i];
        if (lp_updates_ref_snapshot(e->head.stored.metadata, name) != LP_ICE_NONE) {
            lp_json *step = lp_catalog_push_step(arena, updates, "action", "remove-snapshot-ref");
            lp_json_set_text(arena, step, "ref-name", name);
        }
    }
    lp_json *ids = NULL;
    for (size_t i = 0; i < survey->versions.count; i++) {
        const lp_surveyed_version *version = &survey->versions.items[i];
        const lp_ice_snapshot *snapshot = lp_ice_find_snapshot(&e->head, version->version);
        if (!version->expires || !snapshot) {
            continue;
        }
        if (!ids) {
            lp_json *step = lp_catalog_push_step(arena, updates, "action", "remove-snapshots");
            ids = lp_json_set(arena, step, "snapshot-ids", lp_json_array(arena));
        }
        lp_json_push(arena, ids, lp_json_get(snapshot->json, "snapshot-id"));
    }
    return updates;
}

static bool has_landed(expirer *e)
{
    lp_error ignored;
    if (load_head(e, &ignored) != LP_OK) {
        return false;
    }
    const lp_json *left = list_removals(e);
    return lp_json_check(left, &ignored) == LP_OK && lp_json_count(left) == 0;
}

/* Sets `*was_sent` once the status is the catalog's answer. */
static lp_status attempt(expirer *e, bool *was_sent, lp_error *err)
{
    lp_arena_release(&e->arena);
    LP_TRY(load_head(e, err));
    LP_TRY(agree_with_head(e, err));
    const lp_catalog_change change = {require_references(e), list_removals(e)};
    LP_TRY(lp_json_check(change.requirements, err));
    LP_TRY(lp_json_check(change.updates, err));
    if (lp_json_count(change.updates) == 0) {
        return LP_OK;
    }
    *was_sent = true;
    lp_catalog *catalog = e->table->catalog;
    const lp_status status = catalog->ops->commit(catalog, &e->head.stored, &change, err);
    return status == LP_OUTCOME_UNKNOWN && has_landed(e) ? LP_OK : status;
}

static lp_status attempt_until_settled(expirer *e, lp_commit_result *out, lp_error *err)
{
    for (;;) {
        bool was_sent = false;
        const lp_status status = attempt(e, &was_sent, err);
        out->attempts++;
        out->changed = status == LP_OK && was_sent;
        if (status != LP_CONFLICT || !was_sent || out->attempts == MOST_ATTEMPTS) {
            return status;
        }
        lp_clock_back_off(out->attempts - 1, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    }
}

lp_status lp_ice_expire(lp_ice_table *table, const lp_change *change, lp_commit_result *out,
                        lp_error *err)
{
    out->version = table->base.version;
    if (change->kind == LP_CHANGE_VACUUMED) {
        return LP_OK; /* Iceberg has no place for such a record */
    }
    expirer e = {.table = table, .survey = change->vacuum->survey};
    const lp_status status = attempt_until_settled(&e, out, err);
    lp_ice_metadata_release(&e.head);
    lp_arena_release(&e.arena);
    return status;
}
