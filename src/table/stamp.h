/*
 * stamp.h: a named number in a table, which a commit compares and sets in the same atomic step.
 *
 * A stamp is kept where expiry, log cleanup and restore leave it alone: in an Iceberg table's
 * properties, and in a Delta table's transaction identifiers. One that was never set is zero.
 */
#pragma once

#include <stdint.h>

/*
 * Set in a staging table by each drain that is about to take its files. A replace that was planned
 * before it changed is a conflict, since it would mix taken rows with others.
 */
#define LP_STAMP_TAKEN "lakepack.drain.taken"

/* Set in a staging table by the commit that drops the files of a receipt. */
#define LP_STAMP_EMPTIED "lakepack.drain.emptied"

#define LP_STAMP_TAKEN_CONFLICT "a drain has begun to take the table's files"

/* The commit is a conflict unless the stamp is still what it is in the version planned on. */
typedef struct {
    const char *name; /* NULL for none */
    int64_t value;    /* positive */
} lp_stamp;
