/*
 * deletion_vector.h: the deleted positions of one data file, as Delta and Iceberg store them
 * (Delta, "Deletion Vector Format"; Puffin, "deletion-vector-v1").
 */
#pragma once

#include "base/bytes.h"

/* Finds the vector in a big-endian length, the data and a big-endian CRC-32, and checks both. */
lp_status lp_deletion_vector_unwrap(lp_cursor stored, lp_cursor *vector, lp_error *err);

/*
 * Reads a magic number and a bitmap, and ORs its positions into `bits`, which has room for `rows`
 * of them: row i is bit i % 64 of word i / 64. `cardinality` is the vector's own, whatever was
 * set before. A position at or past `rows` is LP_CORRUPT; after a failure some bits may be set.
 */
lp_status lp_deletion_vector_mark(lp_cursor vector, uint64_t *bits, uint64_t rows,
                                  int64_t *cardinality, lp_error *err);
