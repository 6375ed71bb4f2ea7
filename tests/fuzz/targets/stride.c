/* Numbers that we compress by their stride, which the zstd library must read back. */
#include <assert.h>

#include "codec/compress.h"
#include "codec/stride.h"
#include "fuzz.h"

/* The first byte is the numbers' width, and the second where they start. */
void fuzz(lp_cursor input, lp_arena *arena)
{
    (void)arena;
    lp_buffer packed = {0};
    lp_buffer plain = {0};
    lp_error err;
    if (input.len > UINT8_MAX && lp_stride_compress(input, input.data[1], input.data[0], &packed)) {
        const lp_status status =
            lp_decompress(LP_CODEC_ZSTD, lp_buffer_bytes(&packed), input.len, &plain, &err);
        assert(status == LP_OK && lp_cursor_equal(lp_buffer_bytes(&plain), input));
    }
    lp_buffer_release(&packed);
    lp_buffer_release(&plain);
}
