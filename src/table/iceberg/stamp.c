#include "table/iceberg/stamp.h"

lp_status lp_ice_read_stamp(lp_table *base, const char *name, int64_t *out, lp_error *err)
{
    *out = 0;
    return lp_properties_integer(&base->properties, name, out, err);
}

static bool has_changed(const char *name, const lp_ice_metadata *opened,
                        const lp_ice_metadata *head)
{
    const char *before = lp_properties_get(&opened->properties, name);
    const char *now = lp_properties_get(&head->properties, name);
    return strcmp(before ? before : "", now ? now : "") != 0;
}

lp_status lp_ice_check_stamps(const lp_change *change, const lp_ice_metadata *opened,
                              const lp_ice_metadata *head, lp_error *err)
{
    if (change->kind == LP_CHANGE_REPLACE && has_changed(LP_STAMP_TAKEN, opened, head)) {
        return lp_fail(err, LP_CONFLICT, LP_STAMP_TAKEN_CONFLICT);
    }
    if (change->stamp.name && has_changed(change->stamp.name, opened, head)) {
        return lp_fail(err, LP_CONFLICT, "another drain committed first");
    }
    if (change->obeys_rules && head->schemas[0].id != opened->schemas[0].id) {
        return lp_fail(err, LP_CONFLICT, "another writer changed the table's schema meanwhile");
    }
    return LP_OK;
}

void lp_ice_push_stamp(lp_stamp stamp, lp_json *updates, lp_arena *arena)
{
    if (!stamp.name) {
        return;
    }
    lp_json *step = lp_catalog_push_step(arena, updates, "action", "set-properties");
    lp_json *properties = lp_json_set(arena, step, "updates", lp_json_object(arena));
    const char *digits = lp_arena_format(arena, "%" PRId64, stamp.value);
    lp_json_set(arena, properties, stamp.name, digits ? lp_json_text(arena, digits) : NULL);
}
