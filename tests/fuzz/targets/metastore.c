/* A reply of the Hive Metastore, in Thrift's binary protocol. Each value is read as every type. */
#include "catalog/hive/wire.h"
#include "fuzz.h"

static void read_value(lp_wire_value value, int depth, lp_arena *arena)
{
    enum { DEEPEST = 4, HIGHEST_ID = 12 };
    lp_properties map = {0};
    lp_wire_read_map(value, arena, &map);
    lp_wire_integer(value);
    lp_arena_copy(arena, lp_wire_string(value));
    if (value.type == LP_WIRE_STOP || depth == DEEPEST) {
        return;
    }
    lp_buffer copy = {0};
    lp_wire_copy_fields(&copy, value, 1);
    lp_buffer_release(&copy);
    lp_wire_first_field(value, &(int){0});
    for (int id = 0; id <= HIGHEST_ID; id++) {
        read_value(lp_wire_field(value, id), depth + 1, arena);
    }
    for (uint8_t type = LP_WIRE_STRING; type <= (uint8_t)LP_WIRE_STRUCT; type++) {
        lp_cursor items = lp_wire_items(value, type);
        lp_wire_value item;
        while (lp_wire_take(&items, type, &item) == LP_WIRE_WHOLE) {
            read_value(item, depth + 1, arena);
        }
    }
}

void fuzz(lp_cursor input, lp_arena *arena)
{
    lp_wire_value reply;
    if (lp_wire_take(&input, LP_WIRE_STRUCT, &reply) == LP_WIRE_WHOLE) {
        read_value(reply, 0, arena);
    }
}
