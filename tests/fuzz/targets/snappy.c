/* Our snappy reader, which must agree with the library's. */
#include <assert.h>
#include <snappy-c.h>

#include "codec/compress.h"
#include "fuzz.h"

void fuzz(lp_cursor input, lp_arena *arena)
{
    const char *packed = (const char *)input.data;
    size_t size;
    if (snappy_uncompressed_length(packed, input.len, &size) != SNAPPY_OK || size > LP_MB) {
        return;
    }
    char *theirs = LP_NEW(arena, char, size + 1);
    lp_buffer ours = {0};
    lp_error err;
    if (lp_decompress(LP_CODEC_SNAPPY, input, size, &ours, &err) == LP_OK) {
        assert(snappy_uncompress(packed, input.len, theirs, &size) == SNAPPY_OK);
        assert(size == ours.len && memcmp(theirs, ours.data, size) == 0);
    }
    lp_buffer_release(&ours);
}
