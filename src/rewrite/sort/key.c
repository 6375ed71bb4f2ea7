#include "rewrite/sort/key.h"

#include <math.h>
#include <stdlib.h>

#include "rewrite/convert.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { NULL_FIRST, HAS_VALUE, NULL_LAST };

/* In bytes, a zero is followed by ESCAPED_ZERO; two zeros end them. */
enum { ESCAPED_ZERO = 0xff };

static size_t width_of(const lp_type *type)
{
    const lp_value_kind kind = lp_type_value_kind(type);
    if (kind == LP_VALUE_BYTES) {
        return 0;
    }
    return 1 + (kind == LP_VALUE_DECIMAL ? sizeof(lp_int128) : sizeof(uint64_t));
}

bool lp_key_field_find(const lp_pq_schema *schema, lp_sort_key key, lp_key_field *out)
{
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const lp_pq_node *leaf = schema->leaves[i];
        if (leaf->field && leaf->field->id == key.field_id && leaf->repetition_level == 0) {
            const lp_type type = lp_transform_result_type(key.transform, &leaf->field->type);
            *out = (lp_key_field){.key = key, .leaf = leaf, .width = width_of(&type)};
            return true;
        }
    }
    return false;
}

/* ---- Encoding ---- */

static inline uint64_t ordered_integer(int64_t integer)
{
    return (uint64_t)integer ^ SIGN_BIT;
}

static inline uint64_t ordered_real(double real)
{
    const uint64_t bits = lp_load_u64(&real);
    return isnan(real) ? UINT64_MAX : bits ^ (bits & SIGN_BIT ? UINT64_MAX : SIGN_BIT);
}

static inline void store_word(const lp_key_field *field, uint64_t word, uint8_t *to)
{
    lp_store_u64(to, __builtin_bswap64(field->key.descending ? ~word : word));
}

static uint8_t null_mark(const lp_key_field *field)
{
    return field->key.nulls_last ? NULL_LAST : NULL_FIRST;
}

static void store_number(const lp_key_field *field, const lp_value *value, uint8_t *to)
{
    to[0] = HAS_VALUE;
    if (value->kind == LP_VALUE_INTEGER) {
        store_word(field, ordered_integer(value->integer), to + 1);
    } else if (value->kind == LP_VALUE_REAL) {
        store_word(field, ordered_real(value->real), to + 1);
    } else if (value->kind == LP_VALUE_DECIMAL) {
        store_word(field, ordered_integer((int64_t)(value->decimal >> 64)), to + 1);
        store_word(field, (uint64_t)value->decimal, to + 1 + sizeof(uint64_t));
    } else {
        memset(to, 0, field->width);
        to[0] = null_mark(field);
    }
}

/* Returns the length. `to` has room for twice the bytes, and three more. */
static size_t store_bytes(const lp_key_field *field, const lp_value *value, uint8_t *to)
{
    if (value->kind == LP_VALUE_NULL) {
        to[0] = null_mark(field);
        return 1;
    }
    const lp_cursor bytes = value->bytes;
    size_t length = 0;
    to[length++] = HAS_VALUE;
    if (bytes.len > 0 && !memchr(bytes.data, 0, bytes.len)) {
        memcpy(to + length, bytes.data, bytes.len);
        length += bytes.len;
    } else {
        for (size_t i = 0; i < bytes.len; i++) {
            to[length] = bytes.data[i];
            to[length + 1] = ESCAPED_ZERO;
            length += bytes.data[i] ? 1 : 2;
        }
    }
    to[length++] = 0;
    to[length++] = 0;
    for (size_t i = 1; field->key.descending && i < length; i++) {
        to[i] = (uint8_t)~to[i];
    }
    return length;
}

void lp_key_encode(const lp_key_field *field, const lp_value *value, lp_pq_value_buffer *out)
{
    const lp_value result =
        lp_transform_apply(field->key.transform, &field->leaf->field->type, value);
    const size_t bytes = result.kind == LP_VALUE_BYTES ? result.bytes.len : 0;
    uint8_t *to = lp_buffer_reserve(&out->data, field->width ? field->width : 4 + 2 * bytes + 3);
    if (!to) {
        return;
    }
    out->count++;
    if (field->width) {
        store_number(field, &result, to);
        out->data.len += field->width;
    } else {
        const size_t length = store_bytes(field, &result, to + 4);
        lp_store_u32(to, (uint32_t)length);
        lp_buffer_u32(&out->offsets, (uint32_t)out->data.len);
        out->data.len += 4 + length;
    }
}

