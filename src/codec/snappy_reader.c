#include "codec/snappy_reader.h"

#include "base/cpu.h"
#include "codec/snappy_avx512.h"

_Static_assert((int)LP_SNAPPY_LONGEST_COPY <= (int)LP_PADDING,
               "whole blocks are written past the end");

/* A copy may repeat what it has itself produced. */
static void copy_overlapping(uint8_t *out, size_t distance, size_t length)
{
    const uint8_t *from = out - distance;
    if (distance >= 8) {
        for (size_t i = 0; i < length; i += 8) {
            lp_store_u64(out + i, lp_load_u64(from + i));
        }
    } else {
        for (size_t i = 0; i < length; i++) {
            out[i] = from[i];
        }
    }
}

/* One element of any kind, with every check. */
static bool read_element(lp_snappy_stream *s)
{
    const uint8_t tag = *s->in++;
    const unsigned kind = tag & 3;
    size_t length = (size_t)(tag >> 2) + 1;
    size_t operand_size = kind == LP_SNAPPY_FAR_COPY ? 4 : kind;
    if (kind == LP_SNAPPY_LITERAL && length > LP_SNAPPY_LONGEST_SHORT_LITERAL) {
        operand_size = length - LP_SNAPPY_LONGEST_SHORT_LITERAL;
    }
    if (operand_size > (size_t)(s->in_end - s->in)) {
        return false;
    }
    size_t operand = 0;
    for (size_t i = 0; i < operand_size; i++) {
        operand |= (size_t)*s->in++ << (8 * i);
    }
    if (kind == LP_SNAPPY_NEAR_COPY) {
        length = (size_t)(tag >> 2 & 7) + 4;
        operand |= (size_t)(tag >> 5) << 8;
    } else if (kind == LP_SNAPPY_LITERAL && operand_size > 0) {
        length = operand + 1;
    }
    if (length > (size_t)(s->out_end - s->out)) {
        return false;
    }
    if (kind == LP_SNAPPY_LITERAL) {
        if (length > (size_t)(s->in_end - s->in)) {
            return false;
        }
        memcpy(s->out, s->in, length);
        s->in += length;
    } else {
        if (operand == 0 || operand > (size_t)(s->out - s->out_start)) {
            return false;
        }
        copy_overlapping(s->out, operand, length);
    }
    s->out += length;
    return true;
}

static inline void move_block(uint8_t *to, const uint8_t *from)
{
    uint8_t block[16];
    memcpy(block, from, sizeof block);
    memcpy(to, block, sizeof block);
}

/* Short literals and copies that do not overlap, as whole blocks, while both ends are far. */
static void read_common_elements(lp_snappy_stream *s)
{
    const uint8_t *in = s->in;
    uint8_t *out = s->out;
    const uint8_t *const in_end = s->in_end;
    const uint8_t *const out_start = s->out_start;
    const uint8_t *const out_end = s->out_end;
    while (in_end - in > LP_SNAPPY_LONGEST_COPY && out_end - out >= LP_SNAPPY_LONGEST_COPY) {
        const uint32_t word = lp_load_u32(in);
        const size_t tag = word & 0xff;
        size_t length = (tag >> 2) + 1;
        const uint8_t *from;
        if ((tag & 3) == LP_SNAPPY_LITERAL) {
            if (length > LP_SNAPPY_LONGEST_SHORT_LITERAL) {
                break;
            }
            from = in + 1;
            in = from + length;
        } else {
            const size_t near =
                -(size_t)((tag & 3) == LP_SNAPPY_NEAR_COPY); /* a mask: it is unpredictable */
            const size_t distance =
                (word >> 8 & (0xffff ^ (near & 0xff00))) | (near & tag >> 5 << 8);
            length = (length & ~near) | (((tag >> 2 & 7) + 4) & near);
            if ((tag & 3) == LP_SNAPPY_FAR_COPY || distance < length ||
                distance > (size_t)(out - out_start)) {
                break;
            }
            from = out - distance;
            in += 1 + (tag & 3);
        }
        if (length <= 8) {
            lp_store_u64(out, lp_load_u64(from));
        } else {
            for (size_t at = 0; at < LP_SNAPPY_LONGEST_COPY; at += 16) {
                move_block(out + at, from + at);
            }
        }
        out += length;
    }
    s->in = in;
    s->out = out;
}

/* `*misses` counts how often in a row the vector loop stopped at once, which it does not repay. */
static void read_quickly(lp_snappy_stream *s, unsigned *misses)
{
#ifdef __x86_64__
    enum { SHORT_STRETCH = 32, PATIENCE = 4, RETRY_EVERY = 16 };
    if (lp_cpu_best() == LP_CPU_AVX512) {
        const uint8_t *start = s->in;
        if (*misses < PATIENCE || *misses % RETRY_EVERY == 0) {
            lp_snappy_read_common_avx512(s);
        }
        *misses = s->in - start < SHORT_STRETCH ? *misses + 1 : 0;
    }
#else
    (void)misses;
#endif
    read_common_elements(s);
}

bool lp_snappy_read_elements(lp_cursor elements, uint8_t *out, size_t size)
{
    lp_snappy_stream s = {elements.data, elements.data + elements.len, out, out, out + size};
    for (unsigned misses = 0; s.in < s.in_end;) {
        read_quickly(&s, &misses);
        if (!read_element(&s)) {
            return false;
        }
    }
    return s.out == s.out_end;
}
