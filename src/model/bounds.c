#include "model/bounds.h"

lp_cursor lp_bound_cut_lower(lp_cursor value, lp_cut how, size_t limit)
{
    if (value.len <= limit) {
        return value;
    }
    if (how == LP_CUT_CHARACTERS) {
        return lp_utf8_prefix(value, limit);
    }
    while (how == LP_CUT_TEXT_BYTES && limit > 0 && lp_utf8_continues(value.data[limit])) {
        limit--;
    }
    return lp_cursor_of(value.data, limit);
}

static bool round_bytes_up(lp_cursor prefix, lp_buffer *out)
{
    for (size_t i = prefix.len; i-- > 0;) {
        if (prefix.data[i] != 0xff) {
            lp_buffer_append(out, prefix.data, i);
            lp_buffer_byte(out, prefix.data[i] + 1);
            return true;
        }
    }
    return false;
}

/* Raises the last character that can be raised, and drops those after it. */
static bool round_text_up(lp_cursor prefix, size_t most_bytes, lp_buffer *out)
{
    if (!lp_utf8_is_valid(prefix)) {
        return false;
    }
    for (size_t i = prefix.len; i-- > 0;) {
        uint32_t last;
        const size_t length = lp_utf8_decode(lp_cursor_of(prefix.data + i, prefix.len - i), &last);
        if (length == 0 || last == LP_LAST_CODE_POINT) {
            continue;
        }
        const bool grows = last == 0x7f || last == 0x7ff || last == 0xffff;
        if (i + length + grows <= most_bytes) {
            lp_buffer_append(out, prefix.data, i);
            lp_utf8_append(last + 1 == LP_FIRST_SURROGATE ? LP_LAST_SURROGATE + 1 : last + 1, out);
            return true;
        }
    }
    return false;
}

bool lp_bound_cut_upper(lp_cursor value, lp_cut how, size_t limit, lp_buffer *out)
{
    const lp_cursor prefix = lp_bound_cut_lower(value, how, limit);
    if (prefix.len == value.len) {
        const bool is_valid = how == LP_CUT_BYTES || lp_utf8_is_valid(value);
        lp_buffer_append(out, value.data, is_valid ? value.len : 0);
        return is_valid;
    }
    if (how == LP_CUT_BYTES) {
        return round_bytes_up(prefix, out);
    }
    return round_text_up(prefix, how == LP_CUT_TEXT_BYTES ? limit : SIZE_MAX, out);
}
