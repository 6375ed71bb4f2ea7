/*
 * sort_order.h: Iceberg's sort orders, to and from JSON ("Sort Orders").
 */
#pragma once

#include "codec/json.h"
#include "model/order.h"

typedef struct {
    int64_t id;
    lp_order order;   /* its keys up to the first that we cannot follow */
    bool is_complete; /* that is all of them */
} lp_ice_sort_order;

typedef LP_LIST(lp_ice_sort_order) lp_ice_sort_orders;

/* Reads "sort-orders", which may be NULL, against the current schema. */
lp_status lp_ice_sort_orders_parse(const lp_json *list, const lp_field *schema, lp_arena *arena,
                                   lp_ice_sort_orders *out, lp_error *err);

/* Both give NULL if there is none. The second finds the order that has exactly those keys. */
const lp_ice_sort_order *lp_ice_sort_order_by_id(const lp_ice_sort_orders *orders, int64_t id);
const lp_ice_sort_order *lp_ice_sort_order_by_keys(const lp_ice_sort_orders *orders,
                                                   const lp_order *order);

/* NULL, or a marked tree, when out of memory. */
lp_json *lp_ice_sort_order_to_json(const lp_order *order, int64_t id, lp_arena *arena);
