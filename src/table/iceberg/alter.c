/*
 * An alteration names a state, not steps. Each attempt works out the updates that lead there from
 * the head; none means that it is done, be that by an attempt of ours that had no clear answer.
 */
#include "table/iceberg/alter.h"

#include <strings.h>

#include "base/clock.h"
#include "catalog/layout_updates.h"
#include "table/iceberg/evolution.h"
#include "table/layout_properties.h"

enum { MOST_ATTEMPTS = 100, FIRST_WAIT_MS = 5, LONGEST_WAIT_MS = 400 };

lp_status lp_ice_read_layout(lp_ice_table *table, lp_error *err)
{
    const lp_ice_metadata *metadata = &table->metadata;
    lp_table *base = &table->base;
    base->evolves_partitions = true;
    base->keeps_sort_order = true;
    const lp_ice_sort_order *order =
        lp_ice_sort_order_by_id(&metadata->sort_orders, metadata->default_sort_order_id);
    if (order) {
        base->layout.sort_order = order->order;
    }
    if (order && !order->is_complete) {
        base->layout.flaw = "the table's sort order is followed only up to a key whose column or "
                            "transform is unknown";
    }
    return lp_layout_read_properties(&base->properties, base->schema, &table->arena, &base->layout,
                                     err);
}

typedef struct {
    const lp_ice_metadata *head;
    const lp_alteration *alteration;
    lp_json *updates;
    lp_arena *arena;
    lp_error *err;
} drafter;

static lp_json *push_update(const drafter *d, const char *action)
{
    return lp_catalog_push_step(d->arena, d->updates, "action", action);
}

static lp_status draft_spec(const drafter *d)
{
    lp_partition_spec spec;
    LP_TRY(lp_ice_evolve_spec(d->head, d->alteration->spec, d->arena, &spec, d->err));
    if (spec.id == d->head->default_spec->spec.id) {
        return LP_OK;
    }
    const bool is_new = !lp_ice_find_spec(d->head, spec.id);
    if (is_new) {
        int32_t last_id = 0;
        lp_json *json =
            lp_json_set(d->arena, push_update(d, "add-spec"), "spec", lp_json_object(d->arena));
        lp_json_set_integer(d->arena, json, "spec-id", spec.id);
        lp_json_set(d->arena, json, "fields",
                    lp_ice_spec_fields_to_json(&spec, d->arena, &last_id));
    }
    lp_json_set_integer(d->arena, push_update(d, "set-default-spec"), "spec-id",
                        is_new ? LP_LAST_ADDED : spec.id);
    return LP_OK;
}

/* Zero is reserved for the order that is none. */
static int64_t next_order_id(const lp_ice_sort_orders *orders, const lp_order *order)
{
    int64_t highest = 0;
    for (size_t i = 0; i < orders->count; i++) {
        highest = LP_MAX(highest, orders->items[i].id);
    }
    return order->key_count == 0 ? 0 : LP_MIN(highest, INT32_MAX - 1) + 1;
}

static void draft_sort_order(const drafter *d, const lp_order *order)
{
    const lp_ice_sort_orders *orders = &d->head->sort_orders;
    const lp_ice_sort_order *known = lp_ice_sort_order_by_keys(orders, order);
    const int64_t id = known ? known->id : next_order_id(orders, order);
    if (id == d->head->default_sort_order_id) {
        return;
    }
    if (!known) {
        lp_json_set(d->arena, push_update(d, "add-sort-order"), "sort-order",
                    lp_ice_sort_order_to_json(order, id, d->arena));
    }
    lp_json_set_integer(d->arena, push_update(d, "set-default-sort-order"), "sort-order-id",
                        known ? id : LP_LAST_ADDED);
}

/* Cut bounds could not tell apart values with a long common prefix. The user's own choice stays. */
static lp_status ask_for_full_bounds(const drafter *d, const lp_order *keys,
                                     lp_properties *properties)
{
    lp_buffer name = {0};
    bool kept = true;
    for (size_t i = 0; kept && keys && i < keys->key_count; i++) {
        name.len = 0;
        lp_buffer_text(&name, "write.metadata.metrics.column.");
        lp_schema_format_path(&d->head->schemas[0].root, keys->keys[i].field_id, &name);
        const char *key = lp_buffer_string(&name);
        kept = !name.failed && (lp_properties_get(properties, key) ||
                                lp_properties_set(properties, d->arena, key, "full"));
    }
    lp_buffer_release(&name);
    return kept ? LP_OK : lp_no_memory(d->err);
}

static lp_status next_properties(const drafter *d, lp_properties *out)
{
    const lp_alteration *alteration = d->alteration;
    if (lp_properties_get(&alteration->set, "format-version")) {
        return lp_fail(d->err, LP_REFUSED, "changing the format-version is not supported");
    }
    for (size_t i = 0; i < d->head->properties.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(d->arena, out, d->head->properties.items[i]), d->err);
    }
    LP_TRY(
        lp_layout_alter_properties(alteration, &d->head->schemas[0].root, d->arena, out, d->err));
    LP_TRY(ask_for_full_bounds(d, alteration->clustering, out));
    LP_TRY(ask_for_full_bounds(d, alteration->dynamic, out));

    lp_ice_metadata next = *d->head;
    next.properties = *out;
    return lp_ice_gate(&next, &(lp_ice_contents){0}, d->err);
}