lp_value lp_key_source(const lp_key_field *field, const lp_part *part, const lp_held_column *column,
                       size_t row)
{
    return lp_part_has_value(part, column, row)
               ? lp_value_from_stored(field->leaf, lp_part_value(part, column, row))
               : (lp_value){0};
}

/* The common keys, whose stored form needs no more than a change of bits. */
static bool is_plain_number(const lp_key_field *field)
{
    const lp_pq_physical physical = field->leaf->physical;
    return field->key.transform.kind == LP_TRANSFORM_IDENTITY &&
           field->width == 1 + sizeof(uint64_t) && !field->leaf->logical.is_unsigned &&
           field->leaf->logical.unit != LP_PQ_MILLIS &&
           (physical == LP_PQ_INT32 || physical == LP_PQ_INT64 || physical == LP_PQ_DOUBLE);
}

static inline uint64_t ordered_stored(lp_pq_physical physical, const uint8_t *stored)
{
    if (physical == LP_PQ_DOUBLE) {
        double real;
        memcpy(&real, stored, sizeof real);
        return ordered_real(real);
    }
    return ordered_integer(physical == LP_PQ_INT64 ? (int64_t)lp_load_u64(stored)
                                                   : (int32_t)lp_load_u32(stored));
}

static void encode_plain_numbers(lp_key_field field, lp_part part, const lp_held_column *column,
                                 uint8_t *to)
{
    const lp_pq_physical physical = field.leaf->physical;
    for (size_t row = 0; row < part.shape.rows; row++, to += field.width) {
        if (lp_part_has_value(&part, column, row)) {
            to[0] = HAS_VALUE;
            store_word(&field, ordered_stored(physical, lp_part_address(&part, column, row)),
                       to + 1);
        } else {
            to[0] = null_mark(&field);
            lp_store_u64(to + 1, 0);
        }
    }
}

void lp_key_encode_part(const lp_key_field *field, const lp_part *part,
                        const lp_held_column *column, lp_pq_value_buffer *out)
{
    lp_pq_value_buffer_clear(out, field->width);
    if (!is_plain_number(field)) {
        for (size_t row = 0; row < part->shape.rows; row++) {
            const lp_value value = lp_key_source(field, part, column, row);
            lp_key_encode(field, &value, out);
        }
    } else if (lp_buffer_resize(&out->data, part->shape.rows, field->width)) {
        encode_plain_numbers(*field, *part, column, out->data.data);
        out->count = part->shape.rows;
    }
}

/* ---- Reading ---- */

size_t lp_key_length(const lp_key_field *field, lp_cursor bytes)
{
    if (field->width > 0 || bytes.len == 0 || bytes.data[0] != HAS_VALUE) {
        return LP_MIN(LP_MAX(field->width, 1), bytes.len);
    }
    const uint8_t zero = field->key.descending ? UINT8_MAX : 0;
    for (size_t i = 1; i + 1 < bytes.len; i++) {
        if (bytes.data[i] == zero && bytes.data[i + 1] == zero) {
            return i + 2;
        }
    }
    return bytes.len;
}

size_t lp_key_shared_length(lp_cursor a, lp_cursor b)
{
    size_t length = 0;
    while (length < a.len && length < b.len && a.data[length] == b.data[length]) {
        length++;
    }
    return length;
}

lp_status lp_keys_list(lp_pq_value_buffer *buffer, lp_cursor **out, lp_error *err)
{
    lp_pq_values keys;
    LP_TRY(lp_pq_value_buffer_view(buffer, &keys, err));
    LP_TRY_ALLOC(*out = lp_alloc(keys.count * sizeof **out), err);
    for (size_t i = 0; i < keys.count; i++) {
        (*out)[i] = lp_pq_value_at(&keys, i);
    }
    return LP_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return lp_cursor_compare(*(const lp_cursor *)a, *(const lp_cursor *)b);
}

void lp_keys_sort(lp_cursor *keys, size_t count)
{
    if (count > 1) {
        qsort(keys, count, sizeof *keys, compare_keys);
    }
}

/* How many keys compare with the prefix as less than `sign`. */
static size_t count_below(const lp_cursor *keys, size_t count, lp_cursor prefix, int sign)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (lp_key_compare_prefix(keys[middle], prefix) < sign) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

size_t lp_keys_before(const lp_cursor *keys, size_t count, lp_cursor prefix)
{
    return count_below(keys, count, prefix, 0);
}

size_t lp_keys_through(const lp_cursor *keys, size_t count, lp_cursor prefix)
{
    return count_below(keys, count, prefix, 1);
}
