#include "codec/snappy_reader.h"

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
enum { LONGEST_COPY = 64, LONGEST_SHORT_LITERAL = 60 };

_Static_assert((int)LONGEST_COPY <= (int)LP_PADDING, "whole blocks are written past the end");

typedef struct {
    const uint8_t *in;
    const uint8_t *in_end;
    uint8_t *out;
    uint8_t *out_start;
    uint8_t *out_end;
} stream;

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
static bool read_element(stream *s)
{
    const uint8_t tag = *s->in++;
    const unsigned kind = tag & 3;
    size_t length = (size_t)(tag >> 2) + 1;
    size_t operand_size = kind == FAR_COPY ? 4 : kind;
    if (kind == LITERAL && length > LONGEST_SHORT_LITERAL) {
        operand_size = length - LONGEST_SHORT_LITERAL;
    }
    if (operand_size > (size_t)(s->in_end - s->in)) {
        return false;
    }
    size_t operand = 0;
    for (size_t i = 0; i < operand_size; i++) {
        operand |= (size_t)*s->in++ << (8 * i);
    }
    if (kind == NEAR_COPY) {
        length = (size_t)(tag >> 2 & 7) + 4;
        operand |= (size_t)(tag >> 5) << 8;
    } else if (kind == LITERAL && operand_size > 0) {
        length = operand + 1;
    }
    if (length > (size_t)(s->out_end - s->out)) {
        return false;
    }
    if (kind == LITERAL) {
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
static void read_common_elements(stream *s)
{
    const uint8_t *in = s->in;
    uint8_t *out = s->out;
    const uint8_t *const in_end = s->in_end;
    const uint8_t *const out_start = s->out_start;
    const uint8_t *const out_end = s->out_end;
    while (in_end - in > LONGEST_COPY && out_end - out >= LONGEST_COPY) {
        const uint32_t word = lp_load_u32(in);
        const size_t tag = word & 0xff;
        size_t length = (tag >> 2) + 1;
        const uint8_t *from;
        if ((tag & 3) == LITERAL) {
            if (length > LONGEST_SHORT_LITERAL) {
                break;
            }
            from = in + 1;
            in = from + length;
        } else {
            const size_t near = -(size_t)((tag & 3) == NEAR_COPY); /* a mask: it is unpredictable */
            const size_t distance =
                (word >> 8 & (0xffff ^ (near & 0xff00))) | (near & tag >> 5 << 8);
            length = (length & ~near) | (((tag >> 2 & 7) + 4) & near);
            if ((tag & 3) == FAR_COPY || distance < length ||
                distance > (size_t)(out - out_start)) {
                break;
            }
            from = out - distance;
            in += 1 + (tag & 3);
        }
        if (length <= 8) {
            lp_store_u64(out, lp_load_u64(from));
        } else {
            for (size_t at = 0; at < LONGEST_COPY; at += 16) {
                move_block(out + at, from + at);
            }
        }
        out += length;
    }
    s->in = in;
    s->out = out;
}

bool lp_snappy_read_elements(lp_cursor elements, uint8_t *out, size_t size)
{
    stream s = {elements.data, elements.data + elements.len, out, out, out + size};
    while (s.in < s.in_end) {
        read_common_elements(&s);
        if (!read_element(&s)) {
            return false;
        }
    }
    return s.out == s.out_end;
}
