/*
 * murmur.h: the hash that assigns Iceberg's buckets.
 */
#pragma once

#include "base/bytes.h"

/* MurmurHash3, the 32-bit x86 variant, seeded with zero. */
uint32_t lp_murmur3(lp_cursor bytes);
