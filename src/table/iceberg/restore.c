/*
 * restore.c: moving main to another snapshot. No snapshot is made, and the schema, the partition
 * spec and every counter stay as they are.
 */
#include "base/clock.h"
#include "table/iceberg/history.h"
#include "table/iceberg/snapshot.h"

enum { SEARCHES = 4, FIRST_WAIT_MS = 50, LONGEST_WAIT_MS = 400 };

/* It reads nothing of the head's, since damage there is a reason to go back. */
lp_status lp_ice_check_restore(lp_table *base, lp_table *target, lp_arena *arena,
                               lp_restore_outlook *out, lp_error *err)
{
    const lp_ice_metadata *head = &lp_ice_table_of(base)->metadata;
    lp_ice_table *past = lp_ice_table_of(target);
    *out = (lp_restore_outlook){.changes_table = target->version != base->version};
    if (!past->snapshot) {
        return lp_fail(err, LP_NOT_FOUND, "the table has no snapshot %" PRId64, target->version);
    }
    LP_TRY(lp_ice_gate(head, &(lp_ice_contents){0}, err));
    LP_TRY(lp_ice_load_contents(past, err));
    LP_TRY(lp_ice_gate(&past->metadata, &past->contents, err));
    const int32_t schema_id = head->schemas[0].id;
    if (out->changes_table &&
        lp_json_integer_or(past->snapshot->json, "schema-id", schema_id) != schema_id) {
        LP_TRY_ALLOC(
            LP_PUSH(arena, &out->notes, "the schema has changed since, and stays as it is now"),
            err);
    }
    return LP_OK;
}

/* Whether main has been at `id` since `before`, whatever has been committed on top of that. */
static bool has_moved(const lp_ice_metadata *before, const lp_ice_metadata *now, int64_t id)
{
    const lp_json *log = lp_json_get(now->stored.metadata, "snapshot-log");
    bool moved = now->current && now->current->id == id;
    for (size_t i = 0; i < lp_json_count(log); i++) {
        const lp_json *entry = lp_json_at(log, i);
        moved |= lp_json_integer_or(entry, "snapshot-id", LP_ICE_NONE) == id &&
                 lp_json_integer_or(entry, "timestamp-ms", 0) > before->updated_ms;
    }
    return moved;
}

static bool has_landed(const lp_ice_table *table, int64_t id)
{
    bool landed = false;
    for (int tries = 0; !landed && tries < SEARCHES; tries++) {
        if (tries > 0) {
            lp_clock_back_off(tries, FIRST_WAIT_MS, LONGEST_WAIT_MS);
        }
        lp_ice_metadata now;
        lp_error ignored;
        landed = lp_ice_metadata_load(table->catalog, table->metadata.stored.name, &now,
                                      &ignored) == LP_OK &&
                 has_moved(&table->metadata, &now, id);
        lp_ice_metadata_release(&now);
    }
    return landed;
}

/* One attempt, on the very state that was previewed. */
lp_status lp_ice_restore(lp_ice_table *table, const lp_change *change, lp_commit_result *out,
                         lp_error *err)
{
    const int64_t id = change->restored->version;
    lp_restore_outlook outlook;
    *out = (lp_commit_result){.version = table->base.version};
    LP_TRY(lp_ice_check_restore(&table->base, change->restored, &table->arena, &outlook, err));
    if (!outlook.changes_table) {
        return LP_OK;
    }
    if (!lp_ice_find_snapshot(&table->metadata, id)) {
        return lp_fail(err, LP_CONFLICT, "another writer changed the table meanwhile");
    }
    out->attempts = 1;
    const lp_status status =
        lp_ice_move_main(table->catalog, &table->metadata, id, &table->arena, err);
    if (status != LP_OK && !(status == LP_OUTCOME_UNKNOWN && has_landed(table, id))) {
        lp_error_note(err, "restoring snapshot %" PRId64, id);
        return status;
    }
    out->changed = true;
    out->version = id;
    return LP_OK;
}
