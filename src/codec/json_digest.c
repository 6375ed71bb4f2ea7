#include "codec/json_digest.h"

#include <xxhash.h>

uint64_t lp_json_digest(const lp_json *value)
{
    if (!value || value->kind == LP_JSON_NULL || value->kind == LP_JSON_BOOLEAN) {
        return value && value->kind == LP_JSON_BOOLEAN ? 1 + value->boolean : 0;
    }
    if (value->kind == LP_JSON_NUMBER || value->kind == LP_JSON_STRING) {
        return XXH64(value->text, value->length, value->kind);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < value->members.count; i++) {
        const lp_json_member *member = &value->members.items[i];
        const uint64_t inner = lp_json_digest(member->value);
        sum += member->key ? XXH64(member->key, strlen(member->key), inner)
                           : XXH64(&i, sizeof i, inner);
    }
    return XXH64(&sum, sizeof sum, value->kind);
}
