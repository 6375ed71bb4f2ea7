/* An Avro container: its schema, blocks and records. */
#include "avro/container.h"
#include "avro/facts.h"
#include "fuzz.h"

/* Records may take no bytes, so a short block can hold any number. */
enum { MOST_RECORDS = 10000 };

void fuzz(lp_cursor input, lp_arena *arena)
{
    fuzz_facts(lp_avro_read_facts, input, arena);
    lp_avro_reader reader = {0};
    lp_error err;
    bool found = lp_avro_reader_open(&reader, input, &err) == LP_OK;
    for (int i = 0; found && i < MOST_RECORDS; i++) {
        if (lp_avro_reader_next(&reader, &found, &err) != LP_OK) {
            break;
        }
        if (found) {
            lp_avro_skip(&reader.in, reader.schema);
        }
    }
    lp_avro_reader_close(&reader);
}
