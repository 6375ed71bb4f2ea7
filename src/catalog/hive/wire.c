#include "catalog/hive/wire.h"

#include "base/ascii.h"
#include "base/limit.h"

enum { FIELD_HEADER = 3, LIST_HEADER = 5, MAP_HEADER = 6, LENGTH_SIZE = 4 };

static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

/* Zero unless the type has one size. */
static size_t size_of(uint8_t type)
{
    static const uint8_t SIZES[] = {[LP_WIRE_BOOL] = 1, [LP_WIRE_BYTE] = 1, [LP_WIRE_DOUBLE] = 8,
                                    [LP_WIRE_I16] = 2,  [LP_WIRE_I32] = 4,  [LP_WIRE_I64] = 8};
    return type < LP_COUNT(SIZES) ? SIZES[type] : 0;
}

static lp_wire_fit skip_bytes(lp_cursor *in, uint64_t count)
{
    if (count > in->len) {
        return count > LP_LARGEST_REPLY ? LP_WIRE_TOO_LARGE : LP_WIRE_SHORT;
    }
    lp_cursor_skip(in, (size_t)count);
    return LP_WIRE_WHOLE;
}

static lp_wire_fit skip(lp_cursor *in, uint8_t type, int depth);

static lp_wire_fit skip_struct(lp_cursor *in, int depth)
{
    lp_wire_fit fit = LP_WIRE_WHOLE;
    while (fit == LP_WIRE_WHOLE && !lp_cursor_accept(in, LP_WIRE_STOP)) {
        const uint8_t *header = in->data;
        fit = skip_bytes(in, FIELD_HEADER);
        fit = fit == LP_WIRE_WHOLE ? skip(in, header[0], depth + 1) : fit;
    }
    return fit;
}

/* A list's header names one type, and a map's two. */
static lp_wire_fit skip_items(lp_cursor *in, size_t type_count, int depth)
{
    const uint8_t *header = in->data;
    lp_wire_fit fit = skip_bytes(in, type_count + LENGTH_SIZE);
    const uint64_t count = fit == LP_WIRE_WHOLE ? load(header + type_count, LENGTH_SIZE) : 0;
    if (count > LP_LARGEST_REPLY) {
        return LP_WIRE_TOO_LARGE;
    }
    for (uint64_t i = 0; fit == LP_WIRE_WHOLE && i < count * type_count; i++) {
        fit = skip(in, header[i % type_count], depth + 1);
    }
    return fit;
}

static lp_wire_fit skip(lp_cursor *in, uint8_t type, int depth)
{
    if (depth > LP_WIRE_MAX_DEPTH) {
        return LP_WIRE_TOO_DEEP;
    }
    switch (type) {
    case LP_WIRE_STRING:
        return in->len < LENGTH_SIZE ? LP_WIRE_SHORT
                                     : skip_bytes(in, LENGTH_SIZE + load(in->data, LENGTH_SIZE));
    case LP_WIRE_STRUCT:
        return skip_struct(in, depth);
    case LP_WIRE_MAP:
        return skip_items(in, 2, depth);
    case LP_WIRE_SET:
    case LP_WIRE_LIST:
        return skip_items(in, 1, depth);
    default:
        return size_of(type) ? skip_bytes(in, size_of(type)) : LP_WIRE_MALFORMED;
    }
}

lp_wire_fit lp_wire_take(lp_cursor *in, uint8_t type, lp_wire_value *out)
{
    const lp_cursor start = *in;
    const lp_wire_fit fit = skip(in, type, 0);
    *out = fit == LP_WIRE_WHOLE
               ? (lp_wire_value){type, lp_cursor_of(start.data, start.len - in->len)}
               : (lp_wire_value){0};
    return fit;
}

static lp_cursor fields_of(lp_wire_value structure)
{
    return structure.type == LP_WIRE_STRUCT ? structure.bytes : (lp_cursor){0};
}

static bool next_field(lp_cursor *fields, int *id, lp_wire_value *value)
{
    const uint8_t *header = fields->data;
    if (fields->len < FIELD_HEADER || header[0] == LP_WIRE_STOP) {
        return false;
    }
    lp_cursor_skip(fields, FIELD_HEADER);
    *id = (int)load(header + 1, 2);
    return lp_wire_take(fields, header[0], value) == LP_WIRE_WHOLE;
}

lp_wire_value lp_wire_field(lp_wire_value structure, int id)
{
    int found;
    lp_wire_value value;
    for (lp_cursor fields = fields_of(structure); next_field(&fields, &found, &value);) {
        if (found == id) {
            return value;
        }
    }
    return (lp_wire_value){0};
}

