#include "model/order.h"

static bool keys_equal(const lp_sort_key *a, const lp_sort_key *b)
{
    return a->field_id == b->field_id && a->transform.kind == b->transform.kind &&
           a->transform.width == b->transform.width && a->descending == b->descending &&
           a->nulls_last == b->nulls_last;
}

bool lp_order_equals(const lp_order *a, const lp_order *b)
{
    bool equal = a->key_count == b->key_count && (a->kind == b->kind || a->key_count < 2);
    for (size_t i = 0; equal && i < a->key_count; i++) {
        equal = keys_equal(&a->keys[i], &b->keys[i]);
    }
    return equal;
}

static bool has_order(const lp_type *type)
{
    return lp_type_value_kind(type) != LP_VALUE_NULL && type->kind != LP_TYPE_GEOMETRY &&
           type->kind != LP_TYPE_GEOGRAPHY;
}

bool lp_field_is_orderable(const lp_field *schema, int32_t id)
{
    for (size_t i = 0; i < schema->child_count; i++) {
        const lp_field *child = &schema->children[i];
        if (child->id == id) {
            return has_order(&child->type);
        }
        if (child->type.kind == LP_TYPE_STRUCT && lp_field_is_orderable(child, id)) {
            return true;
        }
    }
    return false;
}
