/*
 * order.h: how the rows of new files are arranged.
 *
 * Values compare as lp_value_compare has them: -0 before +0, NaN last, bytes unsigned.
 */
#pragma once

#include "model/schema.h"
#include "model/transform.h"

/* A curve has 64 bits to share among its keys. */
enum { LP_MAX_CURVE_KEYS = 16 };

typedef enum {
    LP_ORDER_LEXICAL, /* by the first key, then the second */
    LP_ORDER_Z,       /* along a curve through the keys' ranks; with one key, as lexical */
    LP_ORDER_HILBERT,
} lp_order_kind;

/* Zero beyond the field is the plain ascending order, with nulls first. */
typedef struct {
    /* A key that data files do not store, such as a Delta partition column, changes nothing. */
    int32_t field_id;
    lp_transform transform; /* which must fit the field */
    bool descending;
    bool nulls_last; /* in the result, whatever the direction */
} lp_sort_key;

typedef struct {
    lp_order_kind kind;
    const lp_sort_key *keys;
    size_t key_count;
} lp_order;

/* Whether the order comes down to comparing keys one after another. */
static inline bool lp_order_is_lexical(const lp_order *order)
{
    return order->kind == LP_ORDER_LEXICAL || order->key_count < 2;
}

bool lp_order_equals(const lp_order *a, const lp_order *b);

/* Whether a field can be a key: its type has an order, and it lies in no list or map. */
bool lp_field_is_orderable(const lp_field *schema, int32_t id);
