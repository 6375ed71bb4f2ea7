/* A JSON data file: its encoding, shape and types. */
#include "fuzz.h"
#include "text/facts.h"

void fuzz(lp_cursor input, lp_arena *arena)
{
    fuzz_facts(lp_json_read_facts, input, arena);
}
