/*
 * wire.h: Thrift's binary protocol, as the Hive Metastore speaks it.
 *
 * Values stay the bytes that came. So a table goes back with every field that it had, including
 * those of later versions of Hive.
 */
#pragma once

#include "base/buffer.h"
#include "model/properties.h"

typedef enum {
    LP_WIRE_STOP = 0,
    LP_WIRE_BOOL = 2,
    LP_WIRE_BYTE = 3,
    LP_WIRE_DOUBLE = 4,
    LP_WIRE_I16 = 6,
    LP_WIRE_I32 = 8,
    LP_WIRE_I64 = 10,
    LP_WIRE_STRING = 11,
    LP_WIRE_STRUCT = 12,
    LP_WIRE_MAP = 13,
    LP_WIRE_SET = 14,
    LP_WIRE_LIST = 15,
} lp_wire_type;

/* Zero is an absent value. Every reader takes one, and one of another type, as empty. */
typedef struct {
    uint8_t type;
    lp_cursor bytes;
} lp_wire_value;

enum { LP_WIRE_MAX_DEPTH = 32 };

typedef enum {
    LP_WIRE_WHOLE,
    LP_WIRE_SHORT,
    LP_WIRE_MALFORMED,
    LP_WIRE_TOO_LARGE, /* it announces more than any reply may hold */
    LP_WIRE_TOO_DEEP,
} lp_wire_fit;

/* Splits off one value. */
lp_wire_fit lp_wire_take(lp_cursor *in, uint8_t type, lp_wire_value *out);

lp_wire_value lp_wire_field(lp_wire_value structure, int id);

/* The first field of a struct, whatever its id. */
lp_wire_value lp_wire_first_field(lp_wire_value structure, int *id);

int64_t lp_wire_integer(lp_wire_value value);
lp_cursor lp_wire_string(lp_wire_value value);

/* A copy of a struct's string. NULL when out of memory. */
const char *lp_wire_text(lp_wire_value structure, int id, lp_arena *arena);

/* The items of a list, one after another, for lp_wire_take. */
lp_cursor lp_wire_items(lp_wire_value list, uint8_t item_type);

/* A map of strings. False when out of memory. */
bool lp_wire_read_map(lp_wire_value map, lp_arena *arena, lp_properties *out);

/* A big-endian number of `size` bytes, and a string, outside any field. */
void lp_wire_put_number(lp_buffer *out, int64_t value, size_t size);
void lp_wire_put_text(lp_buffer *out, const char *text);

/* Fields. After that of a list come its items; after that of a struct, its fields and an end. */
void lp_wire_integer_field(lp_buffer *out, int id, lp_wire_type type, int64_t value);
void lp_wire_text_field(lp_buffer *out, int id, const char *text);
void lp_wire_map_field(lp_buffer *out, int id, const lp_properties *map);
void lp_wire_list_field(lp_buffer *out, int id, lp_wire_type item_type, size_t count);
void lp_wire_struct_field(lp_buffer *out, int id);
void lp_wire_end_struct(lp_buffer *out);

/* Copies the fields of a struct, all but one. */
void lp_wire_copy_fields(lp_buffer *out, lp_wire_value structure, int except_id);
