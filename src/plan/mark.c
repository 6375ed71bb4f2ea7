#include "plan/mark.h"

#include <stdio.h>

#include "base/ascii.h"
#include "codec/murmur.h"

static const char SCHEME[] = "lp1-";

enum { FINGERPRINT_DIGITS = 8, MOST_LEVEL_DIGITS = 6 };

static uint32_t mix(uint32_t hash, uint32_t word)
{
    uint8_t bytes[sizeof(uint64_t)];
    lp_store_u64(bytes, (uint64_t)hash << 32 | word);
    return lp_murmur3(lp_cursor_of(bytes, sizeof bytes));
}

/* A field's `id` may be invented, and shift when a column is added. What files store does not. */
static uint32_t mix_column(uint32_t hash, const lp_field *schema, int32_t id)
{
    for (const lp_field *field = schema; (field = lp_field_child_toward(field, id));) {
        hash = mix(hash, field->stored_id != LP_NO_ID
                             ? (uint32_t)field->stored_id
                             : lp_murmur3(lp_cursor_of_text(field->stored_name)));
    }
    return hash;
}

uint32_t lp_order_fingerprint(const lp_order *order, const lp_field *schema)
{
    uint32_t hash = mix(0, lp_order_is_lexical(order) ? LP_ORDER_LEXICAL : order->kind);
    for (size_t i = 0; i < order->key_count; i++) {
        const lp_sort_key *key = &order->keys[i];
        hash = mix_column(hash, schema, key->field_id);
        hash = mix(mix(hash, key->transform.kind), (uint32_t)key->transform.width);
        hash = mix(hash, (uint32_t)key->descending << 1 | (uint32_t)key->nulls_last);
    }
    return hash;
}

uint32_t lp_dynamic_fingerprint(const lp_order *order, const lp_field *schema)
{
    return mix_column(UINT32_MAX, schema, order->keys[0].field_id);
}

const char *lp_mark_format(uint32_t fingerprint, int level, lp_arena *arena)
{
    return level == LP_STANDING_ALONE
               ? lp_arena_format(arena, "%s%08" PRIx32 "-v-", SCHEME, fingerprint)
               : lp_arena_format(arena, "%s%08" PRIx32 "-%d-", SCHEME, fingerprint, level);
}

int lp_mark_read(const lp_data_file *file, uint32_t fingerprint)
{
    char start[sizeof SCHEME + FINGERPRINT_DIGITS + 1];
    snprintf(start, sizeof start, "%s%08" PRIx32 "-", SCHEME, fingerprint);
    const char *slash = strrchr(file->location, '/');
    const char *name = slash ? slash + 1 : file->location;
    if (!lp_starts_with(name, start)) {
        return LP_UNMARKED;
    }
    const char *rest = name + strlen(start);
    if (lp_starts_with(rest, "v-")) {
        return LP_STANDING_ALONE;
    }
    int level = 0;
    size_t digits = 0;
    for (; digits < MOST_LEVEL_DIGITS && lp_is_digit(rest[digits]); digits++) {
        level = 10 * level + (rest[digits] - '0');
    }
    return digits > 0 && rest[digits] == '-' ? level : LP_UNMARKED;
}
