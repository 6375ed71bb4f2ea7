/*
 * gather.h: making a folder's inventory from the store, and from an earlier one where it can.
 */
#pragma once

#include "model/declaration.h"
#include "store/store.h"
#include "table/folder/inventory.h"

/* Of data files, against the earlier inventory. */
typedef struct {
    int64_t added;
    int64_t changed;
    int64_t removed;
    int64_t opened; /* of any files */
} lp_gather_counts;

/* Zero reads everything, and infers the rest. */
typedef struct {
    const lp_declaration *declaration;
    const lp_file_format *format; /* in place of that of most files */
    bool may_be_empty;

    /* Its files that have the same size, time and stamp are not opened, unless `force`. */
    const lp_inventory *previous;
    bool force;

    /* A predicate on partition columns. Other directories stay as `previous` has them. */
    const char *where;
    lp_gather_counts *counts; /* may be NULL */
} lp_gather_options;

/*
 * If files go or change between the listing and their reading, it starts again, a few times at
 * most; after that they are left out or unfinished. Release the inventory after a failure too.
 */
lp_status lp_gather(lp_context *context, lp_store *store, const char *root,
                    const lp_gather_options *options, lp_inventory *out, lp_error *err);
