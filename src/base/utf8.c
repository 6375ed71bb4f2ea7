#include "base/utf8.h"

size_t lp_utf8_decode(lp_cursor text, uint32_t *code_point)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.len == 0) {
        return 0;
    }
    const uint8_t lead = text.data[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || length > text.len) {
        return 0;
    }
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!lp_utf8_continues(text.data[i])) {
            return 0;
        }
        value = value << 6 | (text.data[i] & 0x3fU);
    }
    if (value < least_of_length[length] || value > LP_LAST_CODE_POINT ||
        (value >= LP_FIRST_SURROGATE && value <= LP_LAST_SURROGATE)) {
        return 0;
    }
    *code_point = value;
    return length;
}

void lp_utf8_append(uint32_t code_point, lp_buffer *out)
{
    static const uint8_t lead_marks[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    lp_buffer_byte(out, (uint8_t)(lead_marks[following] | code_point >> (6 * following)));
    while (following-- > 0) {
        lp_buffer_byte(out, (uint8_t)(0x80 | ((code_point >> (6 * following)) & 0x3f)));
    }
}

bool lp_utf8_is_valid(lp_cursor text)
{
    for (size_t at = 0; at < text.len;) {
        uint32_t code_point;
        const size_t length =
            lp_utf8_decode(lp_cursor_of(text.data + at, text.len - at), &code_point);
        if (length == 0) {
            return false;
        }
        at += length;
    }
    return true;
}

lp_cursor lp_utf8_skip_mark(lp_cursor text)
{
    const bool marked = text.len >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0;
    return marked ? lp_cursor_of(text.data + 3, text.len - 3) : text;
}

lp_cursor lp_utf8_prefix(lp_cursor text, size_t count)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!lp_utf8_continues(text.data[i]) && count-- == 0) {
            return lp_cursor_of(text.data, i);
        }
    }
    return text;
}

size_t lp_utf8_count(lp_cursor text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) {
        count += !lp_utf8_continues(text.data[i]);
    }
    return count;
}

lp_text_position lp_utf8_locate(lp_cursor text, size_t offset)
{
    lp_text_position position = {.line = 1, .column = 1};
    for (size_t i = 0; i < offset && i < text.len; i++) {
        if (text.data[i] == '\n') {
            position = (lp_text_position){.line = position.line + 1, .column = 1};
        } else {
            position.column += !lp_utf8_continues(text.data[i]);
        }
    }
    return position;
}
