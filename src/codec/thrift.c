#include "codec/thrift.h"

enum { LONG_LIST = 15 };

void lp_thrift_reject(lp_thrift_reader *in)
{
    in->malformed = true;
    in->rest.len = 0;
}

static inline lp_cursor take(lp_thrift_reader *in, uint64_t length)
{
    if (length > in->rest.len) {
        lp_thrift_reject(in);
        return (lp_cursor){0};
    }
    const lp_cursor taken = lp_cursor_of(in->rest.data, length);
    in->rest.data += length;
    in->rest.len -= length;
    return taken;
}

static inline uint8_t take_byte(lp_thrift_reader *in)
{
    const lp_cursor byte = take(in, 1);
    return byte.len ? byte.data[0] : 0;
}

static inline uint64_t take_varint(lp_thrift_reader *in)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = take_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    lp_thrift_reject(in);
    return 0;
}

static inline bool expect(lp_thrift_reader *in, bool condition)
{
    if (!condition) {
        lp_thrift_reject(in);
    }
    return condition;
}

bool lp_thrift_next(lp_thrift_reader *in, lp_thrift_field *field)
{
    const uint8_t header = take_byte(in);
    field->type = header & 0x0f;
    if (field->type == LP_THRIFT_STOP) {
        return false;
    }
    const int step = header >> 4;
    field->id = (int16_t)(step ? field->id + step : lp_zigzag_decode(take_varint(in)));
    return !in->malformed;
}

bool lp_thrift_bool(lp_thrift_reader *in, lp_thrift_type type)
{
    expect(in, type == LP_THRIFT_TRUE || type == LP_THRIFT_FALSE);
    return type == LP_THRIFT_TRUE;
}

int64_t lp_thrift_i64(lp_thrift_reader *in, lp_thrift_type type)
{
    if (type == LP_THRIFT_I8) {
        return (int8_t)take_byte(in);
    }
    expect(in, type >= LP_THRIFT_I16 && type <= LP_THRIFT_I64);
    return lp_zigzag_decode(take_varint(in));
}

int32_t lp_thrift_i32(lp_thrift_reader *in, lp_thrift_type type)
{
    const int64_t value = lp_thrift_i64(in, type);
    return expect(in, value >= INT32_MIN && value <= INT32_MAX) ? (int32_t)value : 0;
}

lp_cursor lp_thrift_binary(lp_thrift_reader *in, lp_thrift_type type)
{
    expect(in, type == LP_THRIFT_BINARY);
    return take(in, take_varint(in));
}

bool lp_thrift_struct(lp_thrift_reader *in, lp_thrift_type type)
{
    return expect(in, type == LP_THRIFT_STRUCT);
}

static size_t take_list_header(lp_thrift_reader *in, lp_thrift_type *item)
{
    const uint8_t header = take_byte(in);
    const uint64_t count = header >> 4 == LONG_LIST ? take_varint(in) : header >> 4;
    *item = header & 0x0f;
    return expect(in, count <= in->rest.len) ? count : 0;
}

size_t lp_thrift_struct_list(lp_thrift_reader *in, lp_thrift_type type)
{
    expect(in, type == LP_THRIFT_LIST);
    lp_thrift_type item;
    const size_t count = take_list_header(in, &item);
    return count > 0 && lp_thrift_struct(in, item) ? count : 0;
}

static void skip_container(lp_thrift_reader *in, lp_thrift_type type, int depth);

static inline void skip_value(lp_thrift_reader *in, lp_thrift_type type, int depth)
{
    switch (type) {
    case LP_THRIFT_TRUE:
    case LP_THRIFT_FALSE:
        break;
    case LP_THRIFT_I8:
        take(in, 1);
        break;
    case LP_THRIFT_I16:
    case LP_THRIFT_I32:
    case LP_THRIFT_I64:
        take_varint(in);
        break;
    case LP_THRIFT_DOUBLE:
        take(in, 8);
        break;
    case LP_THRIFT_UUID:
        take(in, 16);
        break;
    case LP_THRIFT_BINARY:
        take(in, take_varint(in));
        break;
    default:
        skip_container(in, type, depth + 1);
    }
}

/* A boolean is part of a field's header, but takes a byte as an item. */
static inline void skip_item(lp_thrift_reader *in, lp_thrift_type type, int depth)
{
    skip_value(in, type == LP_THRIFT_TRUE || type == LP_THRIFT_FALSE ? LP_THRIFT_I8 : type, depth);
}

