#include "catalog/layout_updates.h"

enum { FIRST_PARTITION_ID = 1000 };

static int64_t highest_field_id(const lp_json *fields, int64_t highest)
{
    for (size_t i = 0; i < lp_json_count(fields); i++) {
        const int64_t id =
            lp_json_integer_or(lp_json_at(fields, i), "field-id", FIRST_PARTITION_ID + (int64_t)i);
        highest = LP_MAX(highest, id);
    }
    return highest;
}

int64_t lp_layout_updates_last_partition_id(const lp_json *metadata)
{
    const lp_json *specs = lp_json_get(metadata, "partition-specs");
    int64_t last = lp_json_integer_or(metadata, "last-partition-id", FIRST_PARTITION_ID - 1);
    for (size_t i = 0; i < lp_json_count(specs); i++) {
        last = highest_field_id(lp_json_get(lp_json_at(specs, i), "fields"), last);
    }
    return highest_field_id(lp_json_get(metadata, "partition-spec"), last);
}

lp_status lp_layout_updates_check(const lp_json *metadata, const lp_json *requirement,
                                  lp_error *err)
{
    const char *key = lp_json_text_or(requirement, "type", "assert-") + strlen("assert-");
    int64_t found = lp_json_integer_or(metadata, key, 0);
    if (strcmp(key, "last-assigned-partition-id") == 0) {
        found = lp_layout_updates_last_partition_id(metadata);
    } else if (strcmp(key, "current-schema-id") == 0 && !lp_json_get(metadata, key)) {
        found = lp_json_integer_or(lp_json_get(metadata, "schema"), "schema-id", 0);
    }
    return found == lp_json_integer_or(requirement, key, -1)
               ? LP_OK
               : lp_fail(err, LP_CONFLICT, "another writer changed the table's %s", key);
}

/* Version 1 may lack either list. It then has one spec, and the order that is none. */
static lp_json *list_of(lp_json *metadata, const char *key, const char *id_key, int64_t id,
                        const lp_json *fields, lp_arena *arena)
{
    lp_json *list = lp_json_get(metadata, key);
    if (lp_json_count(list) == 0) {
        list = lp_json_set(arena, metadata, key, lp_json_array(arena));
        lp_json *first = lp_json_push(arena, list, lp_json_object(arena));
        lp_json_set_integer(arena, first, id_key, id);
        lp_json_set(arena, first, "fields",
                    fields ? lp_json_clone(arena, fields) : lp_json_array(arena));
    }
    return list;
}

static lp_json *specs_of(lp_json *metadata, lp_arena *arena)
{
    return list_of(metadata, "partition-specs", "spec-id",
                   lp_json_integer_or(metadata, "default-spec-id", 0),
                   lp_json_get(metadata, "partition-spec"), arena);
}

static lp_json *orders_of(lp_json *metadata, lp_arena *arena)
{
    return list_of(metadata, "sort-orders", "order-id", 0, NULL, arena);
}

static const lp_json *find(const lp_json *list, const char *id_key, int64_t id)
{
    const lp_json *found = NULL;
    for (size_t i = 0; i < lp_json_count(list); i++) {
        const lp_json *item = lp_json_at(list, i);
        found = id == LP_LAST_ADDED || lp_json_integer_or(item, id_key, 0) == id ? item : found;
    }
    return found;
}

static lp_status add(lp_json *list, const char *id_key, const lp_json *item, lp_arena *arena,
                     lp_error *err)
{
    if (find(list, id_key, lp_json_integer_or(item, id_key, 0))) {
        return lp_fail(err, LP_CONFLICT, "another writer took the next %s", id_key);
    }
    lp_json_push(arena, list, lp_json_clone(arena, item));
    return LP_OK;
}

static lp_status add_spec(lp_json *metadata, const lp_json *update, lp_arena *arena, lp_error *err)
{
    LP_TRY(add(specs_of(metadata, arena), "spec-id", lp_json_get(update, "spec"), arena, err));
    lp_json_set_integer(arena, metadata, "last-partition-id",
                        lp_layout_updates_last_partition_id(metadata));
    return LP_OK;
}

static lp_status set_default_spec(lp_json *metadata, const lp_json *update, lp_arena *arena,
                                  lp_error *err)
{
    const lp_json *spec =
        find(specs_of(metadata, arena), "spec-id", lp_json_integer_or(update, "spec-id", 0));
    if (!spec) {
        return lp_fail(err, LP_CONFLICT, "another writer removed the partition spec");
    }
    lp_json_set_integer(arena, metadata, "default-spec-id", lp_json_integer_or(spec, "spec-id", 0));
    if (lp_json_get(metadata, "partition-spec")) {
        lp_json_set(arena, metadata, "partition-spec",
                    lp_json_clone(arena, lp_json_get(spec, "fields")));
    }
    return LP_OK;
}

static lp_status set_default_order(lp_json *metadata, const lp_json *update, lp_arena *arena,
                                   lp_error *err)
{
    const lp_json *order = find(orders_of(metadata, arena), "order-id",
                                lp_json_integer_or(update, "sort-order-id", 0));
    if (!order) {
        return lp_fail(err, LP_CONFLICT, "another writer removed the sort order");
    }
    lp_json_set_integer(arena, metadata, "default-sort-order-id",
                        lp_json_integer_or(order, "order-id", 0));
    return LP_OK;
}

static void edit_properties(lp_json *metadata, const lp_json *update, lp_arena *arena)
{
    lp_json *properties = lp_json_get(metadata, "properties");
    if (!properties) {
        properties = lp_json_set(arena, metadata, "properties", lp_json_object(arena));
    }
    const lp_json *set = lp_json_get(update, "updates");
    for (size_t i = 0; i < lp_json_count(set); i++) {
        const lp_json_member *member = &set->members.items[i];
        lp_json_set(arena, properties, member->key, lp_json_clone(arena, member->value));
    }
    const lp_json *removed = lp_json_get(update, "removals");
    for (size_t i = 0; properties && i < lp_json_count(removed); i++) {
        lp_json_remove(properties, lp_json_as_text(lp_json_at(removed, i)));
    }
}

lp_status lp_layout_updates_apply(lp_json *metadata, const lp_json *update, lp_arena *arena,
                                  lp_error *err)
{
    const char *action = lp_json_text_or(update, "action", "");
    if (strcmp(action, "add-spec") == 0) {
        return add_spec(metadata, update, arena, err);
    }
    if (strcmp(action, "set-default-spec") == 0) {
        return set_default_spec(metadata, update, arena, err);
    }
    if (strcmp(action, "add-sort-order") == 0) {
        return add(orders_of(metadata, arena), "order-id", lp_json_get(update, "sort-order"), arena,
                   err);
    }
    if (strcmp(action, "set-default-sort-order") == 0) {
        return set_default_order(metadata, update, arena, err);
    }
    edit_properties(metadata, update, arena);
    return LP_OK;
}
