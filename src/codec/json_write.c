/*
 * json_write.c: a JSON tree as text.
 */
#include "codec/json.h"

#include "base/ascii.h"
#include "base/utf8.h"

/* How many leading bytes can be written as they are. */
static size_t plain_length(lp_cursor text)
{
    size_t at = 0;
    while (at < text.len) {
        const uint8_t byte = text.data[at];
        size_t length = byte >= ' ' && byte != '"' && byte != '\\';
        if (byte >= 0x80) {
            uint32_t code_point;
            length = lp_utf8_decode(lp_cursor_of(text.data + at, text.len - at), &code_point);
        }
        if (length == 0) {
            break;
        }
        at += length;
    }
    return at;
}

static void write_escape(uint8_t byte, lp_buffer *out)
{
    static const char short_forms[0x80] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't',
    };
    if (byte >= 0x80) {
        lp_utf8_append(0xfffd, out);
    } else if (short_forms[byte]) {
        const char escape[] = {'\\', short_forms[byte]};
        lp_buffer_append(out, escape, sizeof escape);
    } else {
        lp_buffer_format(out, "\\u%04x", byte);
    }
}

void lp_json_write_string(lp_cursor text, lp_buffer *out)
{
    lp_buffer_byte(out, '"');
    while (text.len > 0) {
        const size_t plain = plain_length(text);
        lp_buffer_append(out, text.data, plain);
        lp_cursor_skip(&text, plain);
        if (text.len > 0) {
            write_escape(text.data[0], out);
            lp_cursor_skip(&text, 1);
        }
    }
    lp_buffer_byte(out, '"');
}

static void break_line(lp_json_style style, int depth, lp_buffer *out)
{
    if (style == LP_JSON_INDENTED) {
        lp_buffer_format(out, "\n%*s", 2 * depth, "");
    }
}

static void write_value(const lp_json *value, lp_json_style style, int depth, lp_buffer *out);

static void write_container(const lp_json *value, lp_json_style style, int depth, lp_buffer *out)
{
    const bool is_object = value->kind == LP_JSON_OBJECT;
    lp_buffer_byte(out, is_object ? '{' : '[');
    for (size_t i = 0; i < value->members.count; i++) {
        const lp_json_member *member = &value->members.items[i];
        if (i > 0) {
            lp_buffer_byte(out, ',');
        }
        break_line(style, depth + 1, out);
        if (is_object) {
            lp_json_write_string(lp_cursor_of_text(member->key), out);
            lp_buffer_text(out, style == LP_JSON_INDENTED ? ": " : ":");
        }
        write_value(member->value, style, depth + 1, out);
    }
    if (value->members.count > 0) {
        break_line(style, depth, out);
    }
    lp_buffer_byte(out, is_object ? '}' : ']');
}

/* Recursion is as deep as the tree, which the parser bounds. */
static void write_value(const lp_json *value, lp_json_style style, int depth, lp_buffer *out)
{
    switch (value->kind) {
    case LP_JSON_NULL:
        lp_buffer_text(out, "null");
        break;
    case LP_JSON_BOOLEAN:
        lp_buffer_text(out, value->boolean ? "true" : "false");
        break;
    case LP_JSON_NUMBER:
        lp_buffer_append(out, value->text, value->length);
        break;
    case LP_JSON_STRING:
        lp_json_write_string(lp_cursor_of(value->text, value->length), out);
        break;
    case LP_JSON_ARRAY:
    case LP_JSON_OBJECT:
        write_container(value, style, depth, out);
        break;
    }
}

lp_status lp_json_write(const lp_json *value, lp_json_style style, lp_buffer *out, lp_error *err)
{
    LP_TRY(lp_json_check(value, err));
    write_value(value, style, 0, out);
    return lp_buffer_check(out, err);
}
