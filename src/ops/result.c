#include "ops/result.h"

#include "table/table.h"

_Static_assert(LP_VERSION_NONE == LP_UNKNOWN, "both are reported as null");

void lp_result_set_known(lp_arena *arena, lp_json *object, const char *key, int64_t value)
{
    lp_json_set(arena, object, key,
                value == LP_UNKNOWN ? lp_json_null(arena) : lp_json_integer(arena, value));
}

void lp_result_set_time(lp_arena *arena, lp_json *object, const char *key, int64_t milliseconds)
{
    int64_t micros;
    if (milliseconds == LP_UNKNOWN || __builtin_mul_overflow(milliseconds, 1000, &micros)) {
        lp_json_set(arena, object, key, lp_json_null(arena));
        return;
    }
    const lp_type instant = {.kind = LP_TYPE_TIMESTAMP, .utc = true};
    const lp_value value = lp_value_integer(micros);
    lp_buffer text = {0};
    lp_value_format(&instant, &value, &text);
    lp_result_take_text(arena, object, key, &text);
}

void lp_result_take_text(lp_arena *arena, lp_json *object, const char *key, lp_buffer *text)
{
    lp_json_set(arena, object, key,
                text->failed ? NULL : lp_json_string(arena, lp_buffer_bytes(text)));
    lp_buffer_release(text);
}

void lp_result_set_partition(lp_arena *arena, lp_json *object, const lp_partition *partition)
{
    lp_buffer text = {0};
    lp_partition_format(partition, &text);
    lp_result_take_text(arena, object, "partition", &text);
}

int64_t lp_result_sum(int64_t sum, int64_t part)
{
    if (sum < 0 || part < 0) {
        return LP_UNKNOWN;
    }
    return part > INT64_MAX - sum ? INT64_MAX : sum + part;
}
