/*
 * random.h: the system's randomness, and UUIDs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LP_UUID_TEXT_SIZE = 37 };

void lp_random_bytes(void *out, size_t size);
uint64_t lp_random_u64(void);

/* A number in [0, 1) that looks random, but is always the same for a seed. */
static inline double lp_random_fraction(uint64_t seed)
{
    uint64_t mixed = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (double)(mixed >> 11) * 0x1p-53;
}

/* Both write lower case with dashes, and return `text`. A new UUID is of version 4. */
const char *lp_uuid_new(char text[LP_UUID_TEXT_SIZE]);
const char *lp_uuid_format(const uint8_t bytes[16], char text[LP_UUID_TEXT_SIZE]);
bool lp_uuid_parse(const char *text, uint8_t bytes[16]);