static void skip_container(lp_thrift_reader *in, lp_thrift_type type, int depth)
{
    if (!expect(in, depth <= LP_THRIFT_MAX_DEPTH)) {
        in->too_deep = true;
        return;
    }
    if (type == LP_THRIFT_STRUCT) {
        lp_thrift_field field = {0};
        while (lp_thrift_next(in, &field)) {
            skip_value(in, field.type, depth);
        }
    } else if (type == LP_THRIFT_LIST || type == LP_THRIFT_SET) {
        lp_thrift_type item;
        for (size_t left = take_list_header(in, &item); left > 0 && !in->malformed; left--) {
            skip_item(in, item, depth);
        }
    } else if (expect(in, type == LP_THRIFT_MAP)) {
        uint64_t left = take_varint(in);
        const uint8_t types = left > 0 ? take_byte(in) : 0;
        for (; left > 0 && !in->malformed; left--) {
            skip_item(in, types >> 4, depth);
            skip_item(in, types & 0x0f, depth);
        }
    }
}

void lp_thrift_skip(lp_thrift_reader *in, lp_thrift_type type)
{
    skip_value(in, type, 0);
}

void lp_thrift_end(lp_thrift_writer *writer)
{
    lp_buffer_byte(writer->out, LP_THRIFT_STOP);
}

void lp_thrift_put_header(lp_thrift_writer *writer, int id, lp_thrift_type type)
{
    const int step = id - writer->last_id;
    if (step > 0 && step <= 15) {
        lp_buffer_byte(writer->out, (uint8_t)(step << 4 | (int)type));
    } else {
        lp_buffer_byte(writer->out, (uint8_t)type);
        lp_thrift_item_integer(writer->out, id);
    }
    writer->last_id = id;
}

void lp_thrift_put_bool(lp_thrift_writer *writer, int id, bool value)
{
    lp_thrift_put_header(writer, id, value ? LP_THRIFT_TRUE : LP_THRIFT_FALSE);
}

void lp_thrift_put_i32(lp_thrift_writer *writer, int id, int32_t value)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_I32);
    lp_thrift_item_integer(writer->out, value);
}

void lp_thrift_put_i64(lp_thrift_writer *writer, int id, int64_t value)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_I64);
    lp_thrift_item_integer(writer->out, value);
}

void lp_thrift_put_binary(lp_thrift_writer *writer, int id, lp_cursor value)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_BINARY);
    lp_thrift_item_binary(writer->out, value);
}

void lp_thrift_put_text(lp_thrift_writer *writer, int id, const char *value)
{
    lp_thrift_put_binary(writer, id, lp_cursor_of_text(value));
}

lp_thrift_writer lp_thrift_put_struct(lp_thrift_writer *writer, int id)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_STRUCT);
    return lp_thrift_begin(writer->out);
}

void lp_thrift_put_choice(lp_thrift_writer *writer, int id, int choice)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_STRUCT);
    lp_thrift_item_choice(writer->out, choice);
}

void lp_thrift_put_list(lp_thrift_writer *writer, int id, lp_thrift_type item, size_t count)
{
    lp_thrift_put_header(writer, id, LP_THRIFT_LIST);
    lp_buffer_byte(writer->out, (uint8_t)(LP_MIN(count, LONG_LIST) << 4 | item));
    if (count >= LONG_LIST) {
        lp_buffer_varint(writer->out, count);
    }
}

void lp_thrift_item_bool(lp_buffer *out, bool value)
{
    lp_buffer_byte(out, value ? LP_THRIFT_TRUE : LP_THRIFT_FALSE);
}

void lp_thrift_item_integer(lp_buffer *out, int64_t value)
{
    lp_buffer_varint(out, lp_zigzag_encode(value));
}

void lp_thrift_item_binary(lp_buffer *out, lp_cursor value)
{
    lp_buffer_varint(out, value.len);
    lp_buffer_append(out, value.data, value.len);
}

void lp_thrift_item_choice(lp_buffer *out, int choice)
{
    lp_thrift_writer choices = lp_thrift_begin(out);
    lp_thrift_writer member = lp_thrift_put_struct(&choices, choice);
    lp_thrift_end(&member);
    lp_thrift_end(&choices);
}