lp_wire_value lp_wire_first_field(lp_wire_value structure, int *id)
{
    lp_cursor fields = fields_of(structure);
    lp_wire_value value = {0};
    *id = 0;
    next_field(&fields, id, &value);
    return value;
}

int64_t lp_wire_integer(lp_wire_value value)
{
    return (int64_t)load(value.bytes.data, size_of(value.type));
}

static lp_cursor after(lp_wire_value value, size_t header)
{
    return lp_cursor_of(value.bytes.data + header, value.bytes.len - header);
}

lp_cursor lp_wire_string(lp_wire_value value)
{
    return value.type == LP_WIRE_STRING ? after(value, LENGTH_SIZE) : lp_cursor_of_text("");
}

const char *lp_wire_text(lp_wire_value structure, int id, lp_arena *arena)
{
    return lp_arena_copy(arena, lp_wire_string(lp_wire_field(structure, id)));
}

lp_cursor lp_wire_items(lp_wire_value list, uint8_t item_type)
{
    const bool fits = list.type == LP_WIRE_LIST && list.bytes.data[0] == item_type;
    return fits ? after(list, LIST_HEADER) : (lp_cursor){0};
}

bool lp_wire_read_map(lp_wire_value map, lp_arena *arena, lp_properties *out)
{
    if (map.type != LP_WIRE_MAP || map.bytes.data[0] != LP_WIRE_STRING ||
        map.bytes.data[1] != LP_WIRE_STRING) {
        return true;
    }
    lp_cursor items = after(map, MAP_HEADER);
    lp_wire_value key;
    lp_wire_value value;
    while (lp_wire_take(&items, LP_WIRE_STRING, &key) == LP_WIRE_WHOLE &&
           lp_wire_take(&items, LP_WIRE_STRING, &value) == LP_WIRE_WHOLE) {
        const lp_property entry = {lp_arena_copy(arena, lp_wire_string(key)),
                                   lp_arena_copy(arena, lp_wire_string(value))};
        if (!entry.key || !entry.value || !LP_PUSH(arena, out, entry)) {
            return false;
        }
    }
    return true;
}

void lp_wire_put_number(lp_buffer *out, int64_t value, size_t size)
{
    while (size-- > 0) {
        lp_buffer_byte(out, (uint8_t)((uint64_t)value >> 8 * size));
    }
}

void lp_wire_put_text(lp_buffer *out, const char *text)
{
    lp_wire_put_number(out, (int64_t)strlen(text), LENGTH_SIZE);
    lp_buffer_text(out, text);
}

static void begin_field(lp_buffer *out, int id, uint8_t type)
{
    lp_buffer_byte(out, type);
    lp_wire_put_number(out, id, 2);
}

void lp_wire_integer_field(lp_buffer *out, int id, lp_wire_type type, int64_t value)
{
    begin_field(out, id, type);
    lp_wire_put_number(out, value, size_of(type));
}

void lp_wire_text_field(lp_buffer *out, int id, const char *text)
{
    begin_field(out, id, LP_WIRE_STRING);
    lp_wire_put_text(out, text);
}

void lp_wire_map_field(lp_buffer *out, int id, const lp_properties *map)
{
    begin_field(out, id, LP_WIRE_MAP);
    lp_buffer_byte(out, LP_WIRE_STRING);
    lp_buffer_byte(out, LP_WIRE_STRING);
    lp_wire_put_number(out, (int64_t)map->count, LENGTH_SIZE);
    for (size_t i = 0; i < map->count; i++) {
        lp_wire_put_text(out, map->items[i].key);
        lp_wire_put_text(out, map->items[i].value);
    }
}

void lp_wire_list_field(lp_buffer *out, int id, lp_wire_type item_type, size_t count)
{
    begin_field(out, id, LP_WIRE_LIST);
    lp_buffer_byte(out, item_type);
    lp_wire_put_number(out, (int64_t)count, LENGTH_SIZE);
}

void lp_wire_struct_field(lp_buffer *out, int id)
{
    begin_field(out, id, LP_WIRE_STRUCT);
}

void lp_wire_end_struct(lp_buffer *out)
{
    lp_buffer_byte(out, LP_WIRE_STOP);
}

void lp_wire_copy_fields(lp_buffer *out, lp_wire_value structure, int except_id)
{
    int id;
    lp_wire_value value;
    for (lp_cursor fields = fields_of(structure); next_field(&fields, &id, &value);) {
        if (id != except_id) {
            begin_field(out, id, value.type);
            lp_buffer_append(out, value.bytes.data, value.bytes.len);
        }
    }
}
