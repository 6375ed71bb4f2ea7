#include "fuzz.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Small, so that a forged length is refused before the fuzzer spends its time on it. */
    lp_memory_set_limit(64 * LP_MB);
    lp_buffer input = {0};
    lp_arena arena = {0};
    lp_buffer_reserve(&input, size);
    lp_buffer_append(&input, data, size);
    fuzz(lp_buffer_bytes(&input), &arena);
    lp_arena_release(&arena);
    lp_buffer_release(&input);
    return 0;
}

void fuzz_facts(facts_reader *read, lp_cursor file, lp_arena *arena)
{
    lp_file_facts facts;
    lp_error err;
    if (read(store_of_one_file(file), "/t/file", (int64_t)file.len, arena, &facts, &err) != LP_OK) {
        return;
    }
    assert(facts.rows >= 0);
    lp_buffer paths = {0};
    for (size_t i = 0; i < LP_MIN(facts.column_count, 100); i++) {
        const bool is_known =
            lp_schema_format_path(facts.schema, facts.columns[i].field_id, &paths);
        assert(is_known || paths.failed);
    }
    lp_buffer_release(&paths);
}
