#include "table/delta/stamp.h"

/*
 * delta.setTransactionRetentionDuration drops identifiers by their lastUpdated, and Spark then
 * drops those without one too. One that is dated at the end of the year 9999 stays.
 */
#define NEVER_OLD_MS INT64_C(253402300799000)

lp_status lp_delta_read_stamp(lp_table *base, const char *name, int64_t *out, lp_error *err)
{
    const lp_json *action = lp_map_get(&((lp_delta_table *)base)->snapshot.transactions, name);
    *out = 0;
    if (action) {
        LP_TRY_NOTE(lp_json_need_integer(action, "version", out, err), err,
                    "in the transaction identifier %s", name);
    }
    return LP_OK;
}

static bool sets_stamp(const lp_delta_entry *entry, const char *name)
{
    for (size_t i = 0; i < entry->transactions.count; i++) {
        if (strcmp(lp_json_text_or(entry->transactions.items[i], "appId", ""), name) == 0) {
            return true;
        }
    }
    return false;
}

lp_status lp_delta_check_stamps(const lp_change *change, const lp_delta_entry *winner,
                                lp_error *err)
{
    const int64_t version = winner->file.version;
    if (change->kind == LP_CHANGE_REPLACE && sets_stamp(winner, LP_STAMP_TAKEN)) {
        return lp_fail(err, LP_CONFLICT, LP_STAMP_TAKEN_CONFLICT);
    }
    if (change->stamp.name && sets_stamp(winner, change->stamp.name)) {
        return lp_fail(err, LP_CONFLICT, "another drain committed first, in version %" PRId64,
                       version);
    }
    if (change->obeys_rules && winner->metadata) {
        return lp_fail(err, LP_CONFLICT,
                       "version %" PRId64 " may have changed what the table asks of new rows",
                       version);
    }
    return LP_OK;
}

lp_status lp_delta_write_stamp(lp_stamp stamp, lp_delta_draft *draft, lp_error *err)
{
    if (!stamp.name) {
        return LP_OK;
    }
    lp_arena *arena = &draft->arena;
    lp_json *action = lp_json_object(arena);
    lp_json_set_text(arena, action, "appId", stamp.name);
    lp_json_set_integer(arena, action, "version", stamp.value);
    lp_json_set_integer(arena, action, "lastUpdated", NEVER_OLD_MS);
    return lp_delta_action_write("txn", action, arena, &draft->actions, err);
}