static lp_status draft_properties(const drafter *d)
{
    const lp_properties *now = &d->head->properties;
    lp_properties next = {0};
    LP_TRY(next_properties(d, &next));
    lp_json *set = lp_json_object(d->arena);
    lp_json *removed = lp_json_array(d->arena);
    LP_TRY_ALLOC(set && removed, d->err);
    for (size_t i = 0; i < next.count; i++) {
        const char *old = lp_properties_get(now, next.items[i].key);
        if (!old || strcmp(old, next.items[i].value) != 0) {
            lp_json_set_text(d->arena, set, next.items[i].key, next.items[i].value);
        }
    }
    for (size_t i = 0; i < now->count; i++) {
        if (!lp_properties_get(&next, now->items[i].key)) {
            lp_json_push(d->arena, removed, lp_json_text(d->arena, now->items[i].key));
        }
    }
    if (lp_json_count(set) > 0 || set->incomplete) {
        lp_json_set(d->arena, push_update(d, "set-properties"), "updates", set);
    }
    if (lp_json_count(removed) > 0 || removed->incomplete) {
        lp_json_set(d->arena, push_update(d, "remove-properties"), "removals", removed);
    }
    return LP_OK;
}

static lp_status draft_updates(const lp_ice_metadata *head, const lp_alteration *alteration,
                               lp_arena *arena, const lp_json **out, lp_error *err)
{
    const drafter d = {head, alteration, lp_json_array(arena), arena, err};
    LP_TRY(draft_properties(&d));
    if (alteration->spec) {
        LP_TRY(draft_spec(&d));
    }
    if (alteration->sort_order) {
        draft_sort_order(&d, alteration->sort_order);
    }
    *out = d.updates;
    return lp_json_check(d.updates, err);
}

static lp_json *require(const lp_ice_metadata *head, lp_arena *arena)
{
    const struct {
        const char *type;
        int64_t value;
    } numbers[] = {
        {"assert-current-schema-id", head->schemas[0].id},
        {"assert-default-spec-id", head->default_spec->spec.id},
        {"assert-last-assigned-partition-id",
         lp_layout_updates_last_partition_id(head->stored.metadata)},
        {"assert-default-sort-order-id", head->default_sort_order_id},
    };
    lp_json *requirements = lp_json_array(arena);
    if (head->uuid) {
        lp_json_set_text(arena,
                         lp_catalog_push_step(arena, requirements, "type", "assert-table-uuid"),
                         "uuid", head->uuid);
    }
    for (size_t i = 0; i < LP_COUNT(numbers); i++) {
        lp_json_set_integer(arena,
                            lp_catalog_push_step(arena, requirements, "type", numbers[i].type),
                            numbers[i].type + strlen("assert-"), numbers[i].value);
    }
    return requirements;
}

lp_status lp_ice_check_alteration(lp_table *base, const lp_alteration *alteration,
                                  const char **upgrade, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    const lp_json *updates;
    *upgrade = NULL;
    return draft_updates(&table->metadata, alteration, &table->arena, &updates, err);
}

static lp_status overtaken(const char *what, lp_error *err)
{
    return lp_fail(err, LP_CONFLICT, "another writer changed the table's %s meanwhile", what);
}

/* Sets `*was_sent` once the status is the catalog's answer, and no verdict on the alteration. */
static lp_status attempt(lp_ice_table *table, const lp_alteration *alteration,
                         lp_ice_metadata *head, bool *was_sent, lp_error *err)
{
    const lp_ice_metadata *opened = &table->metadata;
    LP_TRY(lp_ice_metadata_load(table->catalog, opened->stored.name, head, err));
    if (opened->uuid && (!head->uuid || strcasecmp(opened->uuid, head->uuid) != 0)) {
        return overtaken("table-uuid", err);
    }
    if (head->schemas[0].id != opened->schemas[0].id) {
        return overtaken("schema", err);
    }
    lp_catalog_change change = {.requirements = require(head, &head->arena)};
    LP_TRY(lp_json_check(change.requirements, err));
    LP_TRY(draft_updates(head, alteration, &head->arena, &change.updates, err));
    if (lp_json_count(change.updates) == 0) {
        return LP_OK;
    }
    if (head->default_spec->spec.id != opened->default_spec->spec.id ||
        head->default_sort_order_id != opened->default_sort_order_id) {
        return overtaken("partition spec or sort order", err);
    }
    *was_sent = true;
    return table->catalog->ops->commit(table->catalog, &head->stored, &change, err);
}

lp_status lp_ice_alter(lp_ice_table *table, const lp_alteration *alteration, lp_commit_result *out,
                       lp_error *err)
{
    enum { MOST_UNCLEAR_ANSWERS = 3 };
    int unclear_answers = 0;
    out->version = table->base.version;
    for (;;) {
        lp_ice_metadata head;
        bool was_sent = false;
        const lp_status status = attempt(table, alteration, &head, &was_sent, err);
        lp_ice_metadata_release(&head);
        out->attempts++;
        if (status == LP_OK) {
            out->changed = was_sent || unclear_answers > 0;
            return LP_OK;
        }
        unclear_answers += status == LP_OUTCOME_UNKNOWN;
        if (!was_sent || (status != LP_CONFLICT && status != LP_OUTCOME_UNKNOWN) ||
            out->attempts == MOST_ATTEMPTS || unclear_answers == MOST_UNCLEAR_ANSWERS) {
            return unclear_answers > 0 ? LP_OUTCOME_UNKNOWN : status;
        }
        lp_clock_back_off(out->attempts - 1, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    }
}
