/*
 * snappy_avx512.h: the vector loop of snappy_reader.c, and the state that the two share.
 */
#pragma once

#include "base/buffer.h"

typedef struct {
    const uint8_t *in;
    const uint8_t *in_end;
    uint8_t *out;
    uint8_t *out_start;
    uint8_t *out_end;
} lp_snappy_stream;

enum { LP_SNAPPY_LITERAL, LP_SNAPPY_NEAR_COPY, LP_SNAPPY_COPY, LP_SNAPPY_FAR_COPY };
enum { LP_SNAPPY_LONGEST_COPY = 64, LP_SNAPPY_LONGEST_SHORT_LITERAL = 60 };

/*
 * Reads short literals and copies that do not overlap, and stops before the stream's last element.
 * Only where lp_cpu_best() is LP_CPU_AVX512.
 */
void lp_snappy_read_common_avx512(lp_snappy_stream *stream);
