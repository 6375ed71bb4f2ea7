/* An ORC file's postscript and footer. */
#include "fuzz.h"
#include "orc/facts.h"

void fuzz(lp_cursor input, lp_arena *arena)
{
    fuzz_facts(lp_orc_read_facts, input, arena);
}
