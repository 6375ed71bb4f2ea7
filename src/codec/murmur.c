#include "codec/murmur.h"

static uint32_t rotate_left(uint32_t value, int bits)
{
    return value << bits | value >> (32 - bits);
}

static uint32_t scramble(uint32_t word)
{
    return rotate_left(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

uint32_t lp_murmur3(lp_cursor bytes)
{
    uint32_t hash = 0;
    size_t at = 0;
    for (; bytes.len - at >= 4; at += 4) {
        hash = rotate_left(hash ^ scramble(lp_load_u32(bytes.data + at)), 13) * 5 + 0xe6546b64U;
    }
    uint32_t tail = 0;
    for (size_t i = bytes.len; i > at; i--) {
        tail = tail << 8 | bytes.data[i - 1];
    }
    hash ^= scramble(tail) ^ (uint32_t)bytes.len;
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return hash ^ hash >> 16;
}
