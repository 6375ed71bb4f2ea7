/* A CSV file: its encoding, dialect, rows and types. */
#include "fuzz.h"
#include "text/facts.h"

void fuzz(lp_cursor input, lp_arena *arena)
{
    fuzz_facts(lp_csv_read_facts, input, arena);
}
