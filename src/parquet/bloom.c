#include "parquet/bloom.h"

#include <math.h>
#include <xxhash.h>

#include "codec/thrift.h"
#include "parquet/kernels.h"

enum { BLOCK_WORDS = 8, BLOCK_SIZE = 32, LARGEST_SIZE = 128 * 1024 * 1024 };

lp_status lp_pq_bloom_start(lp_pq_bloom *bloom, size_t largest_size, lp_error *err)
{
    const size_t bounded = LP_MAX(LP_MIN(largest_size, LARGEST_SIZE), BLOCK_SIZE);
    const size_t size = (size_t)1 << (lp_pq_bit_width(bounded) - 1);
    uint8_t *blocks = lp_buffer_resize(&bloom->blocks, size, 1);
    LP_TRY_ALLOC(blocks, err);
    memset(blocks, 0, size);
    bloom->values = 0;
    return LP_OK;
}

void lp_pq_bloom_add(lp_pq_bloom *bloom, const lp_pq_vector *vector)
{
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint32_t *words = (void *)bloom->blocks.data;
    const uint64_t block_count = bloom->blocks.len / BLOCK_SIZE;
    if (block_count == 0) {
        return;
    }
    for (size_t i = 0; i < vector->present; i++) {
        const lp_cursor value = lp_pq_vector_value(vector, i);
        const uint64_t hash = XXH64(value.data, value.len, 0);
        uint32_t *block = words + ((hash >> 32) * block_count >> 32) * BLOCK_WORDS;
        for (size_t word = 0; word < BLOCK_WORDS; word++) {
            block[word] |= UINT32_C(1) << ((uint32_t)hash * salts[word] >> 27);
        }
    }
    bloom->values += vector->present;
}

/* A hash's block is its top bits, so halving the filter merges neighbouring blocks. */
static void fold(lp_buffer *blocks)
{
    uint32_t *words = (void *)blocks->data;
    blocks->len /= 2;
    for (size_t i = 0; i < blocks->len / sizeof *words; i++) {
        const size_t from = i / BLOCK_WORDS * 2 * BLOCK_WORDS + i % BLOCK_WORDS;
        words[i] = words[from] | words[from + BLOCK_WORDS];
    }
}

void lp_pq_bloom_finish(lp_pq_bloom *bloom, double rate, lp_buffer *out)
{
    const double needed = -(double)bloom->values / log(1 - pow(rate, 1.0 / BLOCK_WORDS));
    while (bloom->blocks.len > BLOCK_SIZE && (double)bloom->blocks.len >= 2 * needed) {
        fold(&bloom->blocks);
    }
    lp_thrift_writer header = lp_thrift_begin(out);
    lp_thrift_put_i32(&header, 1, (int32_t)bloom->blocks.len);
    lp_thrift_put_choice(&header, 2, 1); /* split blocks */
    lp_thrift_put_choice(&header, 3, 1); /* xxHash */
    lp_thrift_put_choice(&header, 4, 1); /* uncompressed */
    lp_thrift_end(&header);
    lp_buffer_append(out, bloom->blocks.data, bloom->blocks.len);
}
