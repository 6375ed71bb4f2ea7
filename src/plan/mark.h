/*
 * mark.h: what a file's name says of how its rows are arranged.
 *
 * Bounds cannot tell a sorted file from an unsorted one, Iceberg has no place to record a curve,
 * and other writers may drop Delta's tags. A name stays with its file. Ours start with
 * "lp1-3fa9c2d1-0-": the version of this scheme, a fingerprint of the order, and a level, or "v"
 * for the files of a value that stands alone. A wrong mark costs work or skipping, never a row.
 */
#pragma once

#include "model/file.h"

enum { LP_UNMARKED = -1, LP_STANDING_ALONE = -2 };

/* The same in every version of a table. Orders that arrange rows alike have the same one. */
uint32_t lp_order_fingerprint(const lp_order *order, const lp_field *schema);

/* That of dynamic partitioning by the order's first key. */
uint32_t lp_dynamic_fingerprint(const lp_order *order, const lp_field *schema);

/* The start of the names of files at a level, or LP_STANDING_ALONE. NULL when out of memory. */
const char *lp_mark_format(uint32_t fingerprint, int level, lp_arena *arena);

/* A level or LP_STANDING_ALONE; LP_UNMARKED if the file has no mark of that order. */
int lp_mark_read(const lp_data_file *file, uint32_t fingerprint);
