/*
 * snappy_reader.h: decompressing snappy. Debian 12's libsnappy (1.1.9) calls memmove for every
 * element, which made it the largest cost of compacting snappy files; it still compresses for us,
 * and the tests hold this reader equal to it.
 */
#pragma once

#include "base/buffer.h"

/*
 * Decodes the elements that follow a stream's length into exactly `size` bytes, after which there
 * must be LP_PADDING more. False if they are damaged.
 */
bool lp_snappy_read_elements(lp_cursor elements, uint8_t *out, size_t size);
