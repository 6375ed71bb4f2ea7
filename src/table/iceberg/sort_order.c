#include "table/iceberg/sort_order.h"

#include <strings.h>

static bool parse_key(const lp_json *json, const lp_field *schema, lp_sort_key *out)
{
    const lp_json *sources = lp_json_get(json, "source-ids");
    int64_t id = lp_json_integer_or(json, "source-id", LP_NO_ID);
    if (lp_json_count(sources) > 1 ||
        (sources && !lp_json_as_integer(lp_json_at(sources, 0), &id)) || id != (int32_t)id) {
        return false;
    }
    *out = (lp_sort_key){
        .field_id = (int32_t)id,
        .transform = lp_transform_parse(lp_json_text_or(json, "transform", "")),
        .descending = strcasecmp(lp_json_text_or(json, "direction", ""), "desc") == 0,
        .nulls_last = strcasecmp(lp_json_text_or(json, "null-order", ""), "nulls-last") == 0,
    };
    return lp_field_is_orderable(schema, out->field_id) &&
           lp_transform_fits(out->transform, &lp_schema_find_id(schema, out->field_id)->type);
}

lp_status lp_ice_sort_orders_parse(const lp_json *list, const lp_field *schema, lp_arena *arena,
                                   lp_ice_sort_orders *out, lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(list); i++) {
        const lp_json *fields = lp_json_get(lp_json_at(list, i), "fields");
        const size_t listed = lp_json_count(fields);
        lp_sort_key *keys = LP_NEW(arena, lp_sort_key, listed);
        LP_TRY_ALLOC(keys, err);
        size_t count = 0;
        while (count < listed && parse_key(lp_json_at(fields, count), schema, &keys[count])) {
            count++;
        }
        const lp_ice_sort_order order = {lp_json_integer_or(lp_json_at(list, i), "order-id", 0),
                                         {LP_ORDER_LEXICAL, keys, count},
                                         count == listed};
        LP_TRY_ALLOC(LP_PUSH(arena, out, order), err);
    }
    return LP_OK;
}

const lp_ice_sort_order *lp_ice_sort_order_by_id(const lp_ice_sort_orders *orders, int64_t id)
{
    for (size_t i = 0; i < orders->count; i++) {
        if (orders->items[i].id == id) {
            return &orders->items[i];
        }
    }
    return NULL;
}

const lp_ice_sort_order *lp_ice_sort_order_by_keys(const lp_ice_sort_orders *orders,
                                                   const lp_order *order)
{
    for (size_t i = 0; i < orders->count; i++) {
        if (orders->items[i].is_complete && lp_order_equals(&orders->items[i].order, order)) {
            return &orders->items[i];
        }
    }
    return NULL;
}

lp_json *lp_ice_sort_order_to_json(const lp_order *order, int64_t id, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_integer(arena, json, "order-id", id);
    lp_json *fields = lp_json_set(arena, json, "fields", lp_json_array(arena));
    lp_buffer transform = {0};
    for (size_t i = 0; i < order->key_count; i++) {
        const lp_sort_key *key = &order->keys[i];
        lp_json *field = lp_json_push(arena, fields, lp_json_object(arena));
        transform.len = 0;
        lp_transform_format(key->transform, &transform);
        lp_json_set_text(arena, field, "transform", lp_buffer_string(&transform));
        lp_json_set_integer(arena, field, "source-id", key->field_id);
        lp_json_set_text(arena, field, "direction", key->descending ? "desc" : "asc");
        lp_json_set_text(arena, field, "null-order",
                         key->nulls_last ? "nulls-last" : "nulls-first");
    }
    const bool failed = transform.failed;
    lp_buffer_release(&transform);
    return failed ? NULL : json;
}
