/* A Parquet footer, with the Arrow schema in it. */
#include "fuzz.h"
#include "parquet/facts.h"

void fuzz(lp_cursor input, lp_arena *arena)
{
    enum { ROOM_FOR_PAGES = 16 * 1024 };
    lp_buffer file = {0};
    memset(lp_buffer_extend(&file, ROOM_FOR_PAGES), 0, ROOM_FOR_PAGES);
    lp_buffer_append(&file, input.data, input.len);
    lp_buffer_u32(&file, (uint32_t)input.len);
    lp_buffer_text(&file, "PAR1");
    fuzz_facts(lp_parquet_read_facts, lp_buffer_bytes(&file), arena);
    lp_buffer_release(&file);
}
