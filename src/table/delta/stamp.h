/*
 * stamp.h: stamps as "txn" actions (PROTOCOL.md, "Transaction Identifiers").
 */
#pragma once

#include "table/delta/commit.h"

/* As in lp_table_ops. */
lp_status lp_delta_read_stamp(lp_table *base, const char *name, int64_t *out, lp_error *err);

/* LP_CONFLICT if a commit that came first rules the change out, by its stamps or its metadata. */
lp_status lp_delta_check_stamps(const lp_change *change, const lp_delta_entry *winner,
                                lp_error *err);

/* Does nothing for a stamp without a name. */
lp_status lp_delta_write_stamp(lp_stamp stamp, lp_delta_draft *draft, lp_error *err);
